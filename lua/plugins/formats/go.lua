-- Go's benchmark text, also inside `go test -json`.
local bench = require "bench"

local json, tables, text, units = bench.json, bench.tables, bench.text, bench.units

local STANDARD = {
  ["ns/op"] = { "wall_time", unit = "ns" },
  ["sec/op"] = { "wall_time", unit = "s" },
  ["MB/s"] = { "bandwidth", unit = "MB/s", better = "higher", explains = true },
  ["B/op"] = { "bytes_per_op", unit = "B" },
  ["allocs/op"] = { "allocations_per_op", unit = "count" },
}
local RESULT = "%f[%w](Benchmark[^%s%l]?%S*)%s+%d+%s+([%d.+-].*)$"

---@param input bench.Input
---@return fun(): integer?, string
local function lines_of(input)
  if not input.text:find '[{,]"Action":"output"' then
    return input:lines()
  end
  local by_package = {}
  for _, line in input:lines() do
    local event = line:find "^%s*{" and json.decode(line) or { Output = line .. "\n" }
    by_package[event.Package or ""] = tables.extend(by_package[event.Package or ""] or {}, { event.Output })
  end
  local joined = tables.map(tables.keys(by_package), function(package)
    return table.concat(by_package[package])
  end)
  return input.from_text(input.path, table.concat(joined)):lines()
end

