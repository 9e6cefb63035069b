-- `--slurm`: runs the shards as a job array. Each worker builds in a folder of its own and writes a
-- file, so that only this process touches the database.
local Report = require "bench.report"
local bases = require "bench.run.bases"
local builds = require "bench.build"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local output_dirs = require "bench.report.output_dir"
local parts = require "bench.import.parts"
local planning = require "bench.run.planning"
local process = require "bench.process"
local publishing = require "bench.run.publishing"
local results = require "bench.store.results"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local slurm = {}

local MOST_TASKS, PATIENCE = 32, 3600

---@class bench.Array
---@field job bench.Work
---@field folder string which all nodes see
---@field count integer of shards
---@field settings bench.SlurmSettings

---@param command string[]
---@return string? output
---@return string? problem
local function ask(command)
  return process.output(command, { env = step.environment {}, inherit = false, timeout = 300 })
end

---What a worker needs, with every ref and base settled: it has neither history nor network.
---@param job bench.Work
---@param tasks bench.Task[]
---@return table
local function order_of(job, tasks)
  local options = tables.merge(job.options, {
    repo = job.source and (job.source.repository.work_tree or job.source.repository.git_dir),
    environment = job.options.environment or job.recipe.plan.environment,
    rules = tables.map(job.options.rules, fs.absolute),
    in_memory = true,
    no_publish = true,
  })
  local listed = tables.map(tasks, function(task)
    local fixed = task.revision and bases.fixed(job, task.revision)
    local groups = task.revision and not fixed and not task.earlier and bases.assign(job, task, task.cases) or {}
    return {
      revision = task.revision,
      variant = task.variant.name,
      reference = task.reference and task.reference.name,
      earlier = task.earlier or tables.pluck(fixed and { fixed } or tables.pluck(groups, "revision"), "sha"),
      cases = tables.pluck(task.cases, "name"),
      fixed = fixed and fixed.sha,
    }
  end)
  local choice = tables.merge(job.choice, { base = listed[1].fixed })
  choice.merge_base = nil
  local fields =
    { project = job.project, choice = choice, in_history = job.in_history, pull_request = job.pull_request }
  return { recipe = job.recipe.path, options = options, tasks = listed, job = fields, store_dir = job.store_dir }
end

---What each task of the array runs.
---@param folder string
---@param count string of shards
function slurm.work(folder, count)
  local plan, shards = require "bench.run", require "bench.run.shards"
  local order, index = json.decode(errors.must(fs.read(folder .. "/order.json"))), os.getenv "SLURM_ARRAY_TASK_ID"
  local recipe, report = require("bench.recipe").load(order.recipe, order.options.set), Report.new()
  local own = errors.must(fs.temporary_folder(folder))
  errors.must(fs.write(own .. "/.gitignore", "*\n"))
  for _, name in ipairs { "logs", "artifacts" } do
    errors.must(fs.mkdir(order.store_dir .. "/" .. name))
    errors.must(fs.symlink(order.store_dir .. "/" .. name, own .. "/" .. name))
  end
  require("bench.host.system").catch_signals()
  plan.within(recipe, tables.merge(order.options, { store = own }), report, function(job)
    job.output_dir = nil
    for name, value in pairs(order.job) do
      job[name] = value
    end
    local wanted = {}
    local tasks = tables.map(order.tasks, function(task)
      local variants = tables.map({ task.variant, task.reference }, function(name)
        return builds.variant(recipe.project, name)
      end)
      task.variant, task.reference = variants[1], variants[2]
      return planning.task(
        job,
        tables.filter(recipe.cases, function(case)
          wanted[case.name] = wanted[case.name] or tables.contains(task.cases, case.name)
          return tables.contains(task.cases, case.name)
        end),
        task
      )
    end)
    local cases = tables.filter(recipe.cases, function(case)
      return wanted[case.name]
    end)
    plan.hold(job, shards.take(job, tasks, cases, { index = tonumber(index or "", 10), count = tonumber(count, 10) }))
    shards.close(job)
  end)
  errors.must(fs.write(("%s/part-%s.json"):format(folder, index), report:render "json", true))
end

