-- The stage "estimate": asks a trial's estimator how large its change is, and checks the answer.
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tuning = require "default_tuning"
local units = require "bench.util.units"

local estimates = {}

---@class bench.Estimator
---@field name string
---@field estimate fun(evidence: bench.Evidence): bench.Estimate? nil leaves the row to an earlier rule's estimator

---@class bench.Evidence
---@field base_values number[]
---@field head_values number[]
---@field paired boolean the nth values of the two lists were measured together
---@field confidence number that the interval must have
---@field alpha number 1 - confidence
---@field case string
---@field metric string
---@field unit string
---@field duet? boolean
---@field slices? boolean
---@field otherwise fun(): bench.Estimate? the answer, with a shift, of the estimators that earlier rules name
---@field base number the one value that stands for each side
---@field head number
---@field difference? number between those two, with every digit
---@field earlier number[] the series before the base, oldest first, if the sides are not paired
---@field drift? bench.Drift for a time or a rate that has no history: how the times of all cases moved
---@field most_pairs? integer if measuring may stop after any pair
---@field relative boolean ratios are judged, not differences
---@field scale fun(value: number): number the logarithm if ratios are judged; else the value itself
---@field sides fun(): bench.SideSummary, bench.SideSummary
---@field rule bench.RuleSettings

---@class bench.SideSummary one side's runs, on the scale of the judging
---@field center number
---@field error number the standard error of the center; 0 if unknown
---@field count integer
---@field spread number of the runs themselves; 0 if unknown

---It has a `change` or a `shift`. Without an interval, the row is inconclusive.
---@class bench.Estimate
---@field change? number head / base - 1
---@field interval? number[]
---@field shift? number scale(head) - scale(base)
---@field shift_interval? number[]
---@field no_spread? boolean no interval can be had, and the estimate alone decides
---@field reason? string the method, in words
---@field known? string why the change is no news
---@field is_wary? boolean it has seen a sign of a change that the interval may not show, and asks for more pairs
---@field fewest_pairs? integer from which it can decide. To give this says that it allows for a look after every pair

-- In a normal distribution: the error of the median over that of the mean, and the deviations from its
-- first decile to its last.
local MEDIAN_ERROR, DECILE_RANGE = 1.2533, 2.56

---@param metric bench.Metric
---@param scale fun(value: number): number
---@return bench.SideSummary
local function side_of(metric, scale)
  local center, count = result.center(metric), #metric.values
  local side = { center = scale(center), error = 0, spread = 0, count = count }
  if count > 1 then
    local scaled = tables.map(metric.values, scale)
    local robust = 0
    if not metric.summary and count >= tuning.judge.runs_for_robust_spread then
      robust = stats.robust_deviation(scaled)
    end
    side.error = (robust > 0 and MEDIAN_ERROR * robust or stats.deviation(scaled)) / math.sqrt(count)
    side.spread = (stats.quantile(scaled, 0.9) - stats.quantile(scaled, 0.1)) / DECILE_RANGE
  elseif metric.error then
    side.error, side.count = scale(center + metric.error) - side.center, tuning.judge.runs_behind_an_error
  end
  return side
end

---@param value number
---@return number
local function unscaled(value)
  return value + 0.0
end

---@param trial bench.Trial with a metric on both sides
---@param values { base: number, head: number, difference?: number }
---@param relative boolean
---@return bench.Evidence
local function evidence_of(trial, values, relative)
  local row, base, head, scale = trial.about, trial.base, trial.head, relative and math.log or unscaled
  ---@cast base -nil
  ---@cast head -nil
  local before, after = {}, {}
  if trial.pairing then
    before, after = result.aligned(base, head)
  end
  local paired = #after > 0
  return {
    -- Copies, since sorting a list is the first thing that an estimator may do.
    base_values = tables.slice(paired and before or base.values, 1),
    head_values = tables.slice(paired and after or head.values, 1),
    earlier = tables.slice(trial.earlier or {}, 1),
    paired = paired,
    confidence = 1 - trial.alpha,
    alpha = trial.alpha,
    case = row.case,
    metric = row.metric,
    unit = row.unit,
    duet = row.duet,
    slices = trial.pairing and trial.pairing.slices,
    base = values.base,
    head = values.head,
    difference = values.difference,
    drift = relative and (row.unit == "s" or row.unit:find "/s$") and trial.drift or nil,
    most_pairs = trial.pairing and trial.pairing.most,
    relative = relative,
    scale = scale,
    sides = function()
      return side_of(base, scale), side_of(head, scale)
    end,
    rule = trial.settings,
  }
