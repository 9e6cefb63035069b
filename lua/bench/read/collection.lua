-- What a format fills as it reads: cases with their metrics, in one result or several.
local dates = require "bench.util.dates"
local direction = require "bench.read.direction"
local json = require "bench.json"
local reasons = require "bench.core.reasons"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.Warning
---@field kind string the same for those that one line can stand for
---@field text string

---@class bench.Collection
---@field results table[] unfinished: they may lack an id, a date or a project
---@field extras table<string, table[]> what bench's own JSON holds besides results
---@field warnings bench.Warning[]
---@field stands_alone? boolean the file is a run of its own, and no part of one with its neighbours
---@field private names table<string, string> of cases, by their full names
---@field private owners table<string, string> the other way round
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
  fields.names, fields.owners = {}, {}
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
---@param about { cpu?: any, cores?: any, system?: any, toolchain?: any, date?: integer, platform?: any[] }
function Collection:conditions(about)
  local known, current = {}, self.current or self:result()
  for name in ("cpu system toolchain"):gmatch "%S+" do
    known[name] = type(about[name]) == "string" and about[name] ~= "" and about[name] or nil
  end
  local cores = math.type(about.cores) == "integer" and about.cores > 0 and about.cores < 1 << 20 and about.cores or nil
  local machine = { cpu = known.cpu, cores = cores, distribution = known.system }
  local platform = {}
  for _, part in tables.sorted(about.platform or {}) do
    tables.append(platform, type(part) == "string" and part ~= "" and part:gsub("%s+", "-"))
  end
  local conditions = {
    platform = platform[1] and table.concat(platform, "-"),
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
  local current = self.current or self:result()
  local by_name = self.cases[current]
  if not by_name[name] then
    name = name == "" and name or self:checked(name)
    if not by_name[name] then
      by_name[name] = result.new_case(name)
      by_name[name].full_name = self.owners[name]
      current.cases[#current.cases + 1] = by_name[name]
    end
  end
  return by_name[name]
end

---@param name any that the file gives a benchmark
---@return string name without the spaces around it
function Collection:checked(name)
  local trimmed = type(name) == "string" and text.trim(name) or ""
  if trimmed == "" then
    local cases = self.current and self.current.cases or {}
    local which = cases[1] and ('the benchmark after "%s"'):format(text.shorten(cases[#cases].name, 100))
    self.input:fail(self.input.place, "%s has no name", which or "the first benchmark")
  end
  return trimmed
end

---For a benchmark whose own name may not tell it from others. Its series follows the full name, whatever other files hold.
---@param full_name string with all that the file says of it
---@param ... string shorter names, the best first
---@return string name of its case; repeats get the same
function Collection:identify(full_name, ...)
  if not self.names[full_name] then
    local free = tables.filter(tables.map({ ... }, text.trim), function(name)
      return not self.owners[name]
    end)
    self.names[full_name] = free[1] or full_name
    self.owners[self.names[full_name]] = full_name
  end
  return self.names[full_name]
end

---A name that no case has yet, for benchmarks that a file does not tell apart.
---@param name string
---@return string
function Collection:unique(name)
  name = name == "" and name or self:checked(name)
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

---@class bench.Reading
---@field unit? string as the file spells it
---@field better? "lower"|"higher"|"unknown"|false by default higher for a rate, and else lower; false for neither
---@field resolution? number one step of the last digit that was printed, in the base unit
---@field summary? number the tool's own figure for the values
---@field error? number the standard error of a lone value
---@field exact? boolean
---@field explains? boolean
---@field events? number

local NO_READING, FIGURES = {}, { "summary", "error" }
local NANOSECOND, CYCLE = 1e-9, 0.25e-9
local NEGLIGIBLE = 0.005 -- of a value

---@param value number
---@param unit string
---@param printed? number the step of its last digit
---@return number? resolution below which a change in it means nothing, if that is large enough to matter
local function resolution_of(value, unit, printed)
  local step, size = printed or 0, math.abs(value)
  if unit == "s" and size < NANOSECOND then
    step = math.max(step, CYCLE) -- it is what is left when a harness has taken its overhead off
  elseif unit == "s" and size < NANOSECOND / NEGLIGIBLE and not printed then
    step = math.abs((size / NANOSECOND + 0.5) % 1 - 0.5) < 1e-9 and NANOSECOND or 0
  end
  return step > size * NEGLIGIBLE and step or nil
end

---@param spelt string such as "0.0021 secs"
---@return number? step of its last digit, in the base unit
function Collection.resolution(spelt)
  local decimals, unit = spelt:match "^%s*[%d,]+%.?(%d*)%s*([^%d]*)$"
  return decimals and (units.parse(("1e-%d %s"):format(#decimals, unit)))
end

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
  if reading.better == "unknown" then
    metric.undirected = true
    local glob = (self.input.name ~= "" and "*" or "") .. case.name -- in a tree, its file's path may go in front
    local message = "%s does not say which way is better, so a change in it is no regression. To settle that, put %s"
    self:warn(message, text.trim(case.name .. " " .. name), reasons.rule_for(glob, name))
  elseif reading.better == nil then
    metric.better = direction.is_rate(unit) and "higher" or "lower"
  else
    metric.better = (reading.better or nil) --[[@as bench.Direction?]]
  end
  if list[1] and (reading.resolution or unit == "s" and list[#list] < NANOSECOND / NEGLIGIBLE or metric.resolution) then
    local step = not (had_values and not metric.resolution) and resolution_of(list[#list], unit, reading.resolution)
    metric.resolution = step or nil
  end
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
  tables.append(self.warnings, not self.warned[warning] and { kind = format, text = warning })
  self.warned[warning] = true
end

---For a line that looks like a result, but cannot be read as one.
---@param number integer
---@param line string
function Collection:leave_out(number, line)
  self:warn(
    'line %d is left out, since it is not as its tool writes it: "%s"',
    number,
    text.shorten(text.trim(line), 80)
  )
end

Collection.direction = direction.of

---A workload's own author can be held to the format's convention. Whoever imports a file may not know it.
---@param usual bench.Direction
---@return bench.Direction|"unknown" better for a metric that does not say
function Collection:unless_imported(usual)
  return self.input.options.of_workload and usual or "unknown"
end

return Collection
