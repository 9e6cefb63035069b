-- What a recipe sees: `local bench = require "bench"`.
local declare = require "bench.recipe.declare"
local suites = require "bench.recipe.suites"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench
---@field process bench.process
---@field counters bench.counters
---@field git bench.git
---@field json bench.json
---@field db bench.db
---@field fs bench.fs
---@field http bench.http
---@field stats bench.stats
---@field pytest_benchmark fun(workload: table)
---@field google_benchmark fun(workload: table)
---@field go_benchmarks fun(workload: table)
local bench = {
  version = require("bench.host.system").version,
  project = declare.project,
  dataset = declare.dataset,
  workload = declare.workload,
  rule = declare.rule,
  plan = declare.plan,
  derive = declare.derive,
  collector = declare.collector,
  option = declare.option,
}

---Declares the datasets and workloads of a YAML file.
---@param path string relative to the recipe
function bench.yaml(path)
  require("bench.recipe.yaml").declare(path)
end

---Adds a format that bench can read or write.
---@param format bench.Format
function bench.format(format)
  require("bench.formats").register(format)
end

---Adds a publisher that a plan can list.
---@param publisher bench.Publisher
function bench.publisher(publisher)
  require("bench.publish").register(publisher)
end

for name, make in pairs(suites) do
  bench[name] = function(given)
    declare.workload(make(given))
  end
end

local PRIMITIVES = { "process", "counters", "git", "json", "db", "fs", "http", "stats" }

return setmetatable(bench, {
  __index = function(_, name)
    if tables.contains(PRIMITIVES, name) then
      return (require("bench." .. name))
    end
    local known = tables.extend(tables.keys(bench), PRIMITIVES)
    error(("bench has no %q%s"):format(tostring(name), text.suggest(tostring(name), known)), 2)
  end,
})
