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

---@param value any
---@param path string
---@param last table gains the path and the value of whatever is looked at
---@return any watched
local function watched(value, path, last)
  last.path, last.value = path, value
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
    local step = math.type(key) and ("[%d]"):format(key - 1) or (path == "" and "" or ".") .. tostring(key)
    return watched(value[key], path .. step, last)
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

---A reader takes the shape of a file for granted. What it looked at last is what was not so.
---@param input bench.Input
---@param format bench.Format
---@return integer|string|nil place
---@return string cause
local function blame(input, format)
  local last = {}
  if input.json and not input.place then
    local again = setmetatable(tables.merge(input, { json = watched(input.json, "", last) }), getmetatable(input))
    errors.try(format.read, again, Collection.new(again))
  end
  if not last.path then
    return input.place, input.json_problem or "this is not as the tool writes it"
  end
  return last.path ~= "" and last.path or nil,
    last.value == nil and "it is missing" or kind_of(last.value) .. " was not expected here"
end

return blame
