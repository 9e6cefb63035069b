-- Puts a row's notes into words.
local text = require "bench.util.text"
local units = require "bench.util.units"

local reasons = {}

---@param note bench.Note on a second measurement
---@return string
local function again(note)
  return note.layouts and "when measured again in new layouts" or "when measured again"
end

---@param note bench.Note on a second measurement that did not agree with the first
---@param row bench.Row
---@return string
local function at_first(note, row)
  if note.rule then
    return reasons.words(note.rule, row)
  end
  return (row.first_change and units.percent(row.first_change) or note.verdict) .. " at first"
end

---By code. A "%s" stands for the note's text.
---@type table<string, string|fun(note: bench.Note, row: bench.Row): string>
local WORDS = {
  method = "%s",
  check = "%s",
  no_news = "%s",
  failure = "%s",
  may_be_large = "",
  vague = "not decided",
  earlier_tries = "with the pairs of earlier tries",
  since = "since %s",
  reported_before = "reported before",
  rebased = "reported before a rebase, at %s",
  accepted = "accepted: %s",
  unaccepted = "its acceptance was withdrawn",
  only_head = "the base does not have it",
  only_base = "the head does not have it",
  base_cannot_run = "only the head can run it; the base: %s",
  base_failed = "the base failed: %s",
  base_lost = "the base could not be built or run",
  one_layout = "a change of this size may be code layout, which was not varied: %s",
  step = "a step in the history",
  remainder = "what narrower comparisons leave unexplained",
}

function WORDS.unaffected(note)
  return ("nothing that it uses has changed since %s"):format(note.text:sub(1, 9))
end

---@param case string
---@param metric string
---@return string rule that would say which way is better
function reasons.rule_for(case, metric)
  local named = case ~= "" and ("case = %q, "):format(case) or ""
  return ('bench.rule { %smetric = %q, better = "higher" } (or "lower") in a file for --rules'):format(named, metric)
end

function WORDS.no_direction(note, row)
  if row.undirected then
    local rule = reasons.rule_for(row.case, row.metric --[[@as string]])
    return ("it went %s, but its file does not say which way is better. To settle that, put %s"):format(note.text, rule)
  end
  return ("it went %s, but neither direction is better"):format(note.text)
end

function WORDS.threshold(note, row)
  local amount = units.format(note.value, row.unit)
  if note.unit == "%" or note.unit == "pt" then
    amount = ("%g%s"):format(note.value * 100, note.unit)
  end
  return "threshold " .. amount .. (note.least and " and " .. units.format(note.least, row.unit) or "")
end

function WORDS.ruled_out(note, row)
  local bound = row.difference_interval and units.difference(note.value, row.unit) or units.percent(note.value)
  return ("a change beyond %s is ruled out"):format(bound)
end

function WORDS.few_events(note)
  return ("it rests on only %s events"):format(units.format(note.value))
end

function WORDS.creep(note)
  return "creep over " .. text.count(note.value --[[@as integer]], "result")
end

function WORDS.unit_changed(note, row)
  return ('its unit changed from "%s" to "%s", so the values cannot be compared'):format(note.unit, row.unit)
end

function WORDS.exit_status(note)
  return ("its exit status changed from %d to %d"):format(note.before, note.value)
end

function WORDS.limit(note, row)
  local value, limit = units.format(note.value, row.unit), units.format(note.limit, row.unit)
  if note.quantile then
    value = ("the %g%% quantile, %s,"):format(note.quantile * 100, value)
  end
  return ("%s is %s the limit of %s"):format(value, note.value < note.limit and "below" or "above", limit)
end

function WORDS.confirmed(note, row)
  if note.verdict ~= row.verdict then
    return ("%s, but worse %s:"):format(at_first(note, row), again(note))
  end
  return "confirmed " .. again(note)
end

function WORDS.refuted(note, row)
  return ("%s, but refuted %s:"):format(at_first(note, row), again(note))
end

function WORDS.suspected(note, row)
  if note.text then
    return "not confirmed, since " .. note.text
  end
  return ("%s, and neither confirmed nor refuted %s:"):format(at_first(note, row), again(note))
end

-- These lead up to the notes that follow them, where they have a first verdict to tell of.
local LEADS = { confirmed = true, refuted = true, suspected = true }

---@param note bench.Note
---@param row bench.Row
---@return string
function reasons.words(note, row)
  local words = WORDS[note.code]
  return type(words) == "string" and words:format(note.text) or words(note, row)
end

---@param row bench.Row
---@return string reason
function reasons.of(row)
  local reason, separator = "", ""
  for _, note in ipairs(row.notes) do
    local words = reasons.words(note, row)
    if words ~= "" then
      reason = reason .. separator .. words
      separator = LEADS[note.code] and not note.text and note.verdict ~= row.verdict and " " or "; "
    end
  end
  return reason
end

return reasons
