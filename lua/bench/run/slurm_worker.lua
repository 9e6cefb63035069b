-- One task of a Slurm job array, and the order that tells it what to measure.
local Report = require "bench.report"
local Workspace = require "bench.run.workspace"
local bases = require "bench.run.bases"
local builds = require "bench.build"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local measure_tasks = require "bench.run.measure_tasks"
local planning = require "bench.run.planning"
local process = require "bench.process"
local recipes = require "bench.recipe"
local run_settings = require "bench.run.settings"
local shards = require "bench.run.shards"
local tables = require "bench.util.tables"

local worker = {}

---A worker has one base for all cases. It is the oldest that any needs, so that no commit goes unjudged.
---@param workspace bench.Workspace
---@param task bench.Task
---@return string[] commits to try in turn
local function bases_of(workspace, task)
  local shas = tables.pluck(tables.pluck(bases.assign(workspace, task, task.cases), "revision"), "sha")
  local oldest = shas[1]
  for _, sha in ipairs(tables.slice(shas, 2)) do
    oldest = workspace.source.repository:merge_base(oldest, sha) or oldest
  end
  local is_usual = task.earlier and (not oldest or oldest == task.earlier[1])
  return is_usual and task.earlier
    or oldest and workspace.source.repository:first_parents(oldest, #(task.earlier or { 1 }))
    or {}
end

---Every ref and base is settled in it, since a worker has neither history nor network.
---@param workspace bench.Workspace
---@param tasks bench.Task[]
---@return table order
function worker.order(workspace, tasks)
  local settings, repository = workspace.settings, workspace.source and workspace.source.repository
  local repo = repository and (repository.work_tree or repository.git_dir)
  local listed = tables.map(tasks, function(task)
    for _, case in ipairs(task.cases) do
      workspace:fingerprint(case, task.variant) -- while the store can be asked
    end
    return {
      revision = task.revision,
      variant = task.variant.name,
      base = task.base,
      closes = task.closes,
      earlier = bases_of(workspace, task),
      cases = tables.pluck(task.cases, "name"),
    }
  end)
  return {
    recipe = settings.recipe.path,
    flags = tables.merge(settings.flags, {
      repo = repo, -- not a URL, which may hold a token
      rules = tables.map(settings.flags.rules or {}, fs.absolute),
      load = tables.map(settings.flags.load or {}, fs.absolute),
    }),
    fixed = {
      project = settings.project,
      request = settings.request and { number = settings.request.number },
      repo = repo,
      in_history = settings.in_history,
      isolate = settings.isolate,
      invocation = settings.invocation,
      kept_fingerprints = workspace.kept_fingerprints,
    },
    tasks = listed,
    costs = json.object(shards.costs(workspace, tasks)),
    store_dir = workspace.dir,
  }
end

---@param order table
---@param settings bench.Settings
---@return bench.Task[] tasks
---@return bench.Case[] cases of any of them
local function tasks_of(order, settings)
  local recipe, wanted = settings.recipe, {}
  local tasks = tables.map(order.tasks, function(task)
    local is_asked = {}
    for _, name in ipairs(task.cases) do
      is_asked[name] = true
    end
    local cases = tables.filter(recipe.cases, function(case)
      wanted[case] = wanted[case] or is_asked[case.name]
      return is_asked[case.name]
    end)
    return tables.merge(
      task,
      { variant = builds.variant(recipe.project, task.variant), reference = settings.reference, cases = cases }
    )
  end)
  return tasks, tables.filter(recipe.cases, function(case)
    return wanted[case]
  end)
end

---@param path string
---@return bench.Report? report that a task wrote
function worker.read(path)
  local document = json.decode(fs.read(path) or "")
  local fields = document and json.without_nulls { results = document.results, comparisons = document.comparisons }
  return fields and setmetatable(tables.merge(Report.new(), fields), Report)
end

---@param folder string with the order
---@param index integer|string of a task
---@return bench.Report report of the commits that its tries have finished
function worker.progress(folder, index)
  local report, own = Report.new(), ("%s/progress-%s"):format(folder, index)
  for _, name in ipairs(fs.list(own) or {}) do
    report:absorb(name:find "%.json$" and worker.read(own .. "/" .. name) or Report.new())
  end
  return report
end

---It builds in a folder of its own and writes a file, so that it never touches the database.
---@param folder string with the order
---@param count string of shards
function worker.main(folder, count)
  local order, index = json.decode(errors.must(fs.read(folder .. "/order.json"))), os.getenv "SLURM_ARRAY_TASK_ID"
  for _, path in ipairs(order.flags.load) do
    recipes.load(path)
  end
  local recipe, report = recipes.load(order.recipe, order.flags.set), Report.new()
  local own = errors.must(fs.temporary_folder(folder))
  errors.must(fs.write(own .. "/.gitignore", "*\n"))
  for _, name in ipairs { "logs", "artifacts" } do
    errors.must(fs.mkdir(order.store_dir .. "/" .. name))
    errors.must(fs.symlink(order.store_dir .. "/" .. name, own .. "/" .. name))
  end
  process.catch_signals()
  local part = { index = tonumber(index or "", 10), count = tonumber(count, 10) }
  local settings = run_settings.of(
    recipe,
    order.flags,
    tables.merge(order.fixed, { store_dir = own, in_memory = true, shard = part, slurm = false })
  )
  Workspace.within(settings, function(workspace)
    local all, cases = tasks_of(order, settings)
    local tasks, shard = shards.take(settings, all, cases, order.costs)
    local left = shards.resume(workspace, tasks, worker.progress(folder, part.index), report)
    local outcome = measure_tasks(workspace, tables.filter(left, planning.is_left), function(stored)
      report:absorb(stored)
      -- If its node is lost, the next try goes on from here.
      local head = stored:heads()[1]
      if head and shards.is_reusable(head) then
        errors.must(fs.write(("%s/progress-%s/%s.json"):format(folder, index, head.id), stored:render "json", true))
      end
    end)
    shards.close(workspace, shard, report)
    if outcome.mistake then
      error(outcome.mistake)
    end
  end)
  errors.must(fs.write(("%s/part-%s.json"):format(folder, index), report:render "json", true))
end

return worker
