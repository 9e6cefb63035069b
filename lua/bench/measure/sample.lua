-- The metrics of one run, from wherever they come, and how they join a case's other runs.
local Distribution = require "bench.measure.distribution"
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
---@field distributions? table<string, bench.Distribution> by name
---@field counts? table the raw counters of its process
---@field leaves_out_stops? boolean the workload has said that its clock does
---@field iterations? integer that the harness would choose for a sample

local MAX_BYTES, MAX_METRICS, MAX_NAME = 16 << 20, 20000, 200
local MAX_SAMPLED_BYTES, MAX_DISTRIBUTIONS = 1 << 30, 200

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
---@param name string
---@param kind table with a base unit
---@return bench.Distribution? distribution nil if there are too many
function samples.distribution(sample, name, kind)
  sample.distributions = sample.distributions or {}
  if not sample.distributions[name] and #tables.keys(sample.distributions) < MAX_DISTRIBUTIONS then
    sample.distributions[name] = Distribution.new(tables.merge({ reported = true, source = "samples" }, kind))
  end
  return sample.distributions[name]
end

---@param sample bench.Sample
---@param name string
---@param value number
---@param kind table with the unit as the user spelt it
---@return string? problem
local function add_sample(sample, name, value, kind)
  local unit, convert = units.base(kind.unit or "")
  local distribution = (sample.distributions or {})[name]
    or samples.distribution(sample, name, { unit = unit, better = kind.better })
  if not distribution then
    return ("more than %d metrics have samples"):format(MAX_DISTRIBUTIONS)
  elseif distribution.kind.unit ~= unit then
    return ('%s came in "%s", then in "%s"'):format(name, distribution.kind.unit, unit)
  elseif units.is_finite(convert(value)) then
    distribution:add(convert(value))
  end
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
    elseif word == "sample" and index > 3 then -- in the third place it is a unit
      kind.is_sample = true
    elseif index == 3 and not word:find "^[%d.]+$" then
      kind.unit = word
    else
      return ('"%s" is none of lower, higher, exact and sample'):format(text.shorten(word, 40))
    end
  end
  return (kind.is_sample and add_sample or samples.set)(sample, words[1], value, kind)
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
  local is_file = status.type == "file"
  local content = is_file and status.size <= MAX_BYTES and fs.read(path)
  -- Samples take no memory, so there may be many more of them.
  local is_sampled = is_file
    and not content
    and status.size <= MAX_SAMPLED_BYTES
    and (fs.read(path, 1 << 16) or ""):find " sample%s"
  local file <close> = is_sampled and io.open(path) or nil
  fs.remove(path)
  if not content and not file then
    return ("$BENCH_METRICS must be a file of at most %s, or of %s with samples"):format(
      units.format(MAX_BYTES, "B"),
      units.format(MAX_SAMPLED_BYTES, "B")
    )
  end
  local number = 0
  for line in file and file:lines() or text.without_colour(text.decode(content or "")):gmatch "[^\n]*" do
    number = number + 1
    local problem = line:find "^%s*[^%s#]" and read_line(sample, line)
    if problem then
      return ('line %d of $BENCH_METRICS, "%s": %s. Write NAME VALUE [UNIT] [lower|higher] [exact|sample]'):format(
        number,
        text.shorten(line, 80),
        problem
      )
    end
  end
end

---Takes what a `parse` function or a collector returned: `{ name = 5 }`, or
---`{ name = { value = 5, unit = "ms", better = "lower", exact = true } }`. A list of values is a distribution.
---@param sample bench.Sample
---@param returned any
---@return string? problem
function samples.take(sample, returned)
  if returned ~= nil and type(returned) ~= "table" then
    return ("it must return a table of metrics, not a %s"):format(type(returned))
  end
  for name, given in tables.sorted(returned or {}) do
    local kind = type(given) == "table" and given or { value = given }
    local value = kind.value or kind[1]
    local list = type(value) == "table" and value or not kind.value and math.type(kind[2]) and kind or nil
    value = not list and tonumber(value or "")
    if type(name) ~= "string" or not (value or list and #tables.filter(list, math.type) == #list) then
      return ('the metric "%s" needs a name, and a number or a list of them as its value'):format(tostring(name))
    elseif kind.better and kind.better ~= "lower" and kind.better ~= "higher" then
      return ('the metric "%s": better must be "lower" or "higher"'):format(name)
    elseif type(kind.unit or "") ~= "string" or type(kind.events or 0) ~= "number" then
      return ('the metric "%s": unit must be a string, and events a number'):format(name)
    end
    for _, one in tables.each(list) do
      local problem = add_sample(sample, name, one, kind)
      if problem then
        return problem
      end
    end
    if value then
      samples.set(sample, name, value, kind)
    end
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
---@return bench.Sample sample with the median of each metric, and all of their samples
function samples.median(list)
  local middle = { values = {}, kinds = list[1].kinds }
  for name in pairs(list[1].values) do
    middle.values[name] = stats.median(tables.pluck(tables.pluck(list, "values"), name))
  end
  for _, sample in ipairs(list) do
    for name, distribution in pairs(sample.distributions or {}) do
      (samples.distribution(middle, name, distribution.kind) or Distribution.new {}):absorb(distribution)
    end
  end
  return middle
end

---@param metric bench.Metric
---@param run integer
---@param value number
local function append(metric, run, value)
  local values, runs = metric.values, metric.runs
  local count = #values + 1
  if not runs and count ~= run then
    runs = {}
    for index = 1, count - 1 do
      runs[index] = index
    end
    metric.runs = runs
  end
  values[count] = value
  if runs then
    runs[count] = run
  end
end

---@param measured bench.CaseResult
---@param name string
---@param kind table
---@param run integer
---@param value number
function samples.add_value(measured, name, kind, run, value)
  measured.metrics[name] = measured.metrics[name] or tables.merge(kind, { values = {} })
  append(measured.metrics[name], run, value)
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
  for name, distribution in pairs(sample.distributions or {}) do
    -- One sample decides the largest, so it is no ground for a verdict.
    if distribution.count > 0 then
      samples.add_value(
        measured,
        name .. "_max",
        tables.merge(distribution.kind, { explains = true }),
        run,
        distribution.most
      )
    end
  end
  measured.runs = (measured.runs or 0) + 1
  if added and #tables.keys(metrics) > MAX_METRICS then
    return ("it reports more than %d metrics"):format(MAX_METRICS)
  end
end

return samples
