-- Holds results that were measured apart, and will not be measured again, to one chance of a false alarm in all.
-- A row that only stands out by itself is suspected.
local decide = require "bench.judge.decide"
local result = require "bench.core.result"
local rules = require "bench.judge.rules"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local trials = require "bench.judge.trial"
local tuning = require("default_tuning").crowd

local crowds = {}

---@class bench.Crowd the watched rows of a comparison that have noise
---@field count integer
---@field spread number of the log ratios of those that have a lone value on each side; 0 if they are few

---@param metric bench.Metric
---@return boolean
local function is_lone(metric)
  return #metric.values == 1 and not metric.error and metric.values[1] > 0
end

---@param context bench.JudgeContext with both sides
---@return bench.Crowd
local function crowd_of(context)
  local count, shifts = 0, {}
  for _, head in ipairs(context.head.cases) do
    local base = (not context.cases or context.cases[head.name]) and result.case(context.base, head.name) or nil
    for name, metric in pairs(base and head.metrics or {}) do
      local before = base and base.metrics[name]
      if before and not metric.explains and (not metric.exact or metric.unit == "ratio") then
        local about = trials.describe(name, base, head, context.variant)
        if rules.apply(context.resolve(about), about).watched then
          count = count + 1
          tables.append(
            shifts,
            is_lone(before)
              and is_lone(metric)
              and (metric.better == "higher" and -1 or 1) * math.log(metric.values[1] / before.values[1])
          )
        end
      end
    end
  end
  return { count = count, spread = #shifts >= tuning.fewest_for_spread and stats.robust_deviation(shifts) or 0 }
end

---Among many rows, the largest changes are mostly those whose base was lucky.
---@param trial bench.Trial
---@return bench.Metric? base with the median of its own value and the two before it
local function usual_level(trial)
  local earlier, base = trial.earlier or {}, trial.base --[[@as bench.Metric]]
  local level = earlier[2] and stats.median { earlier[#earlier - 1], earlier[#earlier], result.center(base) }
  return level and tables.merge(base, { summary = level }) or nil
end

local known = setmetatable({}, { __mode = "k" }) -- by context

---@param context bench.JudgeContext
---@param decision bench.Decision
---@return string? doubt
local function doubt_by_chance(context, decision)
  known[context] = known[context] or crowd_of(context)
  local crowd, trial, row = known[context], decision.trial, decision.row
  local alpha = trial.settings.false_alarm_rate / math.max(crowd.count, 1)
  local stands = true
  if alpha < trial.alpha then
    for _, base in ipairs { trial.base, usual_level(trial) } do
      stands = stands
        and decide.measured(tables.merge(trial, { alpha = alpha, base = base })).row.verdict == row.verdict
    end
  end
  -- Lone values have no error of their own. The other rows show how far such values scatter.
  if stands and decision.estimate.no_spread and row.change and crowd.spread > 0 then
    local reach = stats.t_critical(2 * alpha, math.ceil(crowd.count * tuning.freedom_of_a_row)) * crowd.spread
    stands = math.abs(stats.log_ratio(row.change)) > reach
  end
  return not stands and ("one of %d rows can move this far by chance"):format(crowd.count) or nil
end

---@param context bench.JudgeContext
---@param row bench.Row
---@return string? doubt
local function doubt_by_processor(context, row)
  local old, new = (context.base.machine or {}).cpu, (context.head.machine or {}).cpu
  if not (old and new and old ~= new and (row.unit == "s" or row.unit:find "/s$")) then
    return nil
  end
  local drift = context.drift()
  local is_beyond = drift and math.abs(stats.log_ratio(row.change or 0)) > drift.usual + tuning.beyond_a_processor
  return not is_beyond and "the two sides ran on different CPUs" or nil
end

---@param context bench.JudgeContext
---@param decision bench.Decision
---@return bench.Decision
function crowds.hold(context, decision)
  local row = decision.row
  if not (row.status == "new" and row.basis == "measured" and (row.method == "apart" or row.method == "history")) then
    return decision
  end
  local doubt = doubt_by_processor(context, row) or doubt_by_chance(context, decision)
  if not doubt then
    return decision
  end
  local notes = tables.flatten({ { code = "suspected", verdict = row.verdict, text = doubt } }, row.notes)
  return decide.amend(decision, { verdict = "inconclusive", notes = notes })
end

return crowds
