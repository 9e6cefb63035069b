-- The stage "weigh": gathers the evidence on each metric of a case, and the rules to judge it by.
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local tuning = require "default_tuning"

local trials = {}

---@class bench.Trial one metric of a case on both sides, and what to judge it by
---@field about bench.Row the fields of its row that need no values
---@field settings bench.RuleSettings
---@field rules bench.Rule[] those that the settings came from
---@field alpha number the allowed chance that its interval misses
---@field base? bench.Metric
---@field head? bench.Metric
---@field pairing? bench.Pairing
---@field earlier? number[]
---@field drift? bench.Drift how the other cases moved, if the sides were measured apart

---@param metric bench.Metric
---@return boolean
local function is_constant(metric)
  local least, most = stats.range(metric.values)
  return least == most
end

---peak_memory is absent from short runs, so it counts only where most runs have it.
---@param case? bench.CaseResult
---@return boolean
local function lacks_peak_memory(case)
  if not case then
    return false
  end
  local metric = case.metrics.peak_memory
  return not metric or metric.runs ~= nil and #metric.runs < (case.runs or 0) * tuning.judge.runs_with_peak_memory
end

---A run may be just long enough for peak_memory in one measurement and not in the next, so a confirmation
---keeps the choice of the measurement that it confirms.
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return string name of the metric that stands for the case's memory
function trials.memory_metric(base, head)
  if head and head.pairing and head.pairing.memory then
    return head.pairing.memory
  elseif lacks_peak_memory(base) or lacks_peak_memory(head) then
    return "peak_rss"
  end
  return "peak_memory"
end

---A row with what is known before any values are looked at.
---@param name string
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@param variant? string
---@return bench.Row
function trials.describe(name, base, head, variant)
  local case = head or base --[[@as bench.CaseResult]]
  local before = base and base.metrics[name]
  local metric = head and head.metrics[name] or before --[[@as bench.Metric]]
  local about = {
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
    undirected = metric.undirected,
    resolution = before and before.resolution and math.max(before.resolution, metric.resolution or 0)
      or metric.resolution,
  }
  if name == trials.memory_metric(base, head) then
    about.stands_for = "peak_memory"
  end
  return about
end

---An untimed case gets no verdict on time, nor on anything per second.
---@param case? bench.CaseResult
---@param unit string
---@return boolean
function trials.is_meaningless(case, unit)
  return case ~= nil and case.timing == false and (unit == "s" or unit == "cores" or unit:find "/s$" ~= nil)
end

---@param context bench.JudgeContext
---@param name string
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return bench.Trial trial whose alpha is yet to be set
local function open(context, name, base, head)
  local about = trials.describe(name, base, head, context.variant)
  local trial = { base = base and base.metrics[name], head = head and head.metrics[name] }
  local may_use_past = false
  if base and head and trial.base and trial.head then
    local is_exact = about.exact and is_constant(trial.base) and is_constant(trial.head)
    if result.are_paired(base, head) then
      trial.pairing, about.method = head.pairing, "paired"
    else
      -- A harness's ratio of exact counts, such as a hit rate, still wanders from one session to the next.
      may_use_past, about.method = not is_exact or about.unit == "ratio" and head.format ~= nil, "apart"
    end
    if is_exact then
      about.method = "exact"
    end
  end
  trial.settings, trial.rules = context.resolve(about)
  if base and may_use_past and context.past.values and trial.settings.watch then
    trial.earlier = context.past.values(base, name)
    if #trial.earlier >= trial.settings.min_history then
      about = tables.merge(about, { method = "history" })
      trial.settings, trial.rules = context.resolve(about)
    end
  end
  if about.method == "apart" then
    trial.drift = context.drift()
  end
  trial.about = rules.apply(trial.settings, about)
  return trial
end

---@param context bench.JudgeContext
---@param base? bench.CaseResult
---@param head? bench.CaseResult
---@return bench.Trial[] trials one for each metric that can be judged
function trials.weigh(context, base, head)
  local list, noisy_rows = {}, 0
  for name, metric in tables.sorted(tables.merge(base and base.metrics, head and head.metrics)) do
    local is_meaningless = trials.is_meaningless(base, metric.unit) or trials.is_meaningless(head, metric.unit)
    if not is_meaningless and (not base or not head or result.means_the_same(base, head, name)) then
      local trial = open(context, name, base, head)
      table.insert(list, trial)
      if trial.about.watched and trial.about.method == "paired" then
        noisy_rows = noisy_rows + 1
      end
    end
  end
  for _, trial in ipairs(list) do
    local cases = trial.pairing and trial.pairing.suite * (trial.pairing.members or 1) or 1
    local share = 2 * trial.settings.false_alarm_rate / (cases * math.max(noisy_rows, 1)) -- half are improvements
    trial.alpha = math.min(1 - trial.settings.confidence, share)
  end
  return list
end

return trials
