-- `--shard I/N`: splits the work the same way on every machine. import/parts.lua joins the results.
local across = require "bench.run.across"
local coverage = require "bench.store.coverage"
local fingerprints = require "bench.core.fingerprint"
local planning = require "bench.run.planning"
local result = require "bench.core.result"
local results = require "bench.store.results"
local stored = require "bench.report.stored"
local tables = require "bench.util.tables"

local shards = {}

---What the cases cost before the newest commit was made. A run that ends while the shards start does not change that.
---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@return table<string, number> seconds by case
function shards.costs(workspace, tasks)
  local last, seconds = tasks[#tasks], {}
  local before = last and last.revision and last.revision.commit.date
  for name, cost in pairs(before and coverage.costs(workspace.store, workspace:scope(last.variant), before) or {}) do
    seconds[name] = cost.seconds
  end
  return seconds
end

---The dearest case that is left goes to the shard that has least so far.
---@param costs table<string, number>
---@param count integer
---@return table<string, integer> shards by case
local function balanced(costs, count)
  local names, loads, shard_of = tables.keys(costs), {}, {}
  table.sort(names, function(a, b)
    return costs[a] > costs[b] or costs[a] == costs[b] and a < b
  end)
  for _, name in ipairs(names) do
    local least = 1
    for index = 2, count do
      least = (loads[index] or 0) < (loads[least] or 0) and index or least
    end
    shard_of[name], loads[least] = least, (loads[least] or 0) + costs[name]
  end
  return shard_of
end

---Cases of unknown cost go to the shards in turn, and so do the benchmarks of a suite. Those that are compared with
---each other stay together.
---@param shard bench.Shard
---@param cases bench.Case[]
---@param choice? string from `across`
---@param costs table<string, number>
---@return fun(case: bench.Case): boolean is_own
local function case_filter(shard, cases, choice, costs)
  local turn_of, shard_of = {}, balanced(choice and {} or costs, shard.count)
  for turn, group in ipairs(choice and across.groups(cases, choice) or tables.group(cases, tostring)) do
    for _, case in ipairs(group) do
      turn_of[case.name] = turn - 1
    end
  end
  return function(case)
    local is_whole_suite = case.workload.discover and not case.suite and not case.skip
    local in_turn = (turn_of[case.suite or case.name] + (case.number or 0)) % shard.count + 1
    return is_whole_suite and true or (shard_of[case.name] or in_turn) == shard.index
  end
end

---@param settings bench.Settings with a shard
---@param tasks bench.Task[] all of them, measured or not
---@param cases bench.Case[]
---@param costs? table<string, number> seconds by case
---@return bench.Task[] tasks of this shard
---@return bench.Shard shard
function shards.take(settings, tasks, cases, costs)
  local commits, own = planning.by_commit(tasks), {}
  local names = tables.map(tasks, function(task)
    return { task.revision and task.revision.sha, task.variant.name }
  end)
  local identity = { settings.project, names, tables.pluck(cases, "name"), settings.globs, settings.shard.count }
  identity.costs = #commits == 1 and next(costs or {}) and costs or nil
  local shard =
    tables.merge(settings.shard, { work = fingerprints.of(identity), by = #commits == 1 and "case" or "commit" })
  if shard.by == "case" then
    local is_own = case_filter(shard, cases, settings.across, costs or {})
    for _, task in ipairs(tasks) do
      local function narrow(all)
        return tables.filter(task.narrow and task.narrow(all) or all, is_own)
      end
      tables.append(own, (#task.cases == 0 or #narrow(task.cases) > 0) and tables.merge(task, { narrow = narrow }))
    end
  else
    -- Neighbours stay together, since each commit's build is the next one's base.
    for place = (shard.index - 1) * #commits // shard.count + 1, shard.index * #commits // shard.count do
      tables.extend(own, commits[place])
    end
  end
  return tables.map(own, function(task)
    return tables.merge(task, { shard = shard })
  end), shard
end

---A working tree or a pull request is measured anew each time, and so is whatever failed.
---@param head bench.Result
---@return boolean
function shards.is_reusable(head)
  return head.shard ~= nil and head.shard.in_history == true and head.commit ~= nil and head.status == "ok"
end

---@param workspace bench.Workspace
---@param shard bench.Shard
---@return bench.Report report of what earlier runs of it have stored
function shards.earlier(workspace, shard)
  local settings = workspace.settings
  local ids = not settings.measures_again and results.of_shard(workspace.store, workspace.settings.project, shard) or {}
  return stored.report(workspace.store, ids)
end

---@param workspace bench.Workspace
---@param task bench.Task
---@param own bench.Report of one head
---@return boolean fits it is of the task's commit, base and cases, as they are defined now
local function fits(workspace, task, own)
  local head, defined = own.results[#own.results], {}
  if
    head.variant ~= task.variant.name
    or head.environment ~= workspace.settings.environment
    or not own.comparisons[1]
  then
    return false
  end
  for _, case in ipairs(task.cases) do
    defined[(workspace:fingerprint(case, task.variant))] = true
  end
  for _, case in ipairs(head.cases) do
    if case.status == "ok" and not defined[case.fingerprint] then
      return false
    end
  end
  return not task.base or own.results[1].commit == task.base.sha
end

---Leaves out what an earlier try of the shard has finished, and puts that into the report.
---@param workspace bench.Workspace
---@param tasks bench.Task[] of the shard
---@param earlier bench.Report
---@param report bench.Report
---@return bench.Task[] tasks
function shards.resume(workspace, tasks, earlier, report)
  local by_commit = {}
  for _, head in ipairs(tables.filter(earlier:heads(), shards.is_reusable)) do
    by_commit[head.commit] = tables.extend({ head }, by_commit[head.commit]) -- the latest first
  end
  return tables.map(tasks, function(task)
    local done, is_whole = {}, false
    for _, head in
      tables.each(task.cases[1] and task.revision and not task.revision.changes and by_commit[task.revision.sha])
    do
      local own = earlier:about(head)
      local repeats = tables.filter(head.cases, function(case)
        return done[case.name] and case.status == "ok"
      end)
      if not repeats[1] and fits(workspace, task, own) then
        done, is_whole = tables.merge(done, tables.index(head.cases, "name")), is_whole or not head.interrupted
        head.interrupted = nil -- the rest is about to be measured
        report:absorb(own)
        workspace:remember(head)
      end
    end
    ---@param cases bench.Case[]
    ---@return bench.Case[]
    local function narrow(cases)
      return tables.filter(task.narrow and task.narrow(cases) or cases, function(case)
        return not is_whole and not done[case.name]
      end)
    end
    return next(done) and tables.merge(task, { cases = narrow(task.cases), narrow = narrow }) or task
  end)
end

---A shard with nothing to do leaves a result that says so, or it would count as missing.
---@param workspace bench.Workspace
---@param shard bench.Shard
---@param report bench.Report
function shards.close(workspace, shard, report)
  local settings = workspace.settings
  if #tables.pluck(report.results, "shard") == 0 and not settings.dry_run then
    local fields = { project = settings.project, environment = settings.environment, role = "base" }
    local marker = result.new(tables.merge(fields, { shard = tables.merge(shard, { empty = true }) }))
    report:add_results { marker }
    results.save(workspace.store, { marker })
  end
  report:say("this is part %d of %d; bench import joins the parts", shard.index, shard.count)
end

return shards
