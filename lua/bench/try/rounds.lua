-- Runs one case in the working tree and in all that it is compared with, in the same rounds.
--
-- Someone is waiting. So it looks early, does not wait for rare stalls, and confirms nothing.
local contexts = require "bench.judge.context"
local errors = require "bench.util.errors"
local layouts = require "bench.run.layouts"
local log = require "bench.util.log"
local rows = require "bench.judge.rows"
local side_by_side = require "bench.measure.side_by_side"
local standings = require "bench.judge.standing"
local stopping = require "bench.judge.stopping"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local tuning = require("default_tuning").try

---@param context bench.JudgeContext
---@param runners bench.Runner[] the working tree's last
---@return bench.Standing[] standings against each of the others
local function standings_of(context, runners)
  local head = runners[#runners]
  return tables.map(tables.slice(runners, 1, #runners - 1), function(base)
    local standing = standings.new()
    for _, pair in ipairs(head:is_ok() and base:is_ok() and head:results_with(base) or {}) do
      standings.add(standing, context, pair[1], pair[2])
    end
    return standing
  end)
end

---The question is whether the last step helped. Of the way from HEAD, it is enough that nothing large is left open.
---@param all bench.Standing[] the nearest last
---@return bench.Standing
local function overall(all)
  local standing = tables.merge(all[#all], { fewest = tuning.fewest_rounds })
  for _, other in ipairs(all) do
    standing.decided = standing.decided and not tables.index(other.undecided, "status").undecided
  end
  return standing
end

---@param all bench.Standing[]
---@param names string[]
---@return string? words the nearest comparison first
local function remark_on(all, names)
  local words = {}
  for index, standing in ipairs(all) do
    local row = rows.leading(standing.rows)
    if row then
      table.insert(words, 1, ("%s: %s %s"):format(names[index], summary.change(row)))
    end
  end
  return words[1] and table.concat(words, "  ")
end

---@param settings bench.Settings
---@param workload bench.Workload
---@return bench.Limits
local function limits_of(settings, workload)
  local effort = side_by_side.effort(settings, workload)
  effort.budget = effort.budget or not effort.stop and tuning.budget or nil
  local limits = stopping.limits(effort, settings.flags.fast)
  limits.pairs_to_clear = nil
  return limits
end

---@param measurement bench.Measurement
---@param sides bench.Side[] the working tree's last
---@param names string[] of the others
---@return bench.Runner[]? runners also after an interruption, if they have had a round
---@return bench.Error? raised
local function run_rounds(measurement, sides, names)
  local settings, head, so_far = measurement.workspace.settings, sides[#sides], nil
  local context = contexts.new(nil, nil, { rules = settings.rules, variant = head.build.variant })
  local ok, answer = errors.catch(layouts.first_look, {
    settings = settings,
    store_dir = measurement.workspace.dir,
    progress = measurement.progress,
    limits = limits_of(settings, head.case.workload),
    pairing = { suite = measurement.case_count },
    standing = function(runners)
      return overall(standings_of(context, runners))
    end,
    on_round = function(session)
      so_far = session.runners
      local remark = log.live and remark_on(standings_of(context, so_far), names)
      measurement.progress.remark = remark and remark .. "  " .. head.case.name or nil
    end,
  }, sides)
  if ok then
    return answer.runners
  end
  return so_far, answer
end

return run_rounds
