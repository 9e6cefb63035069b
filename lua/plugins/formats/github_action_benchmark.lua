-- github-action-benchmark: its custom JSON, and the history that it keeps in data.js.
local bench = require "bench"

local dates, json, tables, text, units = bench.dates, bench.json, bench.tables, bench.text, bench.units

local BY_TOOL =
  { customBiggerIsBetter = "higher", benchmarkjs = "higher", pytest = "higher", customSmallerIsBetter = "lower" }
local SCRIPT = "^%s*window%.BENCHMARK_DATA%s*=%s*()"
local AGGREGATES = text.words "mean median stddev cv BigO RMS"

---@class bench.ActionSuite
---@field name? string
---@field prefix string what its benchmarks' names begin with

---@param entry table
---@return string
local function unit_of(entry)
  return (
    text.trim(entry.unit or ""):match("^[^\t]*"):gsub("^(%a+)[Bb]ytes$", function(size)
      return ({ kilo = "kB", mega = "MB", giga = "GB" })[size:lower()]
    end)
  )
end

---A workflow has one tool for all its entries, so a time or a rate is believed over that.
---@param out bench.Collection
---@param name string
---@param unit string
---@param tool? string
---@return string better
local function direction_of(out, name, unit, tool)
  local base = units.base(unit)
  local by_unit = (base == "s" or base:find "/") and out.direction(unit, name)
  return by_unit or BY_TOOL[tool] or out.direction(unit, name) or tool and "lower" or out:unless_imported "lower"
end

---The action takes Google Benchmark's aggregates for benchmarks. Of those, only the median is kept, and only
---if the repetitions themselves are not there.
---@param entries table[]
---@return table[] measurements
local function without_aggregates(entries)
  local by_name = tables.index(entries, "name")
  return tables.map(entries, function(entry)
    local name, suffix = entry.name:match "^(.*)_(%a+)$"
    local is_aggregate = tables.contains(AGGREGATES, suffix) and (by_name[name .. "_stddev"] or by_name[name .. "_RMS"])
    if not is_aggregate then
      return entry
    elseif not by_name[name] and suffix == (by_name[name .. "_median"] and "median" or "mean") then
      local count = tonumber(tostring(entry.extra):match "iterations: (%d+)" or "") or 1
      return tables.merge(entry, { error = (tonumber(by_name[name .. "_stddev"].value) or 0) / math.sqrt(count) })
    end
  end)
end

---@param input bench.Input
---@param out bench.Collection
---@param entries table[]
---@param suite bench.ActionSuite
---@param tool? string
local function add_entries(input, out, entries, suite, tool)
  for index, entry in ipairs(entries) do
    entry.name = type(entry.name) == "string" and entry.name:find "%S" and text.trim(entry.name)
      or input:fail(input.place, "entry number %d has no name", index)
  end
  for _, entry in ipairs(without_aggregates(entries)) do
    local unit, name = unit_of(entry), suite.prefix .. entry.name
    local in_unit = (" [%s]"):format((units.base(unit)))
    local case = out:identify((suite.name and suite.name .. "/" or "") .. entry.name .. in_unit, name, name .. in_unit)
    -- The action takes a number in quotes too.
    local value = type(entry.value) == "string" and not entry.value:find "[xX]" and tonumber(entry.value) or entry.value
    local better = direction_of(out, entry.name, unit, tool)
    out:add(case, "value", value, { unit = unit, better = better, error = entry.error ~= 0 and entry.error or nil })
  end
end

---Its benchmarks keep their plain names when other suites join it.
---@param suites table<string, table[]> runs by name
---@return string? name of the suite that the history began with, unless several did
local function first_of(suites)
  local firsts = tables.map(tables.keys(suites), function(name)
    return suites[name][1] and { name = name, date = suites[name][1].date or 0, commit = suites[name][1].commit.id }
  end)
  table.sort(firsts, function(a, b)
    return a.date < b.date
  end)
  local together = tables.filter(firsts, function(first)
    return first.commit == firsts[1].commit
  end)
  return #together == 1 and together[1].name or nil
end

bench.format {
  name = "github-action-benchmark",
  detect = function(input)
    return input.text:find(SCRIPT)
      or input:get(1, "name") and (input:get(1, "value") or input:get(1, "unit"))
      or input:get(1, "value") and input:get(1, "unit")
      or input:get "lastUpdate" and input:get "entries"
  end,
  read = function(input, out)
    local start, data, problem = input.text:match(SCRIPT), input.json, nil
    if start then
      data, problem =
        json.decode((input.text:sub(1, start - 1):gsub("[^\n]", " ") .. input.text:sub(start):gsub(";%s*$", "")))
    end
    if not data then
      input:fail(nil, "not valid JSON: %s", problem or input.json_problem or "expected a list")
    elseif not data.entries then
      add_entries(input, out, data, { prefix = "" })
    end
    local first = first_of(data.entries or {})
    for name, runs in tables.sorted(data.entries or {}) do
      local suite = { name = name, prefix = name == first and "" or name .. "/" }
      input.place = name
      for index, run in ipairs(runs) do
        input.place = ("%s[%d]"):format(name, index - 1)
        local commit = run.commit
        local date = dates.parse(tostring(commit.timestamp)) or run.date / 1000
        out:result {
          commit = commit.id,
          date = date,
          subject = commit.message,
          author = commit.author and commit.author.name,
        }
        add_entries(input, out, run.benches, suite, run.tool)
      end
    end
  end,
}
