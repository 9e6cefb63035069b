-- `--shard I/N`: splits the work the same way on every machine. parts.lua joins the results.
local across = require "bench.run.across"
local fingerprints = require "bench.core.fingerprint"
local planning = require "bench.run.planning"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local shards = {}

---Cases are dealt out in turn, and so are the benchmarks of a suite. Rivals stay together.
---@param job bench.Work
---@param cases bench.Case[]
---@return fun(case: bench.Case): boolean is_own
local function dealer(job, cases)
  local turn_of, shard = {}, job.shard --[[@as bench.Shard]]
  for turn, rivals in ipairs(job.choice.across and across.contests(cases, job.choice.across) or cases) do
    for _, case in ipairs(job.choice.across and rivals or { rivals }) do
      turn_of[case.name] = turn - 1
    end
  end
  return function(case)
    local is_whole_suite = case.workload.discover and not case.suite and not case.skip
    return is_whole_suite and true
      or (turn_of[case.suite or case.name] + (case.number or 0)) % shard.count + 1 == shard.index
  end
end

---@param job bench.Work
---@param tasks bench.Task[] all of them, measured or not
---@param cases bench.Case[]
---@param wanted { index: integer, count: integer }
---@return bench.Task[] tasks of this shard
function shards.take(job, tasks, cases, wanted)
  local commits, own = planning.by_commit(tasks), {}
  local names = tables.map(tasks, function(task)
    return { task.revision and task.revision.sha, task.variant.name }
  end)
  local identity = { job.project, names, tables.pluck(cases, "name"), job.options.k, wanted.count }
  job.shard = tables.merge(wanted, { work = fingerprints.of(identity), by = #commits == 1 and "case" or "commit" })
  if job.shard.by == "case" then
    local is_own = dealer(job, cases)
    for _, task in ipairs(tasks) do
      local pending = task.narrow
      task.narrow = function(all)
        return tables.filter(pending(all), is_own)
      end
      own[#own + 1] = (#task.cases == 0 or #task.narrow(task.cases) > 0) and task or nil
    end
  else
    -- Neighbours stay together, since each commit's build is the next one's base.
    for place = (wanted.index - 1) * #commits // wanted.count + 1, wanted.index * #commits // wanted.count do
      tables.extend(own, commits[place])
    end
  end
  return own
end

---A shard with nothing to do leaves a result that says so, or it would count as missing.
---@param job bench.Work
function shards.close(job)
  local shard = job.shard --[[@as bench.Shard]]
  if #tables.pluck(job.report.results, "shard") == 0 and not job.options.dry_run then
    local fields = { project = job.project, environment = job.environment, role = "base" }
    local marker = result.new(tables.merge(fields, { shard = tables.merge(shard, { empty = true }) }))
    job.report:add_results { marker }
    results.save(job.store, { marker })
  end
  job.report:say("this is part %d of %d; bench import joins the parts", shard.index, shard.count)
end

return shards
