-- Small helpers for lists and maps.
---@class bench.tables
local tables = {}

local NONE = {}

---@param a any
---@param b any
---@return boolean
local function is_key_before(a, b)
  if type(a) == type(b) and (type(a) == "string" or type(a) == "number") then
    return a < b
  end
  return type(a) < type(b)
end

---@generic K
---@param map table<K, any>
---@return K[] keys in order
function tables.keys(map)
  local keys, are_strings = {}, true
  for key in pairs(map) do
    keys[#keys + 1], are_strings = key, are_strings and type(key) == "string"
  end
  table.sort(keys, not are_strings and is_key_before or nil)
  return keys
end

---Like table.sort, but quick for a list that is in order already.
---@param list any[]
---@param is_before fun(a: any, b: any): boolean
function tables.sort(list, is_before)
  for index = 2, #list do
    if is_before(list[index], list[index - 1]) then
      table.sort(list, is_before)
      break
    end
  end
end

---Like pairs, in the order of the keys.
---@param map table
---@return fun(): any, any
function tables.sorted(map)
  local keys, index = tables.keys(map), 0
  return function()
    index = index + 1
    return keys[index], map[keys[index]]
  end
end

---A new table with the fields of all, later ones winning.
---@param ... table?
---@return table
function tables.merge(...)
  local merged = {}
  for index = 1, select("#", ...) do
    for key, value in pairs(select(index, ...) or NONE) do
      merged[key] = value
    end
  end
  return merged
end

---A view of a table's fields that refuses to be written to.
---@generic T
---@param fields T
---@return T
function tables.read_only(fields)
  return setmetatable({}, {
    __index = fields,
    __newindex = function(_, name)
      error(("%s is read only"):format(name), 2)
    end,
    __pairs = function()
      return pairs(fields)
    end,
  })
end

---A copy that shares no table with the original.
---@generic T
---@param value T
---@return T
function tables.copy(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = tables.copy(item)
  end
  return setmetatable(copy, getmetatable(value))
end

---@param a any
---@param b any
---@return boolean is_same also in all the tables within them
function tables.is_same(a, b)
  if a == b or type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for key, item in pairs(a) do
    if item ~= b[key] and not tables.is_same(item, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

---@param list any[]
---@param more? any[]
---@return any[] list
function tables.extend(list, more)
  return more and table.move(more, 1, #more, #list + 1, list) or list
end

---Adds a value to a list, unless it is nil or false: `tables.append(lines, is_long and "more")`.
---@param list any[]
---@param value any
function tables.append(list, value)
  list[#list + 1] = value or nil
end

---Like ipairs, but nil and false stand for an empty list: `tables.each(is_wanted and list)`.
---@generic T
---@param list T[]|false|nil
---@return fun(list: T[], index?: integer): integer, T
---@return T[]
---@return integer
function tables.each(list)
  return ipairs(list or NONE)
end

---@param list any[]
---@param convert fun(item: any): any returns nil to leave an item out
---@return any[]
function tables.map(list, convert)
  local converted, index, item = {}, 1, list[1]
  while item ~= nil do -- as ipairs would go, without a call for each item
    converted[#converted + 1] = convert(item)
    index = index + 1
    item = list[index]
  end
  return converted
end

---@generic T
---@param list T[]
---@param wanted fun(item: T): any
---@return T[]
function tables.filter(list, wanted)
  local kept, index, item = {}, 1, list[1]
  while item ~= nil do
    kept[#kept + 1] = wanted(item) and item or nil
    index = index + 1
    item = list[index]
  end
  return kept
end

---@param list any[]
---@param field string
---@return any[]
function tables.pluck(list, field)
  local values, index, item = {}, 1, list[1]
  while item ~= nil do
    values[#values + 1] = item[field]
    index = index + 1
    item = list[index]
  end
  return values
end

---@param list table[]
---@param field string
---@return table
function tables.index(list, field)
  local by_field = {}
  for _, item in ipairs(list) do
    by_field[item[field]] = item
  end
  return by_field
end

---Splits a list by a key, keeping the order in which the keys first appear.
---@generic T
---@param list T[]
---@param key_of fun(item: T): any
---@return T[][]
function tables.group(list, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(list) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

---@param list any[]
---@param wanted any
---@return boolean
function tables.contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

---@param list any[]
---@param first integer
---@param last? integer
---@return any[]
function tables.slice(list, first, last)
  return table.move(list, math.max(first, 1), math.min(last or #list, #list), 1, {})
end

---@param value any
---@return boolean
function tables.is_list(value)
  if type(value) ~= "table" then
    return false
  end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then
      return false
    end
  end
  return true
end

---@param value any a list, or one thing that stands for a list of one
---@return any[]
function tables.listed(value)
  return type(value) == "table" and value or { value }
end

---@param ... any lists, single items and nils
---@return any[] list of all the items
function tables.flatten(...)
  local all = {}
  for index = 1, select("#", ...) do
    tables.extend(all, tables.listed((select(index, ...))))
  end
  return all
end

return tables
