-- The report of results as the store has them, with the verdicts that they got when they were measured.
local Report = require "bench.report"
local results = require "bench.store.results"

local stored = {}

---@param store bench.Store
---@param ids string[] of heads
---@return bench.Report
function stored.report(store, ids)
  local report = Report.new()
  for _, id in ipairs(ids) do
    for _, comparison in ipairs(results.comparisons(store, id)) do
      local base = comparison.base and results.load(store, comparison.base)
      report:add_results { base }
      table.insert(report.comparisons, comparison)
    end
    report:add_results { results.load(store, id) }
  end
  return report
end

return stored
