-- BenchmarkDotNet's JSON exporter. Its times are nanoseconds for one operation.
local bench = require "bench"

local tables = bench.tables

---@param entry table
---@return string
local function name_of(entry)
  local parts = tables.map({ "Namespace", "Type", "Method" }, function(key)
    return entry[key]
  end)
  local parameters = (entry.Parameters or "") ~= "" and "(" .. entry.Parameters .. ")" or ""
  return entry.FullName or (table.concat(parts, ".") .. parameters)
end

bench.format {
  name = "benchmarkdotnet",
  json = true,
  detect = function(input)
    return input:get "HostEnvironmentInfo" and input:get "Benchmarks"
  end,
  read = function(input, out)
    for _, same in ipairs(tables.group(input.json.Benchmarks, name_of)) do
      for _, entry in ipairs(same) do
        -- One method can run as several jobs, such as on two runtimes.
        local job = #same > 1 and (entry.DisplayInfo or ""):match "^.-: (.-)%s*%f[%[%z]" or nil
        local name, figures = out:unique(out.with_params(name_of(entry), { job = job })), entry.Statistics
        if not figures then
          out:fail(name, "BenchmarkDotNet has no statistics for it")
        elseif figures.OriginalValues then
          out:add(name, "wall_time", figures.OriginalValues, { unit = "ns", summary = figures.Mean })
        else
          out:add(name, "wall_time", figures.Mean, { unit = "ns", error = figures.StandardError })
        end
        out:add(name, "bytes_per_op", (entry.Memory or {}).BytesAllocatedPerOperation or {}, { unit = "B" })
      end
    end
  end,
}
