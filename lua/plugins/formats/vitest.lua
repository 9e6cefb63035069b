-- `vitest bench --outputJson`. Its times are milliseconds.
local bench = require "bench"

bench.format {
  name = "vitest",
  json = true,
  console = { "name +hz +min +max +mean", "give it --outputJson" },
  detect = function(input)
    return input:get("files", 1, "filepath") and input:get("files", 1, "groups")
  end,
  read = function(input, out)
    for _, file in ipairs(input.json.files) do
      for _, group in ipairs(file.groups) do
        for _, benchmark in ipairs(group.benchmarks) do
          local name = out:unique(group.fullName .. " > " .. benchmark.name)
          if benchmark.mean then
            out:add(name, "wall_time", benchmark.mean, { unit = "ms", error = benchmark.sem })
          else
            out:fail(name, "Vitest has no time for it")
          end
        end
      end
    end
  end,
}
