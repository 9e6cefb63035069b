-- How near does zarr come to the disk's limit, and with how much memory?
local bench = require "bench"

local python = bench.option("python", "python3")
local rows = bench.option("rows", 16384) -- of 4096 floats: 256 MiB
local grid = { store = { "local", "zip" }, layout = { "rows", "tiles", "shards" }, compressor = { "none", "zstd" } }
local dir = bench.option "dir" -- a folder on the disk to measure; the store by default

bench.project {
  name = "zarr-io",
  env = { PYTHONPATH = "{markers}" },
  metadata = function()
    return { zarr = assert(bench.process.output { python, "-c", "import zarr; print(zarr.__version__)" }) }
  end,
}

---@param operation string
---@param folder string
---@return bench.Command
local function command(operation, folder)
  return { python, "{recipe_dir}/workload.py", operation, folder, "{store}", "{layout}", "{compressor}", rows }
end

local array = bench.dataset { name = "array", params = grid, dir = dir, prepare = command("write", "{dataset}") }

bench.workload { name = "write", params = grid, dir = dir, command = command("write", "{scratch}"), sync = true }

for _, operation in ipairs { "read", "slice" } do
  for _, cache in ipairs { "cold", "warm" } do
    bench.workload {
      name = operation .. "-" .. cache,
      dataset = array,
      cache = cache,
      command = command(operation, "{dataset}"),
    }
  end
end

-- What the program got, as against what the disk moved.
bench.derive {
  name = "bandwidth",
  unit = "B/s",
  value = function(metrics)
    return metrics.bytes_delivered / metrics.wall_time
  end,
}

bench.plan { runs = 5 }
