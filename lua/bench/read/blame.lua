-- Finds the place in a file that made its format's reader raise an error.
local Collection = require "bench.read.collection"
local errors = require "bench.util.errors"
local json = require "bench.json"
local tables = require "bench.util.tables"

---@param value any
---@return string
local function kind_of(value)
  local is_list = type(value) == "table" and tables.is_list(value)
  local kinds = { string = "text", number = "a number", boolean = "true or false", table = "an object" }
  return value == json.null and "null" or is_list and "a list" or kinds[type(value)]
end

---@class bench.Look one value that a reader asked for
---@field within table
---@field key any
---@field path string

local SUSPECTS = 6

---@param value any
---@param path string
---@param looks table the last few of them, and their `count`
---@return any watched
local function watched(value, path, looks)
  if type(value) ~= "table" or value == json.null then
    return value
  end
  ---@param _ table
  ---@param key any
  ---@return any
  local function index(_, key)
    if math.type(key) and value[key] == nil then
      return nil -- the end of a list
    end
    local own = path .. (math.type(key) and ("[%d]"):format(key - 1) or (path == "" and "" or ".") .. tostring(key))
    looks.count = looks.count + 1
    looks[looks.count], looks[looks.count - SUSPECTS] = { within = value, key = key, path = own }, nil
    return watched(value[key], own, looks)
  end
  ---@param self table
  ---@param key any
  ---@return any key
  ---@return any value
  local function following(self, key)
    key = next(value, key)
    return key, key ~= nil and index(self, key) or value[key]
  end
  return setmetatable({}, {
    __index = index,
    __len = function()
      return #value
    end,
    __pairs = function(self)
      return following, self
    end,
  })
end

---@param input bench.Input
---@param format bench.Format
---@return table looks
local function read_watched(input, format)
  local looks = { count = 0 }
  local again = setmetatable(tables.merge(input, { json = watched(input.json, "", looks) }), getmetatable(input))
  local ok, raised = errors.try(format.read, again, Collection.new(again))
  looks.gets_through = ok or not raised.is_unexpected
  return looks
end

---A reader takes the shape of a file for granted. The value to blame is one of the last that it looked at:
---the one with which, were it of another kind, it would get further.
---@param input bench.Input
---@param format bench.Format
---@return integer|string|nil place
---@return string cause
local function blame(input, format)
  local looks = input.json and not input.place and read_watched(input, format) or { count = 0 }
  for number = looks.count, math.max(looks.count - SUSPECTS + 1, 1), -1 do
    local look = looks[number] --[[@as bench.Look]]
    local value = look.within[look.key]
    for _, other in ipairs { {}, "", 0 } do
      look.within[look.key] = other
      local tried = read_watched(input, format)
      look.within[look.key] = value
      if tried.gets_through or tried.count > looks.count then
        return look.path, value == nil and "it is missing" or kind_of(value) .. " was not expected here"
      end
    end
  end
  return input.place or (looks[looks.count] or {}).path, input.json_problem or "this is not as the tool writes it"
end

return blame
