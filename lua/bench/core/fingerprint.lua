-- Short digests that say whether a definition has changed.
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local fingerprints = {}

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

local describe

---A function is its source text and the values that it closes over. Its byte code would change
---whenever a line was added above it.
---@param callback function
---@param seen table
---@return string
local function describe_function(callback, seen)
  local about = debug.getinfo(callback, "Su")
  local source = about.source:sub(1, 1) == "@" and fs.read(about.source:sub(2))
  local lines = text.split(source and text.decode(source) or "", "\n")
  local parts = tables.map(tables.slice(lines, about.linedefined, about.lastlinedefined), text.trim)
  for index = 1, about.what == "Lua" and about.nups or 0 do
    local name, value = debug.getupvalue(callback, index)
    if name ~= "_ENV" and not is_library(value) then
      parts[#parts + 1] = name .. "=" .. describe(value, seen)
    end
  end
  return table.concat(parts, "\n")
end

---@param value any
---@param seen table
---@return string
function describe(value, seen)
  local kind = type(value)
  if kind == "string" or kind == "number" or kind == "boolean" or kind == "nil" then
    return ("%q"):format(value)
  elseif seen[value] or kind ~= "table" and kind ~= "function" then
    return kind
  end
  seen[value] = true
  if kind == "function" then
    return describe_function(value, seen)
  end
  local parts = {}
  for key, item in tables.sorted(value) do
    if key ~= "where" then -- a declaration's own position
      parts[#parts + 1] = describe(key, seen) .. "=" .. describe(item, seen)
    end
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param value any
---@return string digest of 16 hexadecimal digits
function fingerprints.of(value)
  return text.sha256(describe(value, {})):sub(1, 16)
end

return fingerprints
