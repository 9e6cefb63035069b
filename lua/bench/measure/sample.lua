-- The metrics of one run, from wherever they come, and how they join a case's other runs.
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local samples = {}

---@class bench.Sample
---@field values table<string, number>
---@field kinds table<string, table> of the metrics that are not bench's own counters
---@field iterations? integer that the harness would choose for a sample

local MAX_BYTES, MAX_METRICS, MAX_NAME = 16 << 20, 20000, 200

---@param sample bench.Sample
---@param name string
---@param value number
---@param kind table with the unit as the user spelt it
function samples.set(sample, name, value, kind)
  local unit, convert = units.base(kind.unit or "")
  value = convert(value)
  -- A rate of nothing, such as 0 / 0, is absent.
  sample.values[name] = units.is_finite(value) and value or nil
  sample.kinds[name] =
    { unit = unit, better = kind.better, exact = kind.exact or nil, events = kind.events, reported = true }
end

---@param sample bench.Sample
---@param line string
---@return string? problem
local function read_line(sample, line)
  local words, kind = text.words(line), {}
  local value = (words[2] or ""):find "^[+-]?[%d.]+[eE]?[+-]?%d*$" and tonumber(words[2])
  if not value or not units.is_finite(value) then
    return words[2] and ('"%s" is not a number'):format(text.shorten(words[2], 40)) or "there is no value"
  elseif #words[1] > MAX_NAME or words[1]:find "%c" then
    return "the name is too long, or not text"
  end
  for index = 3, #words do
    local word = words[index]
    if (word == "lower" or word == "higher") and not kind.better then
      kind.better = word
    elseif word == "exact" then
      kind.exact = true
    elseif index == 3 and not word:find "^[%d.]+$" then
      kind.unit = word
    else
      return ('"%s" is none of lower, higher and exact'):format(text.shorten(word, 40))
    end
  end
  samples.set(sample, words[1], value, kind)
end

---Reads and removes the file that $BENCH_METRICS names. Of lines with one name, the last counts.
---@param sample bench.Sample
---@param path string
---@return string? problem
function samples.read_file(sample, path)
  local status = fs.stat(path)
  if not status then
    return nil
  end
  local content = status.type == "file" and status.size <= MAX_BYTES and fs.read(path)
  fs.remove(path)
  if not content then
    return "$BENCH_METRICS must be a file of at most " .. units.format(MAX_BYTES, "B")
  end
  local number = 0
  for line in text.without_colour(text.decode(content)):gmatch "[^\n]*" do
    number = number + 1
    local problem = line:find "^%s*[^%s#]" and read_line(sample, line)
    if problem then
      return ('line %d of $BENCH_METRICS, "%s": %s. Write NAME VALUE [UNIT] [lower|higher] [exact]'):format(
        number,
        text.shorten(line, 80),
        problem
      )
    end
  end
end

---Takes what a `parse` function or a collector returned: `{ name = 5 }`, or
---`{ name = { value = 5, unit = "ms", better = "lower", exact = true } }`.
---@param sample bench.Sample
---@param returned any
---@return string? problem
function samples.take(sample, returned)
  if returned ~= nil and type(returned) ~= "table" then
    return ("it must return a table of metrics, not a %s"):format(type(returned))
  end
  for name, given in tables.sorted(returned or {}) do
    local kind = type(given) == "table" and given or { value = given }
    local value = tonumber(kind.value or kind[1] or "")
    if type(name) ~= "string" or not value then
      return ('the metric "%s" needs a name, and a number as its value'):format(tostring(name))
    elseif kind.better and kind.better ~= "lower" and kind.better ~= "higher" then
      return ('the metric "%s": better must be "lower" or "higher"'):format(name)
    elseif type(kind.unit or "") ~= "string" or type(kind.events or 0) ~= "number" then
      return ('the metric "%s": unit must be a string, and events a number'):format(name)
    end
    samples.set(sample, name, value, kind)
  end
end

---A derivation does not apply to a run that lacks a metric that it needs. Its result is exact if
---all that it read is.
---@param sample bench.Sample
---@param derivation bench.Derivation
---@param context bench.Context
---@return string? missing the metric for lack of which nothing was derived
function samples.derive(sample, derivation, context)
  local missing, exact = nil, nil
  local metrics = setmetatable({}, {
    __index = function(_, name)
      missing = missing or sample.values[name] == nil and tostring(name) or nil
      exact = exact ~= false and (sample.kinds[name] or {}).exact == true
      return sample.values[name]
    end,
    __pairs = function()
      exact = false
      return pairs(sample.values)
    end,
  })
  local ok, value, events = errors.try(derivation.value, metrics, context)
  if missing and not (ok and value) then
    return missing
  elseif not ok then
    error(value)
  elseif value and (type(value) ~= "number" or type(events or 0) ~= "number") then
    errors.usage("%s:%d: a derived metric's value must be a number", derivation.where.path, derivation.where.line)
  elseif value then
    samples.set(sample, derivation.name, value, tables.merge({ exact = exact, events = events }, derivation))
  end
end

---@param list bench.Sample[] of one command
---@return bench.Sample sample with the median of each metric
function samples.median(list)
  local middle = { values = {}, kinds = list[1].kinds }
  for name in pairs(list[1].values) do
    middle.values[name] = stats.median(tables.pluck(tables.pluck(list, "values"), name))
  end
  return middle
end

---@param metric bench.Metric
---@param run integer
---@param value number
local function append(metric, run, value)
  local values = metric.values
  if not metric.runs and #values + 1 ~= run then
    metric.runs = {}
    for index = 1, #values do
      metric.runs[index] = index
    end
  end
  values[#values + 1] = value
  if metric.runs then
    metric.runs[#values] = run
  end
end

---@param measured bench.CaseResult
---@param sample bench.Sample
---@param run integer
---@return string? problem
function samples.add_run(measured, sample, run)
  local metrics, kinds, added = measured.metrics, sample.kinds, false
  for name, value in pairs(sample.values) do
    local metric, kind = metrics[name], kinds[name]
    if not metric then
      metric = tables.merge(kind or counters.kind(name), { values = {} })
      metrics[name], added = metric, true
    elseif kind and kind.unit ~= metric.unit then
      return ('the metric %s came in "%s", then in "%s"'):format(name, metric.unit, kind.unit)
    end
    append(metric, run, value)
  end
  measured.runs = (measured.runs or 0) + 1
  if added and #tables.keys(metrics) > MAX_METRICS then
    return ("it reports more than %d metrics"):format(MAX_METRICS)
  end
end

return samples
