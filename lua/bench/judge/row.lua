-- Judges one metric of one case: gathers the evidence, gives the verdict, and applies the rules.
local apart = require "bench.judge.apart"
local paired = require "bench.judge.paired"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local rows = {}

---@class bench.Past
---@field values fun(case: bench.CaseResult, metric: string): number[] before the base, oldest first
---@field acceptances? fun(case: bench.CaseResult, metric: string): bench.Acceptance[]

---@class bench.Trial one metric of a case on both sides, and what to judge it by
---@field row bench.Row
---@field settings bench.Settings
---@field base? bench.Metric
---@field head? bench.Metric
---@field pairing? bench.Pairing
---@field earlier? number[]

-- The chance that a sitting with no change at all ends with a false regression.
local SUITE_ALARM = 0.05

---@param metric bench.Metric
---@return boolean
local function is_constant(metric)
  local least, most = stats.range(metric.values)
  return least == most
end

---peak_memory is absent from short runs, so it counts only where most runs of both sides have it.
---@param ... bench.CaseResult?
---@return boolean
local function has_peak_memory(...)
  for index = 1, select("#", ...) do
    local case = select(index, ...)
    local metric = case and case.metrics.peak_memory
    if case and not (metric and (not metric.runs or #metric.runs * 10 >= (case.runs or 0) * 9)) then
      return false
    end
  end
  return true
end

---A row with what is known before any values are looked at.
---@param name string
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param variant? string
---@return bench.Row
function rows.describe(name, base, head, variant)
  local case = head or base --[[@as bench.CaseResult]]
  local before = base and base.metrics[name]
  local metric = head and head.metrics[name] or before --[[@as bench.Metric]]
  local is_memory = (name == "peak_memory" or name == "peak_rss")
    and has_peak_memory(base, head) == (name == "peak_memory")
  return {
    case = case.name,
    metric = name,
    params = case.params,
    tags = case.tags,
    variant = variant,
    duet = case.duet,
    unit = metric.unit,
    better = metric.better,
    exact = metric.exact and (not before or before.exact) or nil,
    reported = metric.reported,
    explains = metric.explains,
    machine_wide = metric.machine_wide,
    source = metric.source,
    stands_for = is_memory and "peak_memory" or nil,
    verdict = "inconclusive",
    interesting = false,
    watched = false,
    reason = "",
  }
end

---An untimed case gets no verdict on time, nor on anything per second.
---@param case? bench.CaseResult
---@param unit string
---@return boolean
function rows.is_meaningless(case, unit)
  return case ~= nil and case.timing == false and (unit == "s" or unit == "cores" or unit:find "/s$" ~= nil)
end

---@param row bench.Row
---@param settings bench.Settings
---@return boolean
function rows.is_watched(row, settings)
  return settings.watch == true and not settings.ignore and (settings.better or row.better) ~= nil
end

---@param name string
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@return bench.Trial
function rows.open(name, base, head, context)
  local row = rows.describe(name, base, head, context.variant)
  local trial = { row = row, base = base and base.metrics[name], head = head and head.metrics[name] }
  if base and head and trial.base and trial.head then
    local together = base.pairing and head.pairing and base.pairing.id == head.pairing.id
    trial.pairing = together and head.pairing or nil
    local is_exact = row.exact and is_constant(trial.base) and is_constant(trial.head)
    row.method = is_exact and "exact" or together and "paired" or "apart"
    if not together and context.past and rules.settings(context.rules, row).watch then
      trial.earlier = context.past.values(base, name)
      row.method = #trial.earlier >= apart.LEAST_HISTORY and "history" or row.method
    end
  end
  trial.settings = rules.settings(context.rules, row, context.used)
  row.better = trial.settings.better or row.better
  row.watched = rows.is_watched(row, trial.settings)
  return trial
end

---@param trial bench.Trial
---@param rivals integer how many noisy rows of its case are watched
---@return number alpha
function rows.alpha(trial, rivals)
  local tests = (trial.pairing and trial.pairing.suite * (trial.pairing.members or 1) or 1) * math.max(rivals, 1)
  return math.min(1 - trial.settings.confidence, 2 * SUITE_ALARM / tests)
end

---@param metric bench.Metric
---@param scale fun(value: number): number
---@return bench.Side
local function side_of(metric, scale)
  local center, count = result.center(metric), #metric.values
  local side = { center = scale(center), error = 0, spread = 0, count = count }
  if count > 1 then
    local scaled = tables.map(metric.values, scale)
    local robust = not metric.summary and count >= 5 and stats.robust_deviation(scaled) or 0
    side.error = (robust > 0 and 1.2533 * robust or stats.deviation(scaled)) / math.sqrt(count)
    side.spread = (stats.quantile(scaled, 0.9) - stats.quantile(scaled, 0.1)) / 2.56
  elseif metric.error then
    side.error, side.count = scale(center + metric.error) - side.center, 30
  end
  return side
end

---@param value number
---@return number
local function unscaled(value)
  return value + 0.0
end

---@param trial bench.Trial
---@param scale fun(value: number): number
---@param alpha number
---@return bench.Evidence
local function evidence_of(trial, scale, alpha)
  local row, base, head = trial.row, trial.base, trial.head
  ---@cast base -nil
  ---@cast head -nil
  if row.method == "exact" then
    local estimate = scale == unscaled and row.difference or scale(row.head) - scale(row.base)
    return { estimate = estimate, low = estimate, high = estimate, method = "exact count", point = true }
  elseif row.method == "history" then
    local earlier = tables.map(trial.earlier, function(value)
      return (scale == unscaled or value > 0) and scale(value) or nil
    end)
    if #earlier >= apart.LEAST_HISTORY then
      local evidence = apart.from_history(side_of(base, scale), side_of(head, scale), earlier, alpha)
      evidence.flips = apart.is_known_flip(scale(row.base), scale(row.head), earlier)
      return evidence
    end
  end
  if row.method ~= "paired" then
    return apart.from_samples(side_of(base, scale), side_of(head, scale), alpha)
  end
  local before, after = result.aligned(base, head)
  local differences = {}
  for index, value in ipairs(after) do
    differences[index] = scale(value) - scale(before[index])
  end
  if #differences == 0 then
    return { estimate = scale(row.head) - scale(row.base), method = "no pair has it on both sides" }
  end
  local is_steady = row.unit == "B" or row.unit == "ratio"
  local size = scale == unscaled and math.abs(row.base / 2 + row.head / 2) or 1
  local margin = is_steady and 0 or paired.few_margin(#differences) * size
  local evidence = paired.evidence(differences, alpha, trial.pairing.most, margin)
  evidence.method = (row.duet and "duet, " or "paired, ") .. evidence.method
  return evidence
end

---The threshold on the scale of the judging, the same whichever side is the base.
---@param settings bench.Settings
---@param base number
---@param head number
---@param logarithmic boolean
---@return number
function rows.tolerance(settings, base, head, logarithmic)
  local threshold, smaller = settings.threshold, math.min(math.abs(base), math.abs(head))
  local least = settings.min_difference and settings.min_difference.value or 0
  local difference = math.max(threshold.unit == "%" and threshold.value * smaller or threshold.value, least)
  return logarithmic and math.log(1 + difference / smaller) or difference
end

---@param evidence bench.Evidence
---@param tolerance number
---@return "up"|"down"|"within"|nil
local function movement_of(evidence, tolerance)
  local reach = tolerance * (1 - 1e-9) -- exactly 1% more reaches a threshold of 1%
  if not evidence.low then
    return nil
  elseif evidence.low > 0 and evidence.estimate >= reach then
    return "up"
  elseif evidence.high < 0 and evidence.estimate <= -reach then
    return "down"
  end
  return evidence.low >= -tolerance and evidence.high <= tolerance and "within" or nil
end

---@param ... number
---@return number[]? numbers nil unless all are finite
local function finite(...)
  local numbers = { ... }
  return #tables.filter(numbers, units.is_finite) == #numbers and numbers or nil
end

---@param trial bench.Trial
---@param evidence bench.Evidence
---@param logarithmic boolean
local function show_estimate(trial, evidence, logarithmic)
  local row, has_interval = trial.row, evidence.low and not (evidence.point and trial.row.method ~= "exact")
  if logarithmic then
    local is_plain_ratio = row.method ~= "paired"
    row.change = is_plain_ratio and row.head / row.base - 1 or math.exp(evidence.estimate) - 1
    row.interval = has_interval and finite(math.exp(evidence.low) - 1, math.exp(evidence.high) - 1) or nil
  else
    row.difference_interval = has_interval and finite(evidence.low, evidence.high) or nil
    if row.base > 0 and row.head >= 0 then
      row.change = evidence.estimate / row.base
      row.interval = has_interval and finite(evidence.low / row.base, evidence.high / row.base) or nil
    end
  end
  row.change = units.is_finite(row.change) and row.change or nil
  if row.method == "exact" and row.change then
    row.interval = { row.change, row.change }
  end
end

---@param settings bench.Settings
---@param unit string
---@return string
local function threshold_text(settings, unit)
  local threshold, least = settings.threshold, settings.min_difference
  local is_share = threshold.unit == "%" or threshold.unit == "pt"
  return "threshold "
    .. (is_share and ("%g%s"):format(threshold.value * 100, threshold.unit) or units.format(threshold.value, unit))
    .. (least and least.value > 0 and " and " .. units.format(least.value, unit) or "")
end

---@param row bench.Row
---@return string? bound how bad a change the evidence still allows
function rows.worst_case(row)
  local interval = row.difference_interval or row.interval
  local bound = interval and interval[row.better == "higher" and 1 or 2]
  return bound and (row.difference_interval and units.difference(bound, row.unit) or units.percent(bound))
end

---@param trial bench.Trial
---@param alpha number
local function compare(trial, alpha)
  local row, settings = trial.row, trial.settings
  local difference = row.head - row.base
  -- Whole numbers keep every digit of their difference, unless it overflows.
  difference = (difference > 0) == (row.head > row.base) and difference or row.head + 0.0 - row.base
  row.difference = units.is_finite(difference) and difference or nil
  local logarithmic = settings.threshold.unit == "%"
    and math.min(stats.range(trial.base.values), stats.range(trial.head.values), row.base, row.head) > 0
  local evidence = evidence_of(trial, logarithmic and math.log or unscaled, alpha)
  show_estimate(trial, evidence, logarithmic)
  local movement = movement_of(evidence, rows.tolerance(settings, row.base, row.head, logarithmic))
  local events = math.min(trial.base.events or math.huge, trial.head.events or math.huge)
  local notes = { evidence.method, threshold_text(settings, row.unit) }
  if movement == "within" then
    row.verdict = "unchanged"
  elseif events < (settings.min_events or 0) then
    notes[3] = ("it rests on only %s events"):format(units.format(events))
  elseif movement and not row.better then
    notes[3] = ("it went %s, but neither direction is better"):format(movement)
  elseif movement then
    row.verdict = (movement == "up") == (row.better == "lower") and "regressed" or "improved"
    row.interesting = row.watched and not evidence.flips
    notes[3] = evidence.flips and "the series has flipped between these two levels before" or nil
  elseif rows.worst_case(row) then
    notes[3] = ("a change beyond %s is ruled out"):format(rows.worst_case(row))
  end
  row.reason = table.concat(notes, "; ")
end

---Gives the row its values and the verdict of the evidence.
---@param trial bench.Trial
---@param alpha number
function rows.weigh(trial, alpha)
  local row, base, head = trial.row, trial.base, trial.head
  row.base, row.head = base and result.center(base), head and result.center(head)
  if not base or not head then
    row.verdict, row.reason =
      head and "added" or "removed", head and "the base does not have it" or "the head does not have it"
  elseif base.unit ~= head.unit then
    row.base, row.method = nil, nil
    row.reason = ('its unit changed from "%s" to "%s", so the values cannot be compared'):format(base.unit, head.unit)
  else
    compare(trial, alpha)
  end
end

---A breached limit or a check that fires makes a regression, whatever the evidence says.
---@param trial bench.Trial
function rows.enforce(trial)
  local row, settings = trial.row, trial.settings
  local limit, is_floor = settings.limit, row.better == "higher"
  if settings.ignore or not row.head then
    return
  end
  local reason
  if limit and (is_floor and row.head < limit.value or not is_floor and row.head > limit.value) then
    local values =
      { units.format(row.head, row.unit), is_floor and "below" or "above", units.format(limit.value, row.unit) }
    reason = ("%s is %s the limit of %s"):format(table.unpack(values))
  elseif settings.check and row.base then
    local fires, message = settings.check(tables.merge(row))
    reason = fires and tostring(message or type(fires) == "string" and fires or "a rule's check fired")
  end
  if reason then
    row.verdict, row.interesting, row.watched, row.reason = "regressed", true, true, reason
  end
end

return rows
