-- The results of the benchmarks that one harness reports, run after run.
local json = require "bench.json"
local result = require "bench.core.result"
local samples = require "bench.measure.sample"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Benchmarks
---@field list bench.CaseResult[]
---@field by_name table<string, bench.CaseResult> by the harness's own names
---@field private parent bench.CaseResult
---@field private prefix string
local Benchmarks = {}
Benchmarks.__index = Benchmarks

---@param parent bench.CaseResult of the harness's process
---@param prefix string
---@return bench.Benchmarks
function Benchmarks.new(parent, prefix)
  return setmetatable({ parent = parent, prefix = prefix, list = {}, by_name = {} }, Benchmarks)
end

---One invocation is one observation, however many samples it holds: they share its luck.
---@param sample bench.Sample gains the benchmark's metrics
---@param benchmark bench.CaseResult
---@return bench.Sample
function Benchmarks.observe(sample, benchmark)
  for name, metric in pairs(benchmark.metrics) do
    local kind = tables.merge(metric)
    kind.summary, kind.error, kind.runs, kind.paired, kind.undirected = nil, nil, nil, nil, nil
    sample.values[name], sample.kinds[name] = result.center(metric), kind
  end
  return sample
end

---@param measured bench.CaseResult
---@param benchmark bench.CaseResult
function Benchmarks.describe(measured, benchmark)
  measured.format, measured.numbering = benchmark.format, benchmark.numbering
  measured.metadata = benchmark.metadata and tables.merge(measured.metadata, benchmark.metadata) or measured.metadata
  if benchmark.status ~= "ok" and measured.status == "ok" then
    measured.status, measured.failure, measured.reason, measured.metrics =
      benchmark.status, benchmark.failure, benchmark.reason, json.object()
  end
end

---@param benchmarks bench.CaseResult[] from one invocation
---@param run? integer nil for a warm-up
---@return string? problem
function Benchmarks:add(benchmarks, run)
  for _, benchmark in ipairs(benchmarks) do
    local measured = self.by_name[benchmark.name]
    if not measured then
      local parent = self.parent
      measured = tables.merge(
        result.new_case(text.redact(self.prefix .. "/" .. benchmark.name)),
        { tags = parent.tags, timing = parent.timing, runs = 0 }
      )
      measured.params = (parent.params or benchmark.params) and tables.merge(benchmark.params, parent.params)
      measured.pairing = parent.pairing
      self.list[#self.list + 1], self.by_name[benchmark.name] = measured, measured
    end
    Benchmarks.describe(measured, benchmark)
    local problem = run
      and measured.status == "ok"
      and samples.add_run(measured, Benchmarks.observe({ values = {}, kinds = {} }, benchmark), run)
    if problem then
      return problem
    end
  end
  -- Each is one more chance of a false alarm.
  local pairing = self.parent.pairing
  if pairing then
    pairing.members = math.max(pairing.members or 1, #self.list)
  end
end

return Benchmarks
