-- Short digests that say whether a definition has changed.
--
-- The digests in a store of format version 1 left some things out, such as a recipe's globals. So
-- that its series go on, each definition also gives the digest that it had then.
local fs = require "bench.fs"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local fingerprints = {}

-- Lua's own globals. This file is loaded before any recipe can add to them.
local STANDARD = tables.merge(_G, { arg = true })
local OWN_SOURCE = "@" .. system.prefix .. "/share/bench/lua/"

---@class bench.Description
---@field seen table
---@field as_version_1? boolean
---@field differs? boolean it holds something that version 1 described otherwise

local Revised = {}

---Stands for one value now, and for another in the digest of version 1. nil leaves a field out.
---@param now any
---@param before any
---@return any
function fingerprints.revised(now, before)
  if now == before then
    return now
  end
  return setmetatable({ now = now, before = before }, Revised)
end

---@param value any
---@return boolean
local function is_library(value)
  for name, module in pairs(package.loaded) do
    if module == value and (name:find "^bench%f[%W]" or _G[name] == value) then
      return true
    end
  end
  return false
end

---@param callback function
---@return string[] lines of its file that it stands on
local function lines_of(callback)
  local about = debug.getinfo(callback, "S")
  local source = about.source:sub(1, 1) == "@" and fs.read(about.source:sub(2))
  local lines = text.split(source and text.decode(source) or "", "\n")
  return tables.map(tables.slice(lines, about.linedefined, about.lastlinedefined), text.trim)
end

---@param callback function
---@return string
function fingerprints.source_of(callback)
  return table.concat(lines_of(callback), "\n")
end

---The user's own globals that a function names, also in the functions within it.
---@param callback function
---@param source string
---@param environment any
---@return table? globals
local function globals_of(callback, source, environment)
  local code, globals = string.dump(callback, true), {} -- it has no comments, and no names of locals
  for before, name in (" " .. source):gsub("%.%.", "  "):gsub("%f[%w_]_[GENV]+%.", " "):gmatch "([.:]?)([%a_][%w_]*)" do
    if before == "" and type(environment) == "table" and not STANDARD[name] and code:find(name, 1, true) then
      local value = rawget(environment, name)
      if value == nil then
        value = rawget(_G, name)
      end
      if not is_library(value) then
        globals[name] = value
      end
    end
  end
  return next(globals) and globals or nil
end

local describe

---A function is its source text and the values that it reads from outside. Its byte code would
---change whenever a line was added above it.
---@param callback function
---@param state bench.Description
---@return string
local function describe_function(callback, state)
  local about, parts = debug.getinfo(callback, "Su"), lines_of(callback)
  local source, more = table.concat(parts, "\n"), {}
  if about.source:sub(1, #OWN_SOURCE) == OWN_SOURCE and not state.as_version_1 then
    state.differs = true
    return parts[1] or "" -- its name: a new release of bench is no new definition
  elseif about.what ~= "C" and about.source:sub(1, 1) ~= "@" then -- from `load`
    source, more.code = about.source, string.dump(callback, true)
  end
  for index = 1, about.what ~= "C" and about.nups or 0 do
    local name, value = debug.getupvalue(callback, index)
    if name == "_ENV" then
      more.globals = globals_of(callback, source, value)
    elseif about.what == "Lua" and not is_library(value) then
      parts[#parts + 1] = name .. "=" .. describe(value, state)
    end
  end
  if next(more) and not state.as_version_1 then
    parts[#parts + 1], state.differs = describe(more, state), true
  end
  return table.concat(parts, "\n")
end

---@param fields table
---@param state bench.Description
---@return string
local function describe_table(fields, state)
  local parts, inherited = {}, (debug.getmetatable(fields) or {}).__index
  for key, item in tables.sorted(fields) do
    if key == "where" and type(item) == "table" and item.path and item.line then
      item = nil -- a declaration's own position defines nothing
    elseif key == "where" then
      item = fingerprints.revised(item, nil)
    end
    if getmetatable(item) == Revised then
      state.differs, item = true, item[state.as_version_1 and "before" or "now"]
    end
    tables.append(parts, item ~= nil and describe(key, state) .. "=" .. describe(item, state))
  end
  if inherited and not state.as_version_1 and not is_library(inherited) then
    parts[#parts + 1], state.differs = "__index=" .. describe(inherited, state), true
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
  elseif state.seen[value] or kind ~= "table" and kind ~= "function" then
    return kind
  end
  state.seen[value] = true
  return (kind == "function" and describe_function or describe_table)(value, state)
end

---@param value any
---@param state bench.Description
---@return string
local function digest(value, state)
  return text.sha256(describe(value, state)):sub(1, 16)
end

---@param value any
---@return string digest of 16 hexadecimal digits
function fingerprints.of(value)
  return digest(value, { seen = {} })
end

---@param value any
---@return string digest
---@return string version_1 the digest that it had then
function fingerprints.with_version_1(value)
  local state = { seen = {} }
  local now = digest(value, state)
  return now, state.differs and digest(value, { seen = {}, as_version_1 = true }) or now
end

return fingerprints
