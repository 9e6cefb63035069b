-- asv's results: a file for each commit and environment, in the old layout or the current one.
local bench = require "bench"

local fs, json, tables, text = bench.fs, bench.json, bench.tables, bench.text

local neighbours = {}

---@param path string
---@return table content of a file that asv keeps beside its results
local function neighbour(path)
  neighbours[path] = neighbours[path] or json.decode(text.decode(fs.read(path) or "")) or {}
  return neighbours[path]
end

---The parameters of each result in a list, which runs through them with the last one fastest.
---@param lists string[][]
---@param names string[]
---@param index integer from 0
---@return table<string, string>
local function params_at(lists, names, index)
  local params = {}
  for position = #lists, 1, -1 do
    local values = lists[position]
    -- The values are Python's spellings, and an object's holds its address.
    local value = tostring(values[index % #values + 1]):gsub("^u?'(.*)'$", "%1"):gsub(" at 0x%x+>", ">")
    params[names[position] or ("param" .. position)], index = value, index // #values
  end
  return params
end

---@param name string
---@param about table its entry in benchmarks.json
---@param out bench.Collection
---@return string metric
---@return bench.Reading reading
local function kind_of(name, about, out)
  local prefix = name:match("([^.]*)$"):lower()
  if about.unit == "seconds" or not about.unit and prefix:find "^time" then
    return "wall_time", { unit = "s" }
  elseif prefix:find "^peakmem" or prefix:find "^mem" then
    return prefix:find "^peak" and "peak_memory" or "size", { unit = "B" }
  end
  local unit = about.unit ~= "unit" and about.unit or nil
  return "value", { unit = unit, better = out.direction(unit or "", prefix) or out:unless_imported "lower" }
end

---@param out bench.Collection
---@param name string
---@param entry table with `result`, and perhaps `params`, `samples` and `version`
---@param about table
local function add_benchmark(out, name, entry, about)
  local metric, reading = kind_of(name, about, out)
  local lists, count = entry.params ~= json.null and entry.params or {}, 1
  for _, values in ipairs(lists) do
    count = math.min(count * #values, 100000)
  end
  for index = 1, count do
    local params = params_at(lists, about.param_names or {}, index - 1)
    local case = out:unique(out.with_params(name, params))
    local value = type(entry.result) == "table" and entry.result[index] or entry.result
    local samples = type(entry.samples) == "table" and entry.samples[index]
    if value == nil or value == json.null then
      out:fail(case, about.failed or "asv has no result for it")
    elseif value ~= value then
      out:skip(case, "asv skipped it")
    else
      out:add(case, metric, type(samples) == "table" and samples or value, reading)
    end
    out:case(case).iterations = math.type(about.iterations) == "integer" and about.iterations or nil
    out:case(case).params = next(params) and params or nil
    out:case(case).fingerprint = type(entry.version) == "string" and entry.version or nil
  end
end

bench.format {
  name = "asv",
  json = true,
  detect = function(input)
    return input:get "commit_hash" and input:get "results"
  end,
  companion = function(input)
    local name = fs.name(input.path)
    return input:get "version" and (name == "benchmarks.json" or name == "machine.json")
  end,
  read = function(input, out)
    local file, folder = json.decode(input.text) or input.json, fs.parent(fs.absolute(input.path))
    local machine, expected = input:get("params", "machine"), neighbour(folder .. "/machine.json").machine
    if input.name ~= "" and expected and machine ~= expected then
      out:warn("left out, as asv would: it is from the machine %s, not %s", tostring(machine), expected)
      return
    end
    local variant = input:get "env_name" or fs.name(input.path):gsub("%.[Gg][Zz]$", ""):match "^%x+%-(.*)%.json$"
    out:result {
      commit = file.commit_hash,
      date = input:get "date" and file.date / 1000,
      environment = machine,
      variant = variant,
      cpu = input:get("params", "cpu"),
      system = input:get("params", "os"),
      toolchain = input:get("params", "python"),
    }
    -- bench's own runner of asv's benchmarks describes them in the same file.
    local benchmarks = input:get "benchmarks" or neighbour(fs.parent(folder) .. "/benchmarks.json")
    input.place = "results"
    for name, given in tables.sorted(file.results) do
      local entry = { result = given }
      input.place = name
      if file.result_columns and type(given) == "table" then
        for index, column in ipairs(file.result_columns) do
          entry[column] = given[index]
        end
      elseif type(given) == "table" and given.result then
        entry = given
      end
      entry.version = entry.version or input:get("benchmark_version", name)
      add_benchmark(out, name, entry, type(benchmarks[name]) == "table" and benchmarks[name] or {})
    end
  end,
}
