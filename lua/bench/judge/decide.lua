-- The stage "decide": turns a trial's estimate into its row, and holds that against a limit or a check.
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local estimates = require "bench.judge.estimate"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"

local decide = {}

---@class bench.CheckedRow: bench.Row what a rule's `check` sees
---@field base_values number[]
---@field head_values number[]

---@class bench.Decision a row, with what it came from
---@field row bench.Row
---@field trial bench.Trial
---@field estimate? bench.Estimate absent if the sides could not be compared
---@field allows? table<string, boolean> the verdicts that the evidence leaves possible
---@field looks_worse? boolean the estimate itself reaches the threshold of a regression
---@field thresholds? number by how many of those the estimate is worse

local MAY_BE_LARGE = { code = "may_be_large" }

---@param better? bench.Direction
---@param low? number
---@param high? number
---@param size number on the scale of the judging
---@return table<string, boolean> verdicts for which a change of that size is not ruled out
local function allowed(better, low, high, size)
  local up, down = not high or high >= size, not low or low <= -size
  if better == "higher" then
    up, down = down, up
  end
  return { regressed = up, improved = down }
end

---@param shift number
---@param low? number
---@param high? number
---@param tolerance number
---@return "up"|"down"|"within"|nil
local function movement_of(shift, low, high, tolerance)
  if not (low and high) then
    return nil
  elseif low > 0 and rules.reaches(shift, tolerance) then
    return "up"
  elseif high < 0 and rules.reaches(-shift, tolerance) then
    return "down"
  elseif low >= -tolerance and high <= tolerance then
    return "within"
  end
end

---@param trial bench.Trial with the same unit on both sides
---@param sequential? boolean
---@return bench.Decision
local function compare(trial, sequential)
  local settings, estimate, figures, sizes = trial.settings, estimates.of(trial, sequential)
  local row, shift = tables.merge(trial.about, figures), estimate.shift --[[@as number]]
  local low, high = table.unpack(estimate.shift_interval or estimate.no_spread and { shift, shift } or {})
  local movement = movement_of(shift, low, high, sizes.tolerance)
  local events = math.min(trial.base.events or math.huge, trial.head.events or math.huge)
  local threshold, least = settings.threshold, settings.min_difference and settings.min_difference.value
  local notes = {
    { code = "method", text = estimate.reason },
    { code = "threshold", value = threshold.value, unit = threshold.unit, least = least ~= 0 and least or nil },
  }
  row.verdict, row.notes = "inconclusive", notes
  if movement == "within" then
    row.verdict = "unchanged"
  elseif events < (settings.min_events or 0) then
    notes[3] = { code = "few_events", value = events }
  elseif movement and not row.better then
    notes[3] = { code = "no_direction", text = movement }
  elseif movement then
    row.verdict = (movement == "up") == (row.better == "lower") and "regressed" or "improved"
    notes[3] = estimate.known and { code = "no_news", text = estimate.known }
  else
    if rows.worst_case(row) then
      notes[3] = { code = "ruled_out", value = rows.worst_case(row) }
    elseif rows.is_vague(row) then
      notes[3] = { code = "vague" }
    end
    if row.watched and allowed(row.better, low, high, math.max(sizes.large, sizes.tolerance)).regressed then
      table.insert(notes, MAY_BE_LARGE)
    end
  end
  return {
    row = decisions.complete(row),
    trial = trial,
    estimate = estimate,
    allows = allowed(row.better, low, high, sizes.tolerance),
    looks_worse = allowed(row.better, shift, shift, sizes.tolerance).regressed,
    thresholds = (row.better == "higher" and -shift or shift) / math.max(sizes.tolerance, 1e-9),
  }
end

---What the evidence alone says.
---@param trial bench.Trial
---@param sequential? boolean only by an estimator that allows for a look after every pair
---@return bench.Decision
function decide.measured(trial, sequential)
  local base, head = trial.base, trial.head
  if base and head and base.unit == head.unit then
    return compare(trial, sequential)
  end
  local row = tables.merge(trial.about, { head = head and result.center(head) })
  if base and head then
    row.verdict, row.notes, row.method = "inconclusive", { { code = "unit_changed", unit = base.unit } }, nil
  elseif base then
    row.verdict, row.notes, row.base = "removed", { { code = "only_base" } }, result.center(base)
  else
    row.verdict, row.notes = "added", { { code = "only_head" } }
  end
  return { row = decisions.complete(row), trial = trial }
end

---@param trial bench.Trial with a head
---@return bench.Note? note if its limit is breached
local function limit_note(trial)
  local limit, quantile, head = trial.settings.limit, trial.settings.quantile, trial.head --[[@as bench.Metric]]
  if not limit then
    return nil
  end
  local value = quantile and stats.quantile(head.values, quantile) or result.center(head)
  local is_floor = trial.about.better == "higher"
  if is_floor and value < limit.value or not is_floor and value > limit.value then
    return { code = "limit", value = value, limit = limit.value, quantile = quantile }
  end
end

---@param trial bench.Trial
---@param row bench.Row
---@return bench.Note? note if its check fires
local function check_note(trial, row)
  local check = trial.settings.check
  if not (check and row.base) then
    return nil
  end
  local base_values, head_values = trial.base.values, trial.head.values
  if trial.pairing then
    base_values, head_values = result.aligned(trial.base, trial.head)
  end
  local seen = tables.merge(row, { base_values = base_values, head_values = head_values })
  local fires, message = errors.call(check, tables.copy(seen))
  if not fires then
    return nil
  end
  -- One that would also fire for a next commit that changes nothing is about a level, as a limit is.
  local same = tables.merge(seen, { base = row.head, base_values = head_values, verdict = "unchanged" })
  same.difference, same.change, same.interval = 0, row.change and 0, row.interval and { 0, 0 }
  same.difference_interval, same.interesting = row.difference_interval and { 0, 0 }, false
  local words = tostring(message or type(fires) == "string" and fires or "a rule's check fired")
  return { code = "check", text = words, lasts = errors.call(check, tables.copy(same)) and true or nil }
end

---A breached limit or a check that fires makes a regression, whatever the evidence says.
---@param decision bench.Decision
---@return bench.Decision
function decide.enforced(decision)
  local trial, row = decision.trial, decision.row
  local note = trial.head and not trial.settings.ignore and (limit_note(trial) or check_note(trial, row))
  if not note then
    return decision
  end
  local fields = { verdict = "regressed", watched = true, notes = { note } }
  if note.quantile and not row.base then
    fields.head, fields.quantile = note.value, note.quantile
  end
  return decide.amend(decision, fields)
end

---@param decision bench.Decision
---@param fields? table of its row, to change
---@param ... bench.Note to add
---@return bench.Decision decision a new one
function decide.amend(decision, fields, ...)
  return tables.merge(decision, { row = decisions.amend(decision.row, fields, ...) })
end

return decide
