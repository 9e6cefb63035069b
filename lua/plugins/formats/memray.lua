-- `memray stats --json`. The case is the file.
local bench = require "bench"

local tables = bench.tables

bench.format {
  name = "memray",
  json = true,
  detect = function(input)
    return input:get "total_bytes_allocated" and input:get("metadata", "peak_memory")
  end,
  read = function(input, out)
    local stats = input.json
    out:add("", "peak_memory", stats.metadata.peak_memory, { unit = "B" })
    out:add("", "total_bytes_allocated", stats.total_bytes_allocated, { unit = "B" })
    out:add("", "allocations", stats.total_num_allocations or {}, { unit = "count", explains = true })
    -- Kept whole: the histogram's bins differ from run to run, so they cannot be metrics.
    out:case("").metadata = { memray = tables.merge(stats) }
  end,
}
