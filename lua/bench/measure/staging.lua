-- Gives a runner its folders, its variables and its command.
local HttpLoad = require "bench.measure.http_load"
local cases = require "bench.recipe.cases"
local child = require "bench.measure.child"
local collect = require "bench.measure.collect"
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local machine = require "bench.measure.machine"
local native = require "bench.build.native"
local origin = require "bench.measure.origin"
local placeholders = require "bench.recipe.placeholders"
local step = require "bench.recipe.step"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local workers = require "bench.measure.workers"

local staging = {}

local DEFAULT_TIMEOUT = 3600

-- With these, a function that runs inside bench can tell the sides apart, and strace does not see it.
local TELLING = text.words "build commit side"

---@param context bench.Context
---@param on_use fun(field: string)
local function watch(context, on_use)
  local hidden = {}
  for _, field in ipairs(TELLING) do
    hidden[field], context[field] = rawget(context, field), nil
  end
  local function note(field)
    if hidden[field] and errors.is_in_user_code() then
      on_use(field)
    end
  end
  setmetatable(context, {
    __index = function(_, field)
      note(field)
      return hidden[field] or context.params[field]
    end,
    __pairs = function()
      note "build"
      local whole = tables.merge(hidden)
      for field, value in next, context do
        whole[field] = value
      end
      return next, whole
    end,
  })
end

---@param runner bench.Runner
---@return string? problem
function staging.make_place(runner)
  local case, workload, build = runner.case, runner.case.workload, runner.build
  runner.folder = workers.new_folder(runner.store_dir)
  local places = tables.merge(case.values, {
    build = build.dir,
    recipe_dir = build.recipe_dir,
    dataset = runner.dataset,
    markers = step.MARKERS,
    bench_suites = step.SUITES,
    port = workload.service and errors.must(system.free_port()),
    shared = workload.sample_time and workers.shared_folder(runner.store_dir, build),
  })
  local parent = runner.folder
  if workload.dir then
    local dir = fs.absolute(placeholders.fill(workload.dir, tables.merge(places, case.params)), build.recipe_dir)
    fs.mkdir(dir)
    local made, problem = fs.temporary_folder(dir)
    if not made then
      return "cannot make a scratch folder: " .. problem
    end
    parent, runner.scratch_parent = made, made
  end
  places.scratch, places.state = parent .. "/scratch", parent .. "/state"
  errors.must(fs.mkdir(places.scratch))
  errors.must(fs.mkdir(places.state))
  local values = workload.verbatim and {} or tables.merge(places, case.params)
  runner.place = {
    context = cases.context(
      case,
      tables.merge(places, { commit = build.commit, variant = build.variant, side = runner.role })
    ),
    values = values,
    cwd = fs.absolute(placeholders.fill(workload.cwd or ".", values), build.dir),
    env = step.environment(values, build.env, workload.env, { BENCH_METRICS = runner.folder .. "/metrics" }),
    timeout = workload.timeout --[[@as number]] or DEFAULT_TIMEOUT,
    log = runner.folder .. "/log",
  }
  if runner.on_use then
    watch(runner.place.context, runner.on_use)
  end
  if case.suite then
    runner.place.env.BENCH_OWN_CODE = table.concat(origin.folders(runner), "\n")
  end
end

---@param runner bench.Runner
function staging.prepare_command(runner)
  local workload, place = runner.case.workload, runner.place
  local seconds = runner.sample_time or workload.sample_time
  if seconds then
    for _, target in ipairs { place.values, place.context } do
      target.iterations, target.sample_time = runner.iterations or 1, seconds
      target.benchtime = runner.iterations and runner.iterations .. "x" or text.spell(seconds) .. "s"
    end
  end
  runner.load = workload.load and HttpLoad.new(runner.case, place)
  local template = runner.load and runner.load:command()
    or not workload.run and step.command(workload.command, place.context)
  runner.command = template and placeholders.command(template, place.values)
    or child.command(runner.recipe, place.context)
  local first_word = type(template) == "string" and template:match "%S+" or template and template[1] or ""
  local program = fs.absolute(placeholders.fill(tostring(first_word), place.values), place.cwd)
  runner.own_program = (
    program:find(runner.build.dir .. "/", 1, true) == 1 or program:find(runner:state_folder(), 1, true) == 1
  ) and native.is_program(program)
  runner:fail(origin.of_program(runner, placeholders.fill(tostring(first_word), place.values)))
  local storage, device = machine.storage(runner.dataset or runner.scratch_parent or place.cwd)
  local is_read = workload.parse or workload.format and not workload.output
  local events, codes = counters.usable_events(workload.events)
  runner.result.storage, runner.events = storage, events
  runner.options = step.options(place, {
    counters = not runner.load,
    cpu = runner.load and HttpLoad.cores(),
    marks = true,
    events = codes,
    device = device,
    stdin = workload.stdin and fs.absolute(placeholders.fill(workload.stdin, place.values), place.cwd),
    sync = workload.sync and { place.context.scratch, place.cwd, runner.dataset } or nil,
    stdout = not runner.discard_output and (is_read and place.log .. ".stdout" or place.log),
    -- Little of the log is written while the clock runs.
    output_limit = is_read and collect.PARSE_LIMIT or 256 << 10,
  })
end

return staging
