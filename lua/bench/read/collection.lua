-- What a format fills as it reads: cases with their metrics, in one result or several.
local dates = require "bench.util.dates"
local json = require "bench.json"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.Collection
---@field results table[] unfinished: they may lack an id, a date or a project
---@field extras table<string, table[]> what bench's own JSON holds besides results
---@field warnings string[]
---@field private warned table<string, boolean>
---@field private input bench.Input
---@field sink? fun(finished: bench.Collection)
---@field private units table<string, table> what units.base said of each spelling
---@field private current? table
---@field private cases table<table, table<string, bench.CaseResult>> by result
local Collection = {}
Collection.__index = Collection

---@param input bench.Input
---@return bench.Collection
function Collection.new(input)
  local fields = { input = input, results = {}, extras = {}, warnings = {}, warned = {}, cases = {}, units = {} }
  return setmetatable(fields, Collection)
end

---@param seconds any
---@return string?
local function date_of(seconds)
  return units.is_finite(seconds) and seconds >= 0 and seconds < 253402300800 and dates.format(math.floor(seconds))
    or nil
end

---Starts a result, for a file that names a commit or holds several.
---@param about? { commit?: string, date?: integer, subject?: string, author?: string, project?: string, variant?: string, environment?: string, cpu?: string, system?: string, toolchain?: string }
---@return table result
function Collection:result(about)
  ---@type table<string, any>
  local fields = { cases = {} }
  for name in ("commit project variant environment"):gmatch "%S+" do
    local value = about and about[name]
    fields[name] = type(value) == "string" and value ~= "" and value or nil
  end
  fields.date = about and date_of(about.date)
  if about and fields.commit and fields.date and type(about.subject) == "string" then
    local subject = about.subject:match "^[^\n]*"
    fields.commit_info = {
      sha = fields.commit,
      date = fields.date,
      author = tostring(about.author or ""),
      subject = subject,
      message = about.subject,
      parents = {},
    }
  end
  self.results[#self.results + 1], self.cases[fields], self.current = fields, {}, fields
  self:conditions(about or {})
  return fields
end

---Says where and when the current result was measured. This is no part of its id.
---@param about { cpu?: any, cores?: any, system?: any, toolchain?: any, date?: integer }
function Collection:conditions(about)
  local known, current = {}, self.current or self:result()
  for name in ("cpu system toolchain"):gmatch "%S+" do
    known[name] = type(about[name]) == "string" and about[name] ~= "" and about[name] or nil
  end
  local cores = math.type(about.cores) == "integer" and about.cores > 0 and about.cores < 1 << 20 and about.cores or nil
  local machine = { cpu = known.cpu, cores = cores, distribution = known.system }
  local conditions = {
    machine = next(machine) and machine,
    toolchain = known.toolchain and { version = known.toolchain },
    date = not current.date and date_of(about.date) or nil,
  }
  current.conditions = next(conditions) and conditions
end

---Says that the results so far are finished. An import of a large file stores them, and forgets them.
function Collection:flush()
  if self.sink and (self.results[1] or next(self.extras)) then
    self.sink(self)
    self.results, self.extras, self.cases, self.current = {}, {}, {}, nil
  end
end

---The case of that name, made if need be. "" names it after its file.
---@param name string
---@return bench.CaseResult
function Collection:case(name)
  if type(name) ~= "string" then
    self.input:fail(nil, "a benchmark has no name")
  end
  local current = self.current or self:result()
  local by_name = self.cases[current]
  if not by_name[name] then
    by_name[name] = result.new_case(name)
    current.cases[#current.cases + 1] = by_name[name]
  end
  return by_name[name]
end

---A name that no case has yet, for benchmarks that a file does not tell apart.
---@param name string
---@return string
function Collection:unique(name)
  local by_name, candidate, count = self.cases[self.current or self] or {}, name, 1
  while by_name[candidate] do
    count = count + 1
    candidate = ("%s (%d)"):format(name, count)
  end
  if count == 2 then
    self:warn('several benchmarks are called "%s", so only their order tells them apart', name)
  end
  return candidate
end

---@param name string
---@param params? table<string, any>
---@return string name with its parameters, as bench spells a case
function Collection.with_params(name, params)
  local parts = {}
  for key, value in tables.sorted(params or {}) do
    parts[#parts + 1] = key .. "=" .. text.spell(value)
  end
  return #parts > 0 and ("%s[%s]"):format(name, table.concat(parts, ",")) or name
end

---@param unit string a base unit
---@return boolean
local function is_rate(unit)
  unit = unit:lower()
  for pattern in ("[^s]/s$ %as/s$ per.sec %f[%a]i?ops$ %f[%a][fqrt]ps%f[%A] hz$ flops$"):gmatch "%S+" do
    if unit:find(pattern) then
      return true
    end
  end
  return false
end

---@class bench.Reading
---@field unit? string as the file spells it
---@field better? "lower"|"higher"|false by default higher for a rate, and else lower; false for neither
---@field summary? number the tool's own figure for the values
---@field error? number the standard error of a lone value
---@field exact? boolean
---@field explains? boolean
---@field events? number

local NO_READING, FIGURES = {}, { "summary", "error" }

---Adds one value or a list. NaN and infinity, which tools write for "none", are left out.
---@param case_name string
---@param name string the metric's
---@param values any a number or a list; the reader need not check them
---@param reading? bench.Reading
function Collection:add(case_name, name, values, reading)
  reading, name = reading or NO_READING, name == "" and "value" or name
  local case, spelt = self:case(case_name), reading.unit or ""
  if type(name) ~= "string" or type(spelt) ~= "string" then
    self.input:fail(case_name, "a metric's name and unit must be text")
  end
  self.units[spelt] = self.units[spelt] or { units.base(text.clean_cell(spelt)) }
  local unit, convert = self.units[spelt][1], self.units[spelt][2]
  local metric = case.metrics[name] or { unit = unit, values = {}, reported = true }
  if metric.unit ~= unit then
    self.input:fail(case_name, '%s is given both in "%s" and in "%s"', name, metric.unit, unit)
  end
  local list, had_values, is_list = metric.values, metric.values[1] ~= nil, type(values) == "table"
  for index = 1, is_list and #values or 1 do
    local value = values
    if is_list then
      value = values[index]
    end
    if type(value) ~= "number" then
      local shown = (value == json.null or not value and not is_list) and "missing"
        or type(value) == "string" and '"' .. text.shorten(value, 40) .. '"'
        or "a " .. type(value)
      self.input:fail(case_name ~= "" and case_name or nil, "the value of %s is %s, not a number", name, shown)
    end
    value = convert(value)
    list[#list + 1] = value - value == 0 and value or nil
  end
  metric.better = reading.better == nil and (is_rate(unit) and "higher" or "lower") or reading.better or nil
  if had_values or reading.exact or reading.explains or reading.events or reading.summary or reading.error then
    metric.exact, metric.explains, metric.events = reading.exact or nil, reading.explains or nil, reading.events
    for _, field in ipairs(FIGURES) do
      local value = not had_values and units.is_finite(reading[field]) and convert(reading[field])
      metric[field] = units.is_finite(value) and value or nil
    end
  end
  case.metrics[name] = list[1] and metric or nil
  if not list[1] and (not is_list or values[1]) then
    self:warn("%s has no finite value, and is left out", text.trim(case_name .. " " .. name))
  end
end

---A benchmark that failed is failed, whatever numbers came with it.
---@param name string
---@param message? any
function Collection:fail(name, message)
  local case = self:case(name)
  case.status, case.failure = "failed", { message = type(message) == "string" and message or "it failed" }
end

---@param name string
---@param reason? any
function Collection:skip(name, reason)
  local case = self:case(name)
  case.status, case.reason = "skipped", type(reason) == "string" and reason or nil
end

---@param format string
---@param ... any
function Collection:warn(format, ...)
  local warning = self.input.path .. ": " .. format:format(...)
  tables.append(self.warnings, not self.warned[warning] and warning)
  self.warned[warning] = true
end

---For formats that give only a unit and a name to go by.
---@param unit string
---@param name string
---@return "lower"|"higher"|nil
function Collection.direction(unit, name)
  local base, words = units.base(text.clean_cell(unit)):lower(), (name .. " " .. unit):lower()
  if words:find "bigger is better" or words:find "higher is better" then
    return "higher"
  elseif
    words:find "smaller is better"
    or words:find "lower is better"
    or base == "s"
    or base == "b"
    or base:find "/op$"
  then
    return "lower"
  elseif is_rate(base) then
    return "higher"
  end
  for word in ("/s$ per.sec throughput bandwidth hit.rat %f[%a]i?ops%f[%A] %f[%a][fqrt]ps%f[%A] hz$ score"):gmatch "%S+" do
    if base:find(word) or words:find(word) then
      return "higher"
    end
  end
  for word in ("time latency duration memory size bytes alloc instructions cycles"):gmatch "%S+" do
    if words:find(word) then
      return "lower"
    end
  end
end

return Collection
