-- Short digests that say whether a definition has changed.
local bytecode = require "bench.core.bytecode"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local fingerprints = {}

-- Lua's own globals. This file is loaded before any recipe can add to them.
local STANDARD = tables.merge(_G)
local OWN_SOURCE = "@" .. system.prefix .. "/share/bench/lua/"

---@class bench.Description
---@field numbers table<any, integer> of the tables and functions so far, by which they are named if they come again
---@field count integer
---@field is_plain boolean it has no function, no metatable and no table twice

---@param name string of a module that is loaded
---@return boolean is_library it is Lua's or bench's, a new release of which is no new definition
local function is_library(name)
  return type(package.loaded[name]) == "table"
    and (name:find "^bench%f[%W]" ~= nil or STANDARD[name] == package.loaded[name])
end

---@param callback function of a library
---@return string name
local function name_of(callback)
  local names = {}
  for name, module in pairs(package.loaded) do
    for key, member in pairs(is_library(name) and module or {}) do
      tables.append(names, member == callback and (module ~= _G or STANDARD[key]) and key)
    end
  end
  table.sort(names)
  return names[1] or "function"
end

---@param code bench.Code
---@param environment any its _ENV
---@return table globals the user's own, as far as the code can read them
local function globals_of(code, environment)
  local globals = {}
  for _, scope in ipairs { _G, type(environment) == "table" and environment or nil } do
    for name, value in pairs(scope) do
      if (code.globals[name] or code.globals._G) and value ~= STANDARD[name] then
        globals[name] = value
      end
    end
  end
  return globals
end

local describe

---A function is its code and the values that it reads from outside.
---@param callback function
---@param state bench.Description
---@return string
local function describe_function(callback, state)
  local about = debug.getinfo(callback, "Su")
  if about.what == "C" or about.source:sub(1, #OWN_SOURCE) == OWN_SOURCE then
    return name_of(callback)
  end
  local code = bytecode.of(callback)
  local parts = { ("%q"):format(code.bytes) }
  for index = 1, about.nups do
    local name, value = debug.getupvalue(callback, index)
    if name == "_ENV" then
      value = globals_of(code, value)
    end
    parts[index + 1] = describe(value, state)
  end
  return "function(" .. table.concat(parts, ",") .. ")"
end

---@param fields table
---@return any[] keys in an order that does not depend on where they are in memory
local function keys_of(fields)
  local keys, others, digests = {}, {}, {}
  for _, key in ipairs(tables.keys(fields)) do
    if type(key) == "string" or type(key) == "number" then
      table.insert(keys, key)
    else
      others[#others + 1], digests[key] = key, fingerprints.of(key, fields) .. fingerprints.of(fields[key], fields)
    end
  end
  table.sort(others, function(a, b)
    return digests[a] < digests[b]
  end)
  return tables.extend(keys, others)
end

---@param fields table
---@param state bench.Description
---@return string
local function describe_table(fields, state)
  local parts, metatable = {}, debug.getmetatable(fields)
  for name, module in pairs(state.is_plain and {} or package.loaded) do -- only code leads to a module
    if module == fields and is_library(name) then
      return name
    end
  end
  for _, key in ipairs(keys_of(fields)) do
    local item = rawget(fields, key)
    -- A declaration's own position defines nothing.
    if not (key == "where" and type(item) == "table" and item.path and item.line) then
      table.insert(parts, describe(key, state) .. "=" .. describe(item, state))
    end
  end
  if metatable and not metatable.__name then -- a name marks a kind of table, such as a JSON object
    parts[#parts + 1], state.is_plain = describe(metatable, state), false
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param value any
---@param state bench.Description
---@return string
function describe(value, state)
  local kind = type(value)
  if kind == "string" or kind == "number" or kind == "boolean" or kind == "nil" then
    return ("%q"):format(value)
  elseif kind ~= "table" and kind ~= "function" then
    return kind
  end
  state.is_plain = state.is_plain and kind == "table" and not state.numbers[value]
  if state.numbers[value] then
    return "#" .. state.numbers[value]
  end
  state.count = state.count + 1
  state.numbers[value] = state.count
  return (kind == "function" and describe_function or describe_table)(value, state)
end

---@param value any
---@param within? table that holds it, and is not to be described again
---@return string digest of 16 hexadecimal digits
---@return boolean is_plain it is only data, whose digest has been the same in every release
function fingerprints.with_kind(value, within)
  local state = { numbers = { [within or {}] = 0 }, count = 0, is_plain = true }
  local digest = text.sha256(describe(value, state)):sub(1, 16)
  return digest, state.is_plain
end

---@param value any
---@param within? table
---@return string digest
function fingerprints.of(value, within)
  return (fingerprints.with_kind(value, within))
end

return fingerprints
