-- `vitest bench`: the file of --outputJson, or from version 5 that of --reporter=json. Times are milliseconds.
local bench = require "bench"

local fs, tables = bench.fs, bench.tables

---@param out bench.Collection
---@param file table
local function add_groups(out, file)
  for _, group in ipairs(file.groups) do
    for _, benchmark in ipairs(group.benchmarks) do
      local name = out:unique(out:checked(group.fullName) .. " > " .. out:checked(benchmark.name))
      if benchmark.mean then
        out:add(name, "wall_time", benchmark.mean, { unit = "ms", error = benchmark.sem })
      else
        out:fail(name, "Vitest has no time for it")
      end
    end
  end
end

---The file's folder is left out of the names, since it is that of one machine.
---@param out bench.Collection
---@param file table
local function add_tests(out, file)
  for _, test in ipairs(file.assertionResults) do
    local title = table.concat(tables.flatten(fs.name(file.name), test.ancestorTitles, test.title), " > ")
    if test.status == "failed" then
      out:fail(out:unique(title), tostring((test.failureMessages or {})[1]):match "[^\n]*")
    end
    for _, benchmark in tables.each(test.status ~= "failed" and test.benchmarks) do
      for _, task in ipairs(benchmark.tasks) do
        out:add(
          out:unique(title .. " > " .. out:checked(task.name)),
          "wall_time",
          task.latency.mean,
          { unit = "ms", error = task.latency.sem }
        )
      end
    end
  end
end

bench.format {
  name = "vitest",
  json = true,
  console = { "name +hz +min +max +mean", "give it --outputJson, or from version 5 --reporter=json" },
  detect = function(input)
    return input:get("files", 1, "filepath") and input:get("files", 1, "groups")
      or input:get "testResults" and input.text:find '"benchmarks"%s*:'
  end,
  read = function(input, out)
    out:conditions { date = type(input:get "startTime") == "number" and input.json.startTime // 1000 or nil }
    for _, file in ipairs(input.json.testResults or input.json.files) do
      (file.groups and add_groups or add_tests)(out, file)
    end
  end,
}
