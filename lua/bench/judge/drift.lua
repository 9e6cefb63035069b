-- How far the machine drifted between two results that were measured apart, as their cases show it.
local result = require "bench.core.result"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local tuning = require "default_tuning"

local drifts = {}

---Sizes of changes in time, as log ratios.
---@class bench.Drift
---@field usual number which three quarters of the cases stay within
---@field up number the largest rise
---@field down number the largest fall

---@param case bench.CaseResult
---@return bench.Metric? time the one that the case is most likely judged by
local function time_of(case)
  local metric = case.status == "ok"
    and not case.pairing
    and (case.metrics[case.duet and "cpu_time" or "wall_time"] or case.metrics.value)
  return metric and metric.unit == "s" and result.center(metric) > 0 and metric or nil
end

---@param base bench.Result
---@param head bench.Result
---@return bench.Drift? drift nil if too few cases have a time on both sides
function drifts.between(base, head)
  local base_cases = tables.index(base.cases, "name")
  local shifts = tables.map(head.cases, function(case)
    local before, after = base_cases[case.name] and time_of(base_cases[case.name]), time_of(case)
    return before and after and math.log(result.center(after)) - math.log(result.center(before)) or nil
  end)
  if #shifts < tuning.drift.fewest_cases then
    return nil
  end
  local least, most = stats.range(shifts)
  return {
    usual = stats.quantile(tables.map(shifts, math.abs), tuning.drift.usual_quantile),
    up = math.max(most, 0),
    down = math.max(-least, 0),
  }
end

return drifts