end

---@param ends any
---@return boolean
local function is_interval(ends)
  return type(ends) == "table"
    and #ends == 2
    and type(ends[1]) == "number"
    and type(ends[2]) == "number"
    and ends[1] <= ends[2]
end

local OPTIONAL =
  { reason = "string", known = "string", no_spread = "boolean", is_wary = "boolean", fewest_pairs = "number" }

---@param answer any
---@return string? problem
local function problem_of(answer)
  if type(answer) ~= "table" then
    return ("must return a table such as { change = 0.04, interval = { 0.02, 0.06 } }, not %s"):format(
      check.shown(answer)
    )
  end
  -- A shift between the largest values can overflow.
  local is_sized = answer.shift == nil and units.is_finite(answer.change)
    or type(answer.shift) == "number" and answer.shift == answer.shift
  local ends = answer[answer.shift and "shift_interval" or "interval"]
  if not is_sized then
    return ('must return a "change" that is a finite number, not %s'):format(check.shown(answer.shift or answer.change))
  elseif ends ~= nil and not is_interval(ends) then
    return "must return an interval of two numbers, the lower one first"
  end
  for name, kind in pairs(OPTIONAL) do
    if answer[name] ~= nil and type(answer[name]) ~= kind then
      return ('must return a "%s" that is a %s'):format(name, kind)
    end
  end
end

---@param answer bench.Estimate with a change
---@param evidence bench.Evidence
---@return bench.Estimate estimate with the shift that this change stands for
local function with_shift(answer, evidence)
  local function shift_of(change)
    return evidence.relative and math.log(math.max(1 + change, 0)) or change * evidence.base
  end
  local ends = answer.interval and tables.map(answer.interval, shift_of)
  return tables.merge(answer, { shift = shift_of(answer.change), shift_interval = ends })
end

---@param estimator bench.Estimator
---@param evidence bench.Evidence
---@return bench.Estimate? estimate with a shift and a reason; nil if the estimator has none for this row
function estimates.ask(estimator, evidence)
  local count, has_ratio = #evidence.head_values, evidence.base > 0 and stats.range(evidence.base_values) > 0
  local answer = errors.call(estimator.estimate, evidence)
  -- Most cases have a counter that is zero. No ratio can be taken there, through no fault of the estimator.
  if
    answer == nil
    or type(answer) == "table" and type(answer.change) == "number" and not answer.shift and not has_ratio
  then
    return nil
  end
  local problem = problem_of(answer)
  if problem then
    plugins.reject(
      "estimator",
      estimator,
      estimator.estimate,
      "%s (for %s of %s)",
      problem,
      evidence.metric,
      evidence.case
    )
  end
  local reason = answer.reason
    or ("%s on %s"):format(estimator.name, text.count(count, evidence.paired and "pair" or "run"))
  return tables.merge(answer.shift and answer or with_shift(answer, evidence), { reason = reason })
end

---The answer of the last estimator that the rules name, or else of the one before it.
---@param trial bench.Trial with a metric on both sides
---@param values table
---@param relative boolean
---@param sequential? boolean
---@return bench.Estimate
local function answer_of(trial, values, relative, sequential)
  local reason, estimators = "no estimator has an answer", trial.settings.estimators
  ---@param first integer
  ---@return bench.Estimate?
  local function answer_from(first)
    for index = first, #estimators do
      local evidence = evidence_of(trial, values, relative)
      if trial.about.method == "paired" and not evidence.paired then
        reason = "no pair has it on both sides"
        return nil
      end
      function evidence.otherwise()
        return answer_from(index + 1)
      end
      local estimate = estimates.ask(estimators[index], evidence)
      if estimate and (estimate.fewest_pairs or not sequential) then
        return estimate
      end
    end
  end
  local scale = relative and math.log or unscaled
  return answer_from(1) or { shift = scale(values.head) - scale(values.base), reason = reason }
