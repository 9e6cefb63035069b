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
  console = { "|%s*Method%s*|[^\n]*Mean%s*|", "give it --exporters json" },
  read = function(input, out)
    local year, month, day, hour, minute, second =
      tostring(input:get "Title"):match "%-(%d%d%d%d)(%d%d)(%d%d)%-(%d%d)(%d%d)(%d%d)$"
    out:conditions {
      date = year and bench.dates.parse(("%s-%s-%sT%s:%s:%sZ"):format(year, month, day, hour, minute, second)),
      cpu = input:get("HostEnvironmentInfo", "ProcessorName"),
      cores = input:get("HostEnvironmentInfo", "LogicalCoreCount"),
      system = input:get("HostEnvironmentInfo", "OsVersion"),
      platform = {
        tostring(input:get("HostEnvironmentInfo", "OsVersion") or ""):match "^%a*",
        tostring(input:get("HostEnvironmentInfo", "RuntimeVersion") or ""):match "^%D*%d*",
        input:get("HostEnvironmentInfo", "Architecture"),
      },
    }
    for _, same in ipairs(tables.group(input.json.Benchmarks, name_of)) do
      for _, entry in ipairs(same) do
        -- One method can run as several jobs, such as on two runtimes.
        local job = (entry.DisplayInfo or ""):match "^.-: (.-)%s*%f[%[%z]"
        -- A job with no name of its own gets a new id in each run.
        job = job and (job:match "^Job%-%u%u%u%u%u%u%((.*)%)$" or job:gsub("^Job%-%u%u%u%u%u%u$", "Job"))
        local full_name, figures = out.with_params(out:checked(name_of(entry)), { job = job }), entry.Statistics
        local name = out:unique(out:identify(full_name, same[2] and full_name or name_of(entry)))
        if not figures then
          out:fail(name, "BenchmarkDotNet has no statistics for it")
        elseif figures.OriginalValues then
          out:add(name, "wall_time", figures.OriginalValues, { unit = "ns", summary = figures.Mean })
        else
          out:add(name, "wall_time", figures.Mean, { unit = "ns", error = figures.StandardError })
        end
        out:add(name, "bytes_per_op", (entry.Memory or {}).BytesAllocatedPerOperation or {}, { unit = "B" })
        for _, other in ipairs(entry.Metrics or {}) do
          local id = (other.Descriptor or {}).Id
          if id and id ~= "Allocated Memory" and type(other.Value) == "number" then
            out:add(name, id, other.Value, { better = false, explains = true })
          end
        end
      end
    end
  end,
}