---@param input bench.Input
---@return table[] entries
---@return table<string, table> declared what `Unit` lines say
local function scan(input)
  local entries, declared, config, waiting, has_failure = {}, {}, {}, nil, {}
  ---@param name string
  ---@param verdict string
  local function add_verdict(name, verdict)
    entries[#entries + 1] = { name = name, config = config, verdict = verdict }
    if verdict == "FAIL" and config.pkg then
      has_failure[config.pkg] = true
    end
  end
  for number, line in lines_of(input) do
    local name, values = line:match(RESULT)
    local verdict, failed = line:match "%-%-%- (%u+): (Benchmark%S*)"
    local key, value = (line .. " "):match "^(%l[^%s%u:]*):%s+(.-)%s*$"
    local late = waiting and not name and line:match "^%s*%d+%s+([%d.]+ [nse]+c?/op.*)$"
    local package = line:match "^FAIL%s+(%S+)%s+%[%a+ failed%]" or line:match "^FAIL%s+(%S+)%s+[%d.]+s%s*$"
    if package then -- it did not build, or a test or a panic kept its benchmarks from running
      tables.append(entries, not has_failure[package] and { package = package, config = {}, verdict = "FAIL" })
      waiting = nil
    elseif verdict == "FAIL" or verdict == "SKIP" then
      add_verdict(failed, verdict)
    elseif name and values:find "^[%d.eE+-]+%s+%S" and not line:find "^%s+%S+%.go:%d+: " or late then
      entries[#entries + 1] =
        { name = name or waiting, config = config, words = text.words(late or values), line = number }
      waiting = nil
    elseif line:find "^Benchmark" then
      waiting = line:match "^%S+" -- what the benchmark printed stands between its name and its figures
    elseif key == "panic" and waiting then
      add_verdict(waiting, "FAIL")
    elseif line:find "^Unit %S+ " then
      declared[line:match "^Unit (%S+)"] = tables.merge(declared[line:match "^Unit (%S+)"], {
        better = line:match "better=(higher)" or line:match "better=(lower)",
        exact = line:find "assume=exact" and true,
      })
    elseif key and not waiting and not key:find "%.go$" then
      config = tables.merge(config)
      config[key] = value ~= "" and value or nil
    end
  end
  return entries, declared
end

---Settings such as `note: before` belong to a name only where they tell two results of it apart.
---@param entries table[]
---@param out bench.Collection
local function name_all(entries, out)
  local processors = ""
  for _, entry in ipairs(entries) do
    processors = entry.words and entry.name:match "%-%d+$" or processors
  end
  for _, entry in ipairs(entries) do
    local suffix = entry.verdict and entry.name and not entry.name:find "%-%d+$" and processors or ""
    entry.case = entry.package or (entry.config.pkg and entry.config.pkg .. "." or "") .. entry.name .. suffix
  end
  for _, group in
    ipairs(tables.group(entries, function(entry)
      return entry.case
    end))
  do
    local varying = {}
    for _, entry in ipairs(group) do
      for key, value in pairs(entry.config) do
        varying[key] = varying[key] or group[1].config[key] ~= nil and group[1].config[key] ~= value or nil
      end
    end
    for _, entry in ipairs(group) do
      local params = {}
      for key in pairs(varying) do
        params[key] = entry.config[key]
      end
      entry.case = out.with_params(entry.case, params)
    end
  end
end

---@param unit string
---@param declared? table
---@param out bench.Collection
---@return table reading with the metric's name first
local function reading_of(unit, declared, out)
  local measure = not unit:find "%-per%-" and unit:match "%-([^-]+)$" or unit
  return tables.merge(STANDARD[unit] or {
    unit,
    unit = measure,
    better = out.direction(measure, "") or "unknown",
  }, declared)
end

---@param name string
---@param metric bench.Metric
---@return string unit as Go spells it
---@return number factor
local function go_unit(name, metric)
  for unit, known in pairs(STANDARD) do
    if known[1] == name and unit ~= "sec/op" and metric.unit == units.base(known.unit) then
      return unit, unit == "ns/op" and 1e9 or unit == "MB/s" and 1e-6 or 1
    end
  end
  local suffix = metric.unit == "s" and "-sec" or metric.unit ~= "" and "-" .. metric.unit or ""
  return ((name:sub(-#suffix) == suffix and name or name .. suffix):gsub("%s", "_")), 1
end

bench.format {
  name = "go",
  log = true,
  detect = function(input)
    local content = not input.json and input.text or ""
    return content:find "%f[%w]Benchmark%S*%s+%d+%s+[%d.eE+-]+%s+%S"
      or content:find "%-%-%- FAIL: Benchmark"
      or content:find '"Output":"Benchmark'
  end,
  read = function(input, out)
    local entries, declared = scan(input)
    name_all(entries, out)
    local config = entries[1] and entries[1].config or {}
    out:conditions { cpu = config.cpu, platform = { config.goos, config.goarch } }
    for _, entry in ipairs(entries) do
      for index = 1, entry.words and #entry.words or 0, 2 do
        local word, unit = entry.words[index], entry.words[index + 1]
        local value = tonumber(word) or (word == "NaN" or word:find "^[+-]?Inf$") and 0 / 0
        if not value or not unit then
          input:fail(entry.line, '"%s" is not a value with a unit', word)
        end
        local reading = reading_of(unit, declared[unit], out)
        out:add(entry.case, reading[1], value, reading)
      end
      if entry.verdict then
        (entry.verdict == "FAIL" and out.fail or out.skip)(out, entry.case)
      end
    end
  end,
  write = function(subject)
    local header, lines, current = {}, {}, nil
    for _, case in ipairs(subject.cases) do
      local package, own = case.name:match "^(%S-)%.(Benchmark.*)$"
      local name = (own or case.name:find "^Benchmark" and case.name or "Benchmark" .. case.name:gsub(
        "^%l",
        string.upper
      )):gsub("%s", "_")
      tables.append(lines, (package or current) and text.trim("pkg: " .. (package or "")))
      current = package
      tables.append(
        lines,
        case.status ~= "ok" and ("--- %s: %s"):format(case.status == "skipped" and "SKIP" or "FAIL", name)
      )
      local runs = {}
      for metric_name, metric in tables.sorted(case.metrics) do
        local unit, factor = go_unit(metric_name, metric)
        header[unit] = (metric.better and " better=" .. metric.better or "") .. (metric.exact and " assume=exact" or "")
        for run, value in ipairs(metric.values) do
          local spelt = factor == 1 and text.spell(value) or ("%.15g"):format(value * factor)
          runs[run] = (runs[run] or (name .. " 1")) .. (" %s %s"):format(spelt, unit)
        end
      end
      tables.extend(lines, runs)
    end
    for unit, about in tables.sorted(header) do
      table.insert(lines, 1, about ~= "" and "Unit " .. unit .. about or "")
    end
    return table.concat(
      tables.filter(lines, function(line)
        return line ~= ""
      end),
      "\n"
    ) .. "\n"
  end,
}