---@param array bench.Array
---@return integer[] shards whose part is not there
local function missing(array)
  local names, lacking = fs.list(array.folder) or {}, {} -- listing it makes a network file system look again
  for index = 1, array.count do
    lacking[#lacking + 1] = not tables.contains(names, ("part-%d.json"):format(index)) and index or nil
  end
  return lacking
end

---@param array bench.Array
---@param shards integer[]
---@return string id
local function submit(array, shards)
  local settings = array.settings
  local command = {
    "sbatch",
    "--parsable",
    "--job-name=bench",
    "--nodes=1",
    "--exclusive",
    "--array=" .. table.concat(shards, ",") .. (settings.max_running and "%" .. settings.max_running or ""),
    "--output=" .. array.folder:gsub("%%", "%%%%") .. "/task-%a.log",
  }
  tables.extend(tables.extend(command, settings.options), { array.folder .. "/task.sh" })
  -- If an interruption cut this short, a job could be left whose id is not known.
  local output, problem = process.despite_interrupt(ask, command)
  return output and output:match "(%d+)[^\n]*$" or errors.raise(errors.FAILED, "sbatch failed: %s", problem or output)
end

---Returns once Slurm has no task of the job left. If it does not return, the job is cancelled.
---@param array bench.Array
---@param id string
local function await(array, id)
  local is_over, pause, answered, said = false, 0.2, process.now(), nil
  local _ <close> = errors.finally(function()
    if not is_over then
      local ok, problem = process.despite_interrupt(ask, { "scancel", id })
      log.alert(ok and "cancelled the Slurm job %s" or "cannot cancel the Slurm job %s: %s", id, problem)
    end
  end)
  while not is_over do
    process.sleep(pause)
    process.check_interrupt()
    pause = math.min(pause * 1.2, 15)
    local states, problem = ask { "squeue", "--noheader", "--array", "--jobs", id, "--format", "%T" }
    states = states or (problem or ""):find "Invalid job id" and "" or nil
    if states then
      local running, waiting = select(2, states:gsub("RUNNING", "")), select(2, states:gsub("PENDING", ""))
      local done = array.count - #missing(array)
      local line = ("Slurm job %s: %d of %d done, %d running, %d waiting"):format(
        id,
        done,
        array.count,
        running,
        waiting
      )
      if line ~= said then
        log.info("%s", line)
      end
      is_over, answered, said = not states:find "%S", process.now(), line
    elseif process.now() - answered > PATIENCE then
      errors.raise(errors.FAILED, "Slurm has not answered for an hour: %s", problem)
    end
  end
end

---Stores what is whole: the commits of any part, or one commit from all the parts.
---@param array bench.Array
---@param tasks bench.Task[]
local function gather(array, tasks)
  local job, found, report = array.job, {}, Report.new()
  for index = 1, array.count do
    local document = json.decode(fs.read(("%s/part-%d.json"):format(array.folder, index)) or "")
    tables.extend(
      found,
      document and parts.of(json.without_nulls(document.results), json.without_nulls(document.comparisons))
    )
  end
  if #found < array.count and #planning.by_commit(tasks) == 1 then
    return
  end
  report.results, report.comparisons = parts.join(found)
  results.save(job.store, report.results, report.comparisons)
  job.report:absorb(report)
  output_dirs.write_commits(job, report)
  local elsewhere
  for _, head in ipairs(report:heads()) do
    publishing.enqueue(job, head)
    elsewhere = head.environment ~= job.environment and head.environment or elsewhere
    for _, task in ipairs(tasks) do
      task.head = head.commit == (task.revision or {}).sha and head.variant == task.variant.name and head or task.head
    end
  end
  if elsewhere then
    log.alert(
      "the nodes are %s, unlike this machine. Give --environment, or bench cannot tell what is measured already",
      elsewhere
    )
  end
end

---@param job bench.Work
---@param tasks bench.Task[] those that are left
function slurm.run(job, tasks)
  if not process.which "sbatch" then
    errors.usage "--slurm needs sbatch, which is not on the PATH"
  elseif #tasks == 0 then
    return
  end
  local options, commits = job.options, #planning.by_commit(tasks)
  local settings = tables.merge(job.recipe.plan.slurm, { tasks = options.slurm_tasks, max_running = options.slurm_max })
  settings.options = tables.extend(tables.slice(settings.options or {}, 1), options.sbatch)
  local has_suite = #tables.pluck(tables.pluck(tasks[1].cases, "workload"), "discover") > 0
  local units = commits > 1 and commits or has_suite and (settings.tasks or 8) or #tasks[1].cases
  errors.must(fs.mkdir(job.store_dir .. "/tmp"))
  local folder = errors.must(fs.temporary_folder(job.store_dir .. "/tmp"))
  local array =
    { job = job, folder = folder, settings = settings, count = math.min(settings.tasks or MOST_TASKS, units) }
  local worker = { process.bench, "exec", "-e", "require('bench.run.slurm').work(...)", folder, tostring(array.count) }
  errors.must(fs.write(folder .. "/order.json", json.encode(order_of(job, tasks))))
  errors.must(
    fs.write(
      folder .. "/task.sh",
      ("#!/bin/sh\nexec %s\n"):format(table.concat(tables.map(worker, text.shell_quote), " "))
    )
  )
  local _ <close> = errors.finally(function()
    gather(array, tasks)
    fs.remove(folder)
  end)
  await(array, submit(array, missing(array)))
  if #missing(array) > 0 then
    log.warn("lost the tasks %s; submitting them once more", table.concat(missing(array), ", "))
    await(array, submit(array, missing(array)))
  end
  for _, index in ipairs(missing(array)) do
    local kept = ("%s/logs/slurm-%s-%d.log"):format(job.store_dir, fs.name(folder), index)
    fs.copy(("%s/task-%d.log"):format(folder, index), kept)
    job.report.failed = true
    job.report:say("the Slurm task %d was lost twice; see %s", index, kept)
  end
end

return slurm
