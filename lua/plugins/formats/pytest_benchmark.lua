-- pytest-benchmark's --benchmark-json and saved runs. Its times are for one iteration.
local bench = require "bench"

local dates, tables = bench.dates, bench.tables

bench.format {
  name = "pytest-benchmark",
  json = true,
  console = { "Name %(time in %a+%)", "give it --benchmark-json" },
  failures = function(printed)
    local failed = {}
    for outcome, line in ("\n" .. printed):gmatch "\n(%u+) (%S+::[^\n]*)" do
      local name, message = line:match "^(.-%b[]) %- (.*)$"
      if not name or name:find "^[^[]* %- " then
        name, message = line:match "^(.-) %- (.*)$"
      end
      failed[name or line] = (outcome == "FAILED" or outcome == "ERROR") and (message or "it failed") or nil
    end
    return failed
  end,
  detect = function(input)
    return input:get("benchmarks", 1, "stats") or input:get "machine_info" and input:get "benchmarks"
  end,
  read = function(input, out)
    local commit = not input:get("commit_info", "dirty") and input:get("commit_info", "id")
    local date = input:get("commit_info", "time") or input:get "datetime"
    out:result { commit = commit and commit:find "^%x+$" and commit or nil, date = dates.parse(tostring(date)) }
    out:conditions {
      cpu = input:get("machine_info", "cpu", "brand_raw") or input:get("machine_info", "cpu", "brand"),
      cores = input:get("machine_info", "cpu", "count"),
      system = input:get("machine_info", "system"),
      platform = {
        input:get("machine_info", "system"),
        input:get("machine_info", "python_implementation"),
        tostring(input:get("machine_info", "python_version")):match "^%d+%.%d+",
        input:get("machine_info", "machine"),
      },
    }
    out.stands_alone = ("/" .. input.name):find "/%d%d%d%d+_[^/]*$" ~= nil -- a saved run
    for _, benchmark in ipairs(input.json.benchmarks) do
      local name = out:unique(benchmark.fullname or benchmark.name)
      -- pytest-benchmark leaves out a test that fails or is skipped. bench's own runner of its tests does not.
      local figures = (benchmark.failed or benchmark.skipped) and {} or benchmark.stats
      local rounds = tables.filter(figures.data or {}, function(value)
        return type(value) == "number"
      end)
      if benchmark.failed or benchmark.skipped then
        (benchmark.failed and out.fail or out.skip)(out, name, benchmark.failed or benchmark.skipped)
      elseif #rounds > 0 and #rounds == (figures.rounds or #rounds) then
        out:add(name, "wall_time", rounds, { unit = "s" })
      else -- saved without its data, or with only some
        local error = figures.stddev and figures.rounds and figures.stddev / math.sqrt(figures.rounds)
        out:add(name, "wall_time", figures.median or figures.mean, { unit = "s", error = error })
      end
      for key, value in tables.sorted(type(benchmark.extra_info) == "table" and benchmark.extra_info or {}) do
        if type(value) == "number" and not out:case(name).metrics[key] then
          out:add(name, tostring(key), value, { better = false, explains = true })
        end
      end
      out:case(name).params = type(benchmark.params) == "table" and next(benchmark.params) and benchmark.params or nil
    end
  end,
}
