-- `--slurm`: runs the shards as a job array. Only this process touches the database.
local Report = require "bench.report"
local environment = require "bench.core.environment"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local parts = require "bench.import.parts"
local planning = require "bench.run.planning"
local process = require "bench.process"
local publishing = require "bench.run.publishing"
local results = require "bench.store.results"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local worker = require "bench.run.slurm_worker"

local slurm = {}

local MOST_TASKS, PATIENCE = 32, 3600

---@class bench.Array
---@field folder string which all nodes see
---@field count integer of shards
---@field settings bench.SlurmSettings

---@class bench.SlurmJob
---@field id string
---@field flags string[] that name its cluster, if that is not this machine's own

---@param command string[]
---@return string? output
---@return string? problem
local function ask(command)
  local env = step.environment {}
  -- A user's own filters, such as SQUEUE_PARTITION, would hide bench's jobs or spare them. With SBATCH_WAIT,
  -- sbatch would not return with the id.
  for name in pairs(env) do
    env[name] = not (name:find "^SQUEUE_" or name:find "^SCANCEL_" or name == "SBATCH_WAIT") and env[name] or nil
  end
  return process.output(command, { env = env, inherit = false, timeout = 300 })
end

---@param array bench.Array
---@return integer[] shards whose part is not there
local function missing(array)
  local names, lacking = fs.list(array.folder) or {}, {} -- listing it makes a network file system look again
  for index = 1, array.count do
    tables.append(lacking, not tables.contains(names, ("part-%d.json"):format(index)) and index)
  end
  return lacking
end

---@param array bench.Array
---@param shards integer[]
---@return bench.SlurmJob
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
  local id, cluster = ("\n" .. (output or "")):match ".*\n(%d+);?([^\n]*)"
  if not id then
    errors.raise(errors.FAILED, "sbatch failed: %s", problem or output)
  end
  return { id = id, flags = { cluster ~= "" and "--clusters=" .. cluster or nil } }
end

