-- Judges one metric of one case: gathers the evidence, gives the verdict, and applies the rules.
local errors = require "bench.util.errors"
local estimates = require "bench.judge.estimate"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local rows = {}

---@class bench.CheckedRow: bench.Row what a rule's `check` sees
---@field base_values number[]
---@field head_values number[]

---@class bench.Past
---@field values fun(case: bench.CaseResult, metric: string): number[] before the base, oldest first
---@field acceptances? fun(case: bench.CaseResult, metric: string): bench.Acceptance[]
---@field tries? fun(case: bench.CaseResult): bench.Try[] against the same base, which decided nothing
---@field reported? fun(case: bench.CaseResult, metric: string): bench.Reported? against the same base; only for unattended runs
---@field was_breached? fun(case: bench.CaseResult, metric: string): boolean at the last head; likewise

---@class bench.Trial one metric of a case on both sides, and what to judge it by
---@field row bench.Row
---@field settings bench.RuleSettings
---@field rules bench.Rule[] those that the settings came from
---@field estimate? bench.Estimate once it is weighed
---@field alpha? number likewise
---@field base? bench.Metric
---@field head? bench.Metric
---@field pairing? bench.Pairing
---@field earlier? number[]
---@field drift? bench.Drift how the suite's other rows moved, if they were measured apart
---@field allows? table<string, boolean> the verdicts that the evidence leaves possible, once it is weighed
---@field looks_worse? boolean the estimate itself reaches the threshold of a regression
---@field has_moved? boolean it is an interesting regression without any limit or check
---@field is_enforced? boolean a limit or a check gave its verdict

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
    auto_duet = case.auto_duet,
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
---@param settings bench.RuleSettings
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
  local may_use_past
  if base and head and trial.base and trial.head then
    local together = result.are_paired(base, head)
    trial.pairing = together and head.pairing or nil
    local is_exact = row.exact and is_constant(trial.base) and is_constant(trial.head)
    row.method = is_exact and "exact" or together and "paired" or "apart"
    -- A harness's ratio of exact counts, such as a hit rate, still wanders from one session to the next.
    local has_noise = not is_exact or row.unit == "ratio" and head.format ~= nil
    may_use_past = has_noise and not together
  end
  trial.settings, trial.rules = rules.settings(context.rules, row)
  if base and may_use_past and context.past and trial.settings.watch then
    trial.earlier = context.past.values(base, name)
    if #trial.earlier >= trial.settings.min_history then
      row.method = "history"
      trial.settings, trial.rules = rules.settings(context.rules, row)
    end
  end
  row.better = trial.settings.better or row.better
  row.watched = rows.is_watched(row, trial.settings)
  return trial
end

