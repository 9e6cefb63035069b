-- For specs of a run's logic: its settings and its workspace, within the specs' own process.
local Workspace = require "bench.run.workspace"
local cli = require "bench.cli"
local log = require "bench.util.log"
local recipes = require "bench.recipe"
local run_settings = require "bench.run.settings"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local run = {}

function run.settings(folder, flags)
  local parsed, options = cli.parser("run"):pparse(tables.extend({ "bench.lua" }, text.words(flags or "")))
  assert(parsed, options)
  return run_settings.of(recipes.load(folder.path .. "/bench.lua", options.set), tables.read_only(options))
end

-- Returns what `work` returns.
function run.within(folder, flags, work)
  local level, returned = log.level, nil
  log.level = -1
  local _ <close> = require("bench.util.errors").finally(function()
    log.level = level
  end)
  Workspace.within(run.settings(folder, flags), function(workspace)
    returned = table.pack(work(workspace, workspace.settings.recipe.cases))
  end)
  return table.unpack(returned, 1, returned.n)
end

function run.tasks(folder, flags)
  return run.within(folder, flags, require("bench.run.planning").tasks)
end

-- Measures all that is left, and returns the report.
function run.measure(folder, flags)
  local report = require("bench.report").new()
  run.within(folder, flags, function(workspace, cases)
    local planning = require "bench.run.planning"
    local left = tables.filter(planning.tasks(workspace, cases), planning.is_left)
    require "bench.run.measure_tasks"(workspace, left, function(own)
      report:absorb(own)
    end)
  end)
  return report
end

return run
