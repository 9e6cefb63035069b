-- Checks decoded JSON against the annotations in shape.lua. It may come from anywhere.
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local old_rows = require "bench.core.old_rows"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local validate = {}

---@alias bench.ShapeField { name: string, type: string, optional: boolean }

---@type table<string, bench.ShapeField[]>
validate.classes = {}
---@type table<string, string>
validate.aliases = {}

local source, fields = errors.must(fs.read(system.prefix .. "/share/bench/lua/bench/core/shape.lua")), {}
for tag, rest in source:gmatch "%-%-%-@(%l+) ([^\n]*)" do
  if tag == "alias" then
    validate.aliases[rest:match "^%S+"] = rest:match " (.*)$"
  elseif tag == "class" then
    fields = tables.extend({}, validate.classes[rest:match ": (%S+)"])
    validate.classes[rest:match "^[%w.]+"] = fields
  elseif rest:find "^%a" then
    local name, mark, after = rest:match "^([%w_]+)(%??) (.*)$"
    local place = #fields + 1
    for index, inherited in ipairs(fields) do
      place = inherited.name == name and index or place
    end
    fields[place] = { name = name, optional = mark == "?", type = after:match "^table%b<>" or after:match "^%S+" }
  end
end
for _, class in pairs(validate.classes) do
  table.sort(class, function(a, b)
    return a.name < b.name
  end)
end

-- What the annotations cannot say: for each type, its test and what the test asks for.
---@type table<string, { [1]: string, [2]: fun(value: any): any }>
local TESTS = {
  number = { "a number", units.is_finite },
  integer = {
    "a whole number, not negative",
    function(value)
      return math.type(value) == "integer" and value >= 0 and value < 1 << 31
    end,
  },
  ["bench.Count"] = {
    "at least 1",
    function(value)
      return value >= 1
    end,
  },
  ["bench.Share"] = {
    "between 0 and 1",
    function(value)
      return value > 0 and value < 1
    end,
  },
  ["bench.Date"] = { "a date", dates.parse },
  ["bench.Values"] = { "a list that is not empty", next },
  ["bench.Interval"] = {
    "a list of 2 numbers",
    function(value)
      return #value == 2
    end,
  },
  ["bench.PairedChange"] = {
    "a list of 1 or 3 numbers",
    function(value)
      return #value == 1 or #value == 3
    end,
  },
  ["bench.Trace"] = {
    'an object with "time"',
    function(value)
      return value.time
    end,
  },
  ["bench.Finding"] = {
    "an object with rows, and two ends in its range and its moments",
    function(value)
      return value.rows[1] and #value.range == 2 and #value.moments == 2
    end,
  },
  ["bench.Metric"] = {
    "an object whose runs match its values",
    function(value)
      return not value.runs or #value.runs == #value.values
    end,
  },
}

-- What a file may leave out, although every result or row has it.
local DEFAULTS = {
  ["bench.Result"] = { mode = "alone", in_history = true },
  ["bench.Row"] = { unit = "", interesting = false, basis = "measured", status = "settled", notes = {} },
}

local mistake_in

---Drops the nulls of the class's own fields. Other fields pass as they are.
---@param value table
---@param class string
---@return string? path
---@return string? problem
local function mistake_in_fields(value, class)
  local defaults, is_old_row = DEFAULTS[class] or {}, class == "bench.Row" and not value.status
  for _, field in ipairs(validate.classes[class]) do
    local name = field.name
    if value[name] == nil or value[name] == json.null then
      value[name] = defaults[name]
    end
    if value[name] ~= nil then
      local path, problem = mistake_in(value[name], field.type)
      if path then
        return "." .. name .. path, problem
      end
    elseif not field.optional then
      return "." .. name, "it is missing"
    end
  end
  if is_old_row then
    old_rows.decide(value)
  end
end

---@param value any
---@param kind string a list's type or a map's
---@return string? path
---@return string? problem
local function mistake_in_items(value, kind)
  local list_of, map_of = kind:match "^(.*)%[%]$", kind:match "^table<string, (.*)>$"
  if type(value) ~= "table" or list_of and not tables.is_list(value) or map_of and value[1] ~= nil then
    return "", "it must be a " .. (list_of and "list" or "JSON object")
  end
  for key, item in pairs(value) do
    if not (list_of == "number" and units.is_finite(item)) then -- most of a file is such numbers
      local path, problem = mistake_in(item, list_of or map_of)
      if path then
        return (list_of and ("[%d]"):format(key - 1) or "." .. key) .. path, problem
      end
    end
  end
end

---@param value any
---@param kind string
---@return string? path from the value to the mistake
---@return string? problem
function mistake_in(value, kind)
  local path, problem
  if kind == "string" or kind == "boolean" or kind == "table" or validate.classes[kind] then
    local wanted = validate.classes[kind] and "table" or kind
    if type(value) ~= wanted then
      return "", "it must be a " .. (wanted == "table" and "JSON object" or wanted)
    elseif validate.classes[kind] then
      path, problem = mistake_in_fields(value, kind)
    end
  elseif validate.aliases[kind] then
    path, problem = mistake_in(value, validate.aliases[kind])
  elseif kind:find '^"' then
    if type(value) ~= "string" or not value:find "^%l+$" or not kind:find('"' .. value .. '"', 1, true) then
      return "", "it must be one of " .. kind:gsub('"', ""):gsub("|", ", ")
    end
  elseif not TESTS[kind] then
    path, problem = mistake_in_items(value, kind)
  end
  if not path and TESTS[kind] and not TESTS[kind][2](value) then
    return "", "it must be " .. TESTS[kind][1]
  end
  return path, problem
end

---Fills in what a file may leave out.
---@param document table
---@return string? path to the first mistake, such as "results[0].date"
---@return string? problem
function validate.document(document)
  local path, problem = mistake_in(document, "bench.Document")
  return path and path:sub(2), problem
end

---@param case any
---@return string? path within it, such as ".metrics"
---@return string? problem
function validate.case(case)
  return mistake_in(case, "bench.CaseResult")
end

return validate
