-- Compares results. There is one way from evidence to a row, and each stage has a file:
--
--   context.lua -> trial.lua (weigh) -> estimate.lua -> decide.lua
--
-- case.lua takes a case along it. Everything under judge/ gives new tables, and changes none of its inputs.
local cases = require "bench.judge.case"
local contexts = require "bench.judge.context"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local tables = require "bench.util.tables"

local judge = {}

---@param decision bench.Decision
---@return string? note if the confidence that a rule asks for is not the one that judged the row
local function confidence_note(decision)
  local trial, row, estimate = decision.trial, decision.row, decision.estimate
  if not (estimate and trial.settings.is_own_confidence and row.watched) or row.method == "exact" then
    return nil
  end
  local asked = ("a confidence of %.14g%%"):format(trial.settings.confidence * 100)
  local count = trial.pairing and #result.aligned(trial.base, trial.head)
  if count and count < (estimate.fewest_pairs or 0) then
    local note = "%s: %s takes at least %d pairs, and there were %d, so only a plain change could be found"
    return note:format(row.case, asked, estimate.fewest_pairs, count)
  elseif trial.alpha < (1 - trial.settings.confidence) * (1 - 1e-9) then
    local note = "%s was raised to %.4g%% to keep the false_alarm_rate of %g%%; a rule can raise that rate"
    return note:format(asked, (1 - trial.alpha) * 100, trial.settings.false_alarm_rate * 100)
  end
end

---@param context bench.JudgeContext
---@param partner? bench.CaseResult the base's
---@param case bench.CaseResult the head's
---@return bench.CaseResult? partner unless it is another case under the same name
---@return string? note on what cannot be compared
local function comparable(context, partner, case)
  if not partner then
    return nil
  end
  local is_one_series = partner.name == case.name and context.base.variant == context.head.variant
  if is_one_series and partner.fingerprint and case.fingerprint and partner.fingerprint ~= case.fingerprint then
    return nil, case.name .. " has another command, dataset or build settings than in the base, so it starts anew"
  elseif
    partner.status == "ok"
    and case.status == "ok"
    and not result.same_numbering(partner.numbering, case.numbering)
  then
    local item = (case.format and plugins.find("format", case.format) or {}).numbered or "item"
    return partner,
      ("%s: the %ss were renumbered between the two sides, so no %s is compared"):format(case.name, item, item)
  end
  return partner
end

---@param base? bench.Result nil when there is nothing to compare with
---@param head bench.Result
---@param given bench.Judging
---@return bench.Comparison comparison
---@return table<bench.Rule, boolean> used the rules that applied to a row
function judge.compare(base, head, given)
  local context, all, notes, used = contexts.new(base, head, given), {}, {}, {}
  local is_noted, reasons = {}, {}
  ---@param note? string
  local function add_note(note)
    if note and not is_noted[note] then
      notes[#notes + 1], is_noted[note] = note, true
    end
  end
  ---@param before? bench.CaseResult
  ---@param after? bench.CaseResult
  local function add_case(before, after)
    for _, decision in ipairs(cases.judge(context, before, after)) do
      local row = decision.row
      -- Rows come by the hundred thousand. A copy has no room to spare, and equal notes are kept once.
      if not tables.is_same(row.notes, (reasons[row.reason] or {}).notes) then
        reasons[row.reason] = { reason = row.reason, notes = row.notes }
      end
      table.insert(all, tables.merge(row, reasons[row.reason]))
      add_note(confidence_note(decision))
      for _, rule in ipairs(decision.trial and decision.trial.rules or {}) do
        used[rule] = true
      end
    end
  end
  for _, case in ipairs(head.cases) do
    if not given.cases or given.cases[case.name] then
      local name = given.base_names and given.base_names[case.name] or case.name
      local partner, note = comparable(context, base and result.case(base, name), case)
      add_note(note)
      add_case(partner, case)
    end
  end
  if base and not head.failure then
    local format = head.format and plugins.find("format", head.format, "failures")
    local is_left = {}
    for _, name in tables.each(head.left) do
      is_left[name] = true
    end
    for _, case in ipairs(base.cases) do
      if
        not result.case(head, case.name)
        and not is_left[case.name]
        and (not given.cases or given.cases[case.name])
      then
        add_case(case, nil)
        add_note(
          format
            and ("%s may have failed: the files of %s leave out a benchmark that does"):format(case.name, format.name)
        )
      end
    end
  end
  return {
    base = base and base.id,
    head = head.id,
    rows = all,
    geometric_mean = rows.geometric_mean(all),
    notes = notes[1] and notes,
    across = given.across,
    base_names = given.base_names and next(given.base_names) and given.base_names,
  },
    used
end

return judge
