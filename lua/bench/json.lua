-- bench.json: JSON that keeps every digit, and the difference between 5 and 5.0.
local host = require "bench.host.json"
local text = require "bench.util.text"

---@class bench.json
local json = {}

---What JSON's null reads as, and a way to write one.
---@type lightuserdata
json.null = host.null

---Marks a table as an object. Unmarked, an empty table is written as a list.
---@param fields? table
---@return table
function json.object(fields)
  return setmetatable(fields or {}, host.object)
end

---Whole numbers read as integers and others as floats. NaN and Infinity are accepted.
---@param content string
---@return any value nil for a mistake
---@return string? problem with its line and column
---@return boolean? has_null false if there is no null anywhere in the value
function json.decode(content)
  content = text.valid_utf8(content:sub(1, 3) == "\u{feff}" and content:sub(4) or content)
  if content:find("\0", 1, true) then
    return nil, ("line %d, column %d: a NUL byte"):format(text.position(content, content:find("\0", 1, true) or 0))
  end
  local value, outcome, offset = host.decode(content)
  if value ~= nil then
    return value, nil, outcome
  end
  local line, column = text.position(content, offset)
  local cause = offset > #content and "the text ends too early" or outcome:sub(1, 1):lower() .. outcome:sub(2, -2)
  return nil, ("line %d, column %d: %s"):format(line, column, cause)
end

---Takes the fields that are null out of all objects. In lists they stay.
---@param value table
---@return table value
function json.without_nulls(value)
  local is_list = value[1] ~= nil
  for key, item in pairs(value) do
    if item == json.null and not is_list then
      value[key] = nil
    elseif type(item) == "table" then
      json.without_nulls(item)
    end
  end
  return value
end

local NO_RANKS = {}

---@class bench.JsonStyle
---@field indent? boolean
---@field order? string[] keys that come first; the others are sorted

---NaN and infinity are written as null.
---@param value any
---@param style? bench.JsonStyle
---@return string
function json.encode(value, style)
  if not style then
    return host.encode(value, NO_RANKS)
  end
  local ranks = {}
  for rank, key in ipairs(style.order or {}) do
    ranks[key] = rank
  end
  return host.encode(value, ranks, style.indent)
end

return json