---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param context bench.Judging
---@return bench.Trial[] trials one for each metric that can be judged
---@return integer noisy_rows the watched rows whose verdict could be a false alarm
function rows.open_all(base, head, context)
  local trials, noisy_rows = {}, 0
  for name, metric in tables.sorted(tables.merge(base and base.metrics, head and head.metrics)) do
    local is_meaningless = rows.is_meaningless(base, metric.unit) or rows.is_meaningless(head, metric.unit)
    if not is_meaningless and (not base or not head or result.means_the_same(base, head, name)) then
      local trial = rows.open(name, base, head, context)
      trials[#trials + 1] = trial
      noisy_rows = noisy_rows + (trial.row.watched and trial.row.method == "paired" and 1 or 0)
    end
  end
  return trials, noisy_rows
end

---@param trial bench.Trial
---@param noisy_rows integer how many noisy rows of its case are watched
---@return number alpha
function rows.alpha(trial, noisy_rows)
  local tests = (trial.pairing and trial.pairing.suite * (trial.pairing.members or 1) or 1) * math.max(noisy_rows, 1)
  return math.min(1 - trial.settings.confidence, 2 * trial.settings.false_alarm_rate / tests) -- half are improvements
end

---The threshold on the scale of the judging, the same whichever side is the base.
---@param settings bench.RuleSettings
---@param base number
---@param head number
---@param relative boolean
---@return number
function rows.tolerance(settings, base, head, relative)
  local threshold, smaller = settings.threshold, math.min(math.abs(base), math.abs(head))
  local least = settings.min_difference and settings.min_difference.value or 0
  local difference = math.max(threshold.unit == "%" and threshold.value * smaller or threshold.value, least)
  return relative and math.log(1 + difference / smaller) or difference
end

---@param estimate bench.Estimate
---@param tolerance number
---@return "up"|"down"|"within"|nil
local function movement_of(estimate, tolerance)
  local reach = tolerance * (1 - 1e-9) -- exactly 1% more reaches a threshold of 1%
  local shift = estimate.shift --[[@as number]]
  local low, high = table.unpack(estimate.shift_interval or estimate.no_spread and { shift, shift } or {})
  if not low then
    return nil
  elseif low > 0 and shift >= reach then
    return "up"
  elseif high < 0 and shift <= -reach then
    return "down"
  end
  return low >= -tolerance and high <= tolerance and "within" or nil
end

---@param ... number
---@return number[]? numbers nil unless all are finite
local function finite(...)
  local numbers = { ... }
  return #tables.filter(numbers, units.is_finite) == #numbers and numbers or nil
end

---@param row bench.Row gains its change and intervals
---@param estimate bench.Estimate
---@param relative boolean
local function show_estimate(row, estimate, relative)
  local shift, low, high = estimate.shift, table.unpack(estimate.shift_interval or {})
  ---@cast shift number
  row.difference_interval = not relative and low and finite(low, high) or nil
  if estimate.change then
    row.change, row.interval = estimate.change, estimate.interval and finite(table.unpack(estimate.interval))
  elseif relative then
    -- The plain ratio has no rounding from the logarithms.
    local is_plain = row.method ~= "paired" and shift == math.log(row.head) - math.log(row.base)
    row.change = is_plain and row.head / row.base - 1 or math.exp(shift) - 1
    row.interval = low and finite(math.exp(low) - 1, math.exp(high) - 1)
  elseif row.base > 0 and row.head >= 0 then
    row.change, row.interval = shift / row.base, low and finite(low / row.base, high / row.base)
  end
  row.change = units.is_finite(row.change) and row.change or nil
  if row.method == "exact" and row.change and low and low == high then
    row.interval = { row.change, row.change }
  end
end

---@param settings bench.RuleSettings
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
---@return boolean too_wide it is inconclusive, and its interval allows for half or double
function rows.is_vague(row)
  local ends = row.verdict == "inconclusive" and not row.difference_interval and row.interval
  return ends and (ends[1] < -0.5 or ends[2] > 1) or false
end

---@param row bench.Row
---@return string? bound how bad a change the evidence still allows, if that says anything
function rows.worst_case(row)
  local interval = not rows.is_vague(row) and (row.difference_interval or row.interval) or nil
  local bound = interval and interval[row.better == "higher" and 1 or 2]
  return bound and (row.difference_interval and units.difference(bound, row.unit) or units.percent(bound))
end

---@param row bench.Row
---@param estimate bench.Estimate
---@param size number on the scale of the judging
---@return table<string, boolean> verdicts for which a change of that size is not ruled out
local function allowed_by(row, estimate, size)
  local low, high =
    table.unpack(estimate.shift_interval or estimate.no_spread and { estimate.shift, estimate.shift } or {})
  local up, down = not high or high >= size, not low or low <= -size
  if row.better == "higher" then
    up, down = down, up
  end
  return { regressed = up, improved = down }
end

---The medians of two sides can differ by far more or less than their pairs do, if the machine changed
---its speed on the way. So a paired row shows the base's median, and that with the change applied.
---@param row bench.Row
---@param shift number
---@param relative boolean
local function show_paired_head(row, shift, relative)
  local head = relative and row.base * math.exp(shift) or row.base + shift
  if units.is_finite(head - row.base) and math.abs(head - row.head) > math.abs(head) * 1e-9 then
    row.head, row.difference = head, head - row.base
  end
end

---@param trial bench.Trial
---@param alpha number
---@param sequential? boolean
local function compare(trial, alpha, sequential)
  local row, settings = trial.row, trial.settings
  local difference = row.head - row.base
  -- Whole numbers keep every digit of their difference, unless it overflows.
  difference = (difference > 0) == (row.head > row.base) and difference or row.head + 0.0 - row.base
  row.difference = units.is_finite(difference) and difference or nil
  local relative = settings.threshold.unit == "%"
    and math.min(stats.range(trial.base.values), stats.range(trial.head.values), row.base, row.head) > 0
  local estimate = estimates.of(trial, alpha, relative, sequential)
  trial.estimate, trial.alpha = estimate, alpha
  show_estimate(row, estimate, relative)
  local tolerance = rows.tolerance(settings, row.base, row.head, relative)
  local large = relative and math.log(1 + settings.large_change) or settings.large_change * math.abs(row.base)
  local movement = movement_of(estimate, tolerance)
  trial.allows = allowed_by(row, estimate, tolerance)
  trial.looks_worse = allowed_by(row, { shift = estimate.shift, no_spread = true }, tolerance).regressed
  if row.method == "paired" then
    show_paired_head(row, estimate.shift, relative)
  end
  local events = math.min(trial.base.events or math.huge, trial.head.events or math.huge)
  local notes = { estimate.reason, threshold_text(settings, row.unit) }
  if movement == "within" then
    row.verdict = "unchanged"
  elseif events < (settings.min_events or 0) then
    notes[3] = ("it rests on only %s events"):format(units.format(events))
  elseif movement and not row.better then
    notes[3] = ("it went %s, but neither direction is better"):format(movement)
  elseif movement then
    row.verdict = (movement == "up") == (row.better == "lower") and "regressed" or "improved"
    row.interesting = row.watched and not estimate.known or false
    notes[3] = estimate.known
  else
    local bound = rows.worst_case(row)
    notes[3] = bound and ("a change beyond %s is ruled out"):format(bound)
      or rows.is_vague(row) and "not decided"
      or nil
    row.undecided = row.watched and allowed_by(row, estimate, math.max(large, tolerance)).regressed or nil
  end
  row.reason = table.concat(notes, "; ")
end

---Gives the row its values and the verdict of the evidence.
---@param trial bench.Trial
---@param alpha number
---@param sequential? boolean only by an estimator that allows for a look after every pair
function rows.weigh(trial, alpha, sequential)
  local row, base, head = trial.row, trial.base, trial.head
  row.base, row.head = base and result.center(base), head and result.center(head)
  local quantile = trial.pairing and trial.settings.quantile
  if quantile and base and head then
    row.base, row.head = stats.quantile(base.values, quantile), stats.quantile(head.values, quantile)
    row.quantile = quantile
  end
  if not base or not head then
    row.verdict, row.reason =
      head and "added" or "removed", head and "the base does not have it" or "the head does not have it"
  elseif base.unit ~= head.unit then
    row.base, row.method = nil, nil
    row.reason = ('its unit changed from "%s" to "%s", so the values cannot be compared'):format(base.unit, head.unit)
  else
    compare(trial, alpha, sequential)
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
  local measured, reason = result.center(trial.head), nil
  if limit and (is_floor and measured < limit.value or not is_floor and measured > limit.value) then
    local values =
      { units.format(measured, row.unit), is_floor and "below" or "above", units.format(limit.value, row.unit) }
    reason = ("%s is %s the limit of %s"):format(table.unpack(values))
  elseif settings.check and row.base then
    local base_values, head_values = trial.base.values, trial.head.values
    if trial.pairing then
      base_values, head_values = result.aligned(trial.base, trial.head)
    end
    local values = { base_values = tables.slice(base_values, 1), head_values = tables.slice(head_values, 1) }
    local fires, message = errors.call(settings.check, tables.merge(tables.copy(row), values))
    reason = fires and tostring(message or type(fires) == "string" and fires or "a rule's check fired")
  end
  if reason then
    row.verdict, row.interesting, row.watched, row.reason = "regressed", true, true, reason
    row.undecided, trial.is_enforced = nil, true
  end
end

return rows
