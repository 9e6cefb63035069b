-- What recipes and plugins see: `local bench = require "bench"`. docs/api.md lists what is public.
local declare = require "bench.recipe.declare"
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local secrets = require "bench.util.secrets"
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
---@field text bench.text
---@field tables bench.tables
---@field units bench.units
---@field dates bench.dates
---@field tuning table
---@field log bench.log
---@field result bench.result
---@field spreadsheet bench.spreadsheet
---@field cargo_log bench.CargoLog
---@field asv_config bench.asv_config
---@field toml bench.toml
---@field load_summary bench.load_summary
---@field summary bench.summary
---@field terminal bench.terminal
---@field markdown bench.markdown
---@field csv bench.csv
---@field document bench.document
---@field comment bench.comment
---@field digest bench.digest
---@field findings bench.findings
---@field explanations bench.explanations
---@field forge bench.forge
---@field issue bench.issue
---@field pytest_benchmark fun(workload: table)
---@field google_benchmark fun(workload: table)
---@field go_benchmarks fun(workload: table)
---@field asv fun(workload: table)
---@field pyperf fun(workload: table)
---@field cargo_bench fun(workload: table)
---@field jmh fun(workload: table)
---@field vitest fun(workload: table)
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
  fail = errors.usage,
  secret = secrets.read,
  plugin = plugins.find,
}

---Declares the datasets and workloads of a YAML file.
---@param path string relative to the recipe
function bench.yaml(path)
  require("bench.recipe.yaml").declare(path)
end

---Adds a statistical test that a rule can name.
---@param estimator bench.Estimator
function bench.estimator(estimator)
  plugins.add("estimator", estimator)
end

---Adds a way to find the steps of a series, which a rule can name.
---@param detector bench.Detector
function bench.detector(detector)
  plugins.add("detector", detector)
end

---Adds a value of --format.
---@param reporter bench.Reporter
function bench.reporter(reporter)
  plugins.add("reporter", reporter)
end

---Adds a format that bench can read or write.
---@param format bench.Format
function bench.format(format)
  plugins.add("format", format)
end

---Adds a way to profile a run, or to read a profile, for explanations.
---@param profiler bench.Profiler
function bench.profiler(profiler)
  plugins.add("profiler", profiler)
end

---Adds a publisher that a plan can list.
---@param publisher bench.Publisher
function bench.publisher(publisher)
  plugins.add("publisher", publisher)
end

---Adds `bench.NAME { … }`, which declares a workload for a harness.
---@param suite bench.Suite
function bench.suite(suite)
  plugins.add("suite", suite)
end

---Adds a route to `bench serve`.
---@param endpoint bench.Endpoint
function bench.endpoint(endpoint)
  plugins.add("endpoint", endpoint)
end

-- Each is loaded on first use, to keep start-up short.
local MODULES = {
  process = "bench.process",
  counters = "bench.counters",
  git = "bench.git",
  json = "bench.json",
  db = "bench.db",
  fs = "bench.fs",
  http = "bench.http",
  stats = "bench.stats",
  text = "bench.util.text",
  tables = "bench.util.tables",
  units = "bench.util.units",
  dates = "bench.util.dates",
  tuning = "default_tuning",
  log = "bench.util.log",
  result = "bench.core.result",
  spreadsheet = "bench.read.spreadsheet",
  cargo_log = "bench.read.cargo_log",
  asv_config = "bench.read.asv_config",
  toml = "bench.util.toml",
  load_summary = "bench.read.load_summary",
  summary = "bench.report.summary",
  terminal = "bench.report.terminal",
  markdown = "bench.report.markdown",
  csv = "bench.report.csv",
  document = "bench.report.document",
  comment = "bench.publish.comment",
  digest = "bench.report.digest",
  across = "bench.report.across",
  findings = "bench.report.findings",
  explanations = "bench.report.explanations",
  forge = "bench.publish.forge",
  issue = "bench.publish.issue",
}

return setmetatable(bench, {
  __index = function(_, name)
    if MODULES[name] then
      return (require(MODULES[name]))
    end
    local suite = plugins.find("suite", name)
    if not suite then
      local known = tables.extend(tables.keys(tables.merge(bench, MODULES)), plugins.names "suite")
      error(("bench has no %q%s"):format(tostring(name), text.suggest(tostring(name), known)), 2)
    end
    return function(given)
      declare.suite(suite, given)
    end
  end,
})
