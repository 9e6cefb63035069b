-- Checks a declaration against its fields, and says where the mistake is.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local check = {}

---@class bench.Where
---@field path string
---@field line integer

---Returns the value to keep; or nil, what was expected, and perhaps a hint.
---@alias bench.Type fun(value: any, where: bench.Where, name: string): any, string?, string?

---Lua knows only the line on which a call starts, so the field's own line is looked up.
---@param where bench.Where
---@param field? any
---@return string position as "file:line"
function check.position(where, field)
  local lines = type(field) == "string" and text.split(text.decode(fs.read(where.path) or ""), "\n") or {}
  for number = where.line, #lines do
    local code = lines[number]:gsub("^%s*%-%-.*", "")
    if number > where.line and code:find "^%s*bench%.%w+%s*[({]" then
      break
    elseif code:find("%f[%w_]" .. text.escape_pattern(field) .. "%s*[=:]") then
      return where.path .. ":" .. number
    end
  end
  return where.path .. ":" .. where.line
end

---@param where bench.Where
---@param field any
---@param format string
---@param ... any
---@return any never
function check.fail(where, field, format, ...)
  return errors.usage("%s: %s", check.position(where, field), format:format(...))
end

---@param value any
---@return string
function check.shown(value)
  if type(value) == "string" then
    return '"' .. text.shorten(value, 60) .. '"'
  end
  return (type(value) == "table" or type(value) == "function") and "a " .. type(value) or tostring(value)
end

---@param what string
---@return string
local function with_article(what)
  return (what:find "^[aeiou]" and "an " or "a ") .. what
end

---@param what string such as "workload"
---@param given any
---@param fields table<string, bench.Type>
---@param where bench.Where
---@param required? string[]
---@return table checked a copy, with amounts in base units
function check.fields(what, given, fields, where, required)
  what = with_article(what)
  if type(given) ~= "table" then
    check.fail(where, nil, "%s takes a table of fields, not %s", what, check.shown(given))
  end
  local checked = {}
  for name, value in tables.sorted(given) do
    if type(name) ~= "string" then
      check.fail(where, nil, "%s in %s needs a field's name before it", check.shown(value), what)
    elseif not fields[name] then
      check.fail(where, name, '%s has no field "%s"%s', what, name, text.suggest(name, tables.keys(fields)))
    end
    local kept, expected, hint = fields[name](value, where, name)
    if kept == nil then
      check.fail(where, name, '"%s" must be %s, not %s%s', name, expected, check.shown(value), hint or "")
    end
    checked[name] = kept
  end
  for _, name in ipairs(required or {}) do
    if checked[name] == nil then
      check.fail(where, nil, '%s needs the field "%s"', what, name)
    end
  end
  return checked
end

---@param expected string
---@param accepts fun(value: any): any
---@return bench.Type
function check.type(expected, accepts)
  return function(value)
    if accepts(value) then
      return value
    end
    return nil, expected
  end
end

---@param value any
---@return boolean
function check.is_text(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end

---@param value any
---@return boolean
function check.is_scalar(value)
  return check.is_text(value) or units.is_finite(value) or type(value) == "boolean"
end

check.text = check.type("a string", check.is_text)

check.name = check.type("a string of one line, not empty", function(value)
  return type(value) == "string" and value:find "%S" and not value:find "[%z\1-\31]" and utf8.len(value)
end)

check.boolean = check.type("true or false", function(value)
  return type(value) == "boolean"
end)

check.callback = check.type("a function", function(value)
  return type(value) == "function"
end)

---@param least integer
---@param most? integer
---@return bench.Type
function check.whole(least, most)
  local expected = most and ("a whole number from %d to %d"):format(least, most)
    or ("a whole number from %d up"):format(least)
  return function(value)
    local number = type(value) == "number" and math.tointeger(value)
    return number and number >= least and number <= (most or number) and number or nil, expected
  end
end

---@param unit string
---@param expected string
---@return bench.Type
local function amount(unit, expected)
  return function(value)
    local number, given_unit = units.parse(value)
    return number and number > 0 and (given_unit or unit) == unit and number or nil, expected
  end
end

check.seconds = amount("s", 'a time above zero, such as 60 or "5min"')
check.bytes = amount("B", 'a size above zero, such as "10GiB"')

---@param ... string
---@return bench.Type
function check.one_of(...)
  local choices = { ... }
  return function(value)
    local expected = '"' .. table.concat(choices, '" or "') .. '"'
    return tables.contains(choices, value) and value or nil, expected, text.suggest(tostring(value), choices)
  end
end

---@param ... bench.Type
---@return bench.Type
function check.either(...)
  local choices = { ... }
  return function(value, where, name)
    local expectations = {}
    for index, choice in ipairs(choices) do
      local kept, expected = choice(value, where, name)
      if kept ~= nil then
        return kept
      end
      expectations[index] = expected
    end
    return nil, table.concat(expectations, ", or ")
  end
end

---One item stands for a list of one.
---@param item bench.Type
---@return bench.Type
function check.list(item)
  return function(value, where, name)
    local items, kept = tables.is_list(value) and value or { value }, {}
    for index, member in ipairs(items) do
      local checked, expected, hint = item(member, where, name)
      if checked == nil then
        check.fail(
          where,
          name,
          'each item of "%s" must be %s, not %s%s',
          name,
          expected,
          check.shown(member),
          hint or ""
        )
      end
      kept[index] = checked
    end
    return kept
  end
end

---@param item bench.Type
---@return bench.Type
function check.map(item)
  return function(value, where, name)
    if type(value) ~= "table" or value[1] ~= nil then
      return nil, "a table of names and values"
    end
    local fields = {}
    for key in pairs(value) do
      fields[key] = item
    end
    return check.fields(name, value, fields, where)
  end
end

---@param what string
---@param fields table<string, bench.Type>
---@param required? string[]
---@return bench.Type
function check.record(what, fields, required)
  return function(value, where)
    return type(value) == "table" and check.fields(what, value, fields, where, required) or nil, "a table"
  end
end

return check