---@param array bench.Array
---@param id string
---@param listing string from squeue
---@return string line
---@return boolean is_over
local function progress_of(array, id, listing)
  local left, running, waiting, reasons = 0, 0, 0, {}
  for state, reason in ("\n" .. listing):gmatch("\n%s*" .. id .. " (%S+) ?([^\n]*)") do
    left, running, waiting =
      left + 1, running + (state == "RUNNING" and 1 or 0), waiting + (state == "PENDING" and 1 or 0)
    reasons[reason] = state == "PENDING" and reason ~= "None" and reason ~= "" or reasons[reason] or nil
  end
  local why = next(reasons) and (" (%s)"):format(table.concat(tables.keys(reasons), "; ")) or ""
  local line = "Slurm job %s: %d of %d done, %d running, %d waiting%s"
  return line:format(id, array.count - #missing(array), array.count, running, waiting, why), left == 0
end

---Returns once Slurm has no task of the job left. If it does not return, the job is cancelled.
---@param array bench.Array
---@param job bench.SlurmJob
local function await(array, job)
  local is_over, pause, answered, said = false, 0.2, process.now(), nil
  local _ <close> = errors.finally(function()
    if not is_over then
      local ok, problem = process.despite_interrupt(ask, tables.flatten("scancel", job.flags, job.id))
      log.alert(ok and "cancelled the Slurm job %s" or "cannot cancel the Slurm job %s: %s", job.id, problem)
    end
  end)
  -- Not --jobs, which fails for a job that Slurm has forgotten just as it does when Slurm is down.
  local squeue = tables.flatten(text.words "squeue --noheader --array --all --me --format", "%F %T %r", job.flags)
  while not is_over do
    process.sleep(pause)
    process.check_interrupt()
    pause = math.min(pause * 1.2, 15)
    local listing, problem = ask(squeue)
    if listing then
      local line
      line, is_over = progress_of(array, job.id, listing)
      if line ~= said then
        log.info("%s", line)
      end
      answered, said = process.now(), line
    elseif process.now() - answered > PATIENCE then
      errors.raise(errors.FAILED, "Slurm has not answered for an hour: %s", problem)
    end
  end
end

---Stores what is whole: the finished commits of any task, or one commit from all the parts.
---@param workspace bench.Workspace
---@param array bench.Array
---@param is_one_commit boolean
---@return bench.Report
local function gather(workspace, array, is_one_commit)
  local found, report = {}, Report.new()
  for index = 1, array.count do
    local whole = worker.read(("%s/part-%d.json"):format(array.folder, index))
    local measured = whole or not is_one_commit and worker.progress(array.folder, index)
    tables.extend(found, measured and parts.of(measured.results, measured.comparisons) or nil)
  end
  if #found < array.count and is_one_commit then
    return report
  end
  report.results, report.comparisons = parts.join(found)
  results.save(workspace.store, report.results, report.comparisons, function()
    for _, head in ipairs(report:heads()) do
      publishing.owe(workspace, head, workspace.settings.publishes and workspace.run_id)
    end
  end)
  local elsewhere = tables.filter(report:heads(), function(head)
    return head.environment ~= workspace.settings.environment
      and environment.pool(head.environment, head.machine) ~= workspace.settings.pool
  end)[1]
  if elsewhere then
    log.alert(
      "the nodes are %s, unlike this machine. Give --environment, or bench cannot tell what is measured already",
      elsewhere.environment
    )
  end
  return report
end

---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@return bench.Array array with its order and its script written
local function prepare(workspace, tasks)
  local settings, commits = workspace.settings.slurm, #planning.by_commit(tasks)
  ---@cast settings -nil
  local has_suite = #tables.pluck(tables.pluck(tasks[1].cases, "workload"), "discover") > 0
  local units = commits > 1 and commits or has_suite and (settings.tasks or 8) or #tasks[1].cases
  local count = math.min(settings.tasks or MOST_TASKS, units)
  errors.must(fs.mkdir(workspace.dir .. "/tmp"))
  local folder = errors.must(fs.temporary_folder(workspace.dir .. "/tmp"))
  local command =
    { process.bench, "exec", "-e", "require('bench.run.slurm_worker').main(...)", folder, tostring(count) }
  local script = ("#!/bin/sh\nexec %s\n"):format(table.concat(tables.map(command, text.shell_quote), " "))
  errors.must(fs.write(folder .. "/order.json", json.encode(worker.order(workspace, tasks))))
  errors.must(fs.write(folder .. "/task.sh", script))
  return { folder = folder, settings = settings, count = count }
end

---@param array bench.Array
---@param store_dir string
---@return bench.Report report of the tasks that were lost
local function submit_twice(array, store_dir)
  await(array, submit(array, missing(array)))
  if #missing(array) > 0 then
    log.warn("lost the tasks %s; submitting them once more", table.concat(missing(array), ", "))
    await(array, submit(array, missing(array)))
  end
  local lost = Report.new()
  for _, index in ipairs(missing(array)) do
    local kept = ("%s/logs/slurm-%s-%d.log"):format(store_dir, fs.name(array.folder), index)
    fs.copy(("%s/task-%d.log"):format(array.folder, index), kept)
    lost.failed = true
    lost:say("the Slurm task %d was lost twice; see %s", index, kept)
  end
  return lost
end

---@param workspace bench.Workspace
---@param tasks bench.Task[] those that are left
---@param on_stored fun(report: bench.Report)
---@return bench.TasksOutcome
function slurm.run(workspace, tasks, on_stored)
  local heads = {}
  if not process.which "sbatch" then
    errors.usage "--slurm needs sbatch, which is not on the PATH"
  elseif tasks[1] then
    local array = prepare(workspace, tasks)
    local _ <close> = errors.finally(function()
      local report = gather(workspace, array, #planning.by_commit(tasks) == 1)
      on_stored(report)
      for _, head in ipairs(report:heads()) do
        for _, task in ipairs(tasks) do
          heads[task] = head.commit == (task.revision or {}).sha and head.variant == task.variant.name and head
            or heads[task]
        end
      end
      fs.remove(array.folder)
    end)
    on_stored(submit_twice(array, workspace.dir))
  end
  return { heads = heads, used = {} }
end

return slurm
