-- `--shard I/N`: splits the work the same way on every machine. import/parts.lua joins the results.
local across = require "bench.run.across"
local fingerprints = require "bench.core.fingerprint"
local planning = require "bench.run.planning"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local shards = {}

---Cases go to the shards in turn, and so do the benchmarks of a suite. Those that are compared with
---each other stay together.
---@param shard bench.Shard
---@param cases bench.Case[]
---@param choice? string from `across`
---@return fun(case: bench.Case): boolean is_own
local function case_filter(shard, cases, choice)
  local turn_of = {}
  for turn, group in ipairs(choice and across.groups(cases, choice) or tables.group(cases, tostring)) do
    for _, case in ipairs(group) do
      turn_of[case.name] = turn - 1
    end
  end
  return function(case)
    local is_whole_suite = case.workload.discover and not case.suite and not case.skip
    return is_whole_suite and true
      or (turn_of[case.suite or case.name] + (case.number or 0)) % shard.count + 1 == shard.index
  end
end

---@param settings bench.Settings with a shard
---@param tasks bench.Task[] all of them, measured or not
---@param cases bench.Case[]
---@return bench.Task[] tasks of this shard
---@return bench.Shard shard
function shards.take(settings, tasks, cases)
  local commits, own = planning.by_commit(tasks), {}
  local names = tables.map(tasks, function(task)
    return { task.revision and task.revision.sha, task.variant.name }
  end)
  local identity = { settings.project, names, tables.pluck(cases, "name"), settings.globs, settings.shard.count }
  local shard =
    tables.merge(settings.shard, { work = fingerprints.of(identity), by = #commits == 1 and "case" or "commit" })
  if shard.by == "case" then
    local is_own = case_filter(shard, cases, settings.across)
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
