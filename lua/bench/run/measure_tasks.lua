-- Measures tasks on this machine, as many commits at a time as there are jobs.
local build_cache = require "bench.build.cache"
local errors = require "bench.util.errors"
local log = require "bench.util.log"
local measure_commit = require "bench.run.measure_commit"
local planning = require "bench.run.planning"
local prebuild = require "bench.run.prebuild"
local sandbox = require "bench.sandbox"
local tables = require "bench.util.tables"

---@class bench.TasksOutcome
---@field heads table<bench.Task, bench.Result> of the tasks that came to their end
---@field used table<bench.Rule, boolean> the rules that applied to a row
---@field left? bench.Task[] those that the time limit left no time for
---@field mistake? bench.Error the first of the recipe's, to be raised once all else is done

---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@param on_stored fun(report: bench.Report) is given each commit's report
---@return bench.TasksOutcome
local function measure_tasks(workspace, tasks, on_stored)
  local jobs, whole = workspace.settings.jobs, { heads = {}, used = {} }
  ---A recipe's function may fail on just one commit, which must not stop the others.
  ---@param raised? bench.Error
  local function put_off(raised)
    if raised and raised.status > errors.FAILED then
      error(raised)
    end
    whole.mistake = whole.mistake or raised
  end
  for first = 1, #tasks, jobs do
    if first > 1 and workspace.time_limit:left() == 0 then
      whole.left = tables.slice(tasks, first)
      break
    end
    local batch, finished = tables.slice(tasks, first, first + jobs - 1), {}
    workspace:release_builds()
    if jobs > 1 then
      local ok, answer = errors.catch(prebuild.run, workspace, batch)
      put_off(not ok and answer or nil)
      finished = ok and answer or finished
    end
    for offset, task in ipairs(batch) do
      if #tasks > 1 and task.revision then
        log.info("[%d/%d] %s", first + offset - 1, #tasks, planning.title(task))
      end
      task.commits_left = #tasks - first - offset + 2
      local outcome = measure_commit(workspace, task, finished[task])
      whole.heads[task], whole.used = outcome.head, tables.merge(whole.used, outcome.used)
      on_stored(outcome.report)
      put_off(outcome.raised)
    end
    if first + jobs <= #tasks and build_cache.may_be_full(sandbox.work_dir(workspace.dir)) then
      workspace:prune_builds()
    end
  end
  return whole
end

return measure_tasks