end

---@param trial bench.Trial
---@return table values the one that stands for each side, and their difference
local function values_of(trial)
  local quantile = trial.pairing and trial.settings.quantile
  local base, head = result.center(trial.base), result.center(trial.head)
  if quantile then
    base, head = stats.quantile(trial.base.values, quantile), stats.quantile(trial.head.values, quantile)
  end
  -- Whole numbers keep every digit of their difference, unless it overflows.
  local difference = head - base
  if (difference > 0) ~= (head > base) then
    difference = head + 0.0 - base
  end
  return {
    base = base,
    head = head,
    difference = units.is_finite(difference) and difference or nil,
    quantile = quantile,
  }
end

---@param estimate bench.Estimate
---@param values table
---@param step number by which rounding can have moved the difference
---@param relative boolean
---@return bench.Estimate
local function with_rounding(estimate, values, step, relative)
  local ends = { values.head - values.base - step, values.head - values.base + step }
  if relative then
    ends = { math.log(math.max(values.head - step, 0) / values.base), math.log((values.head + step) / values.base) }
  end
  local rounded =
    tables.merge(estimate, { shift_interval = { stats.range(tables.flatten(ends, estimate.shift_interval)) } })
  rounded.change, rounded.interval = nil, nil
  return rounded
end

---@param low? number
---@param high? number
---@return bench.Interval? interval nil unless both ends are finite
local function finite(low, high)
  return units.is_finite(low) and units.is_finite(high) and { low, high } or nil
end

---@param values table
---@param estimate bench.Estimate
---@param method? string
---@param relative boolean
---@return table figures the fields of a row that show the estimate
local function figures_of(values, estimate, method, relative)
  local figures, base, head = tables.merge(values), values.base, values.head
  local shift, low, high = estimate.shift, table.unpack(estimate.shift_interval or {})
  ---@cast shift number
  if not relative then
    figures.difference_interval = finite(low, high)
  end
  if estimate.change then
    figures.change, figures.interval = estimate.change, finite(table.unpack(estimate.interval or {}))
  elseif relative then
    -- The plain ratio has no rounding from the logarithms.
    local is_plain = method ~= "paired" and shift == math.log(head) - math.log(base)
    figures.change = is_plain and head / base - 1 or math.exp(shift) - 1
    figures.interval = low and finite(math.exp(low) - 1, math.exp(high) - 1)
  elseif base > 0 and head >= 0 then
    figures.change, figures.interval = shift / base, low and finite(low / base, high / base)
  end
  if not units.is_finite(figures.change) then
    figures.change = nil
  elseif method == "exact" and low and low == high then
    figures.interval = { figures.change, figures.change }
  end
  -- The medians of two sides can differ by far more or less than their pairs do, if the machine changed
  -- its speed on the way. So a paired row shows the base's median, and that with the change applied.
  local applied = relative and base * math.exp(shift) or base + shift
  if method == "paired" and units.is_finite(applied - base) and math.abs(applied - head) > math.abs(applied) * 1e-9 then
    figures.head, figures.difference = applied, applied - base
  end
  return figures
end

---@param trial bench.Trial with a metric on both sides
---@param sequential? boolean only by an estimator that allows for a look after every pair
---@return bench.Estimate estimate
---@return table figures for its row
---@return { tolerance: number, large: number } sizes of the threshold and of a large change, on its scale
function estimates.of(trial, sequential)
  local settings, values = trial.settings, values_of(trial)
  local least = math.min(stats.range(trial.base.values), stats.range(trial.head.values), values.base, values.head)
  local relative = settings.threshold.unit == "%" and least > 0
  local estimate = answer_of(trial, values, relative, sequential)
  if trial.about.resolution and not trial.pairing and (estimate.shift_interval or estimate.no_spread) then
    estimate = with_rounding(estimate, values, rules.rounding(trial.about), relative)
  end
  local sizes = {
    tolerance = rules.tolerance(settings, values.base, values.head, relative),
    large = relative and math.log(1 + settings.large_change) or settings.large_change * math.abs(values.base),
  }
  return estimate, figures_of(values, estimate, trial.about.method, relative), sizes
end

return estimates
