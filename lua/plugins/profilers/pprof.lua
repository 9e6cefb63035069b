-- pprof's profile.proto, as Go and others write it.
local bench = require "bench"

local tables = bench.tables

---@param bytes string
---@param at integer
---@return integer value
---@return integer after
local function varint(bytes, at)
  local value = 0
  for shift = 0, 63, 7 do
    local byte = bytes:byte(at) or error("it ends in the middle of a number", 0)
    value, at = value | (byte & 127) << shift, at + 1
    if byte < 128 then
      break
    end
  end
  return value, at
end

---@param bytes any
---@return table<integer, any[]> fields the numbers and strings of a message, by field number
local function fields_of(bytes)
  local fields, at = setmetatable({}, {
    __index = function()
      return {}
    end,
  }), 1
  while at <= #bytes do
    local key, value
    key, at = varint(bytes, at)
    value, at = varint(bytes, at)
    if key & 7 == 2 and value >= 0 and value <= #bytes - at + 1 then
      value, at = bytes:sub(at, at + value - 1), at + value
    elseif key & 7 ~= 0 then
      error("it is cut short or damaged", 0)
    end
    fields[key >> 3] = tables.extend(fields[key >> 3], { value })
  end
  return fields
end

---@param values any[] numbers, or strings of packed ones
---@return integer[]
local function numbers_of(values)
  local numbers = {}
  for _, value in ipairs(values) do
    local at = 1
    while type(value) == "string" and at <= #value do
      numbers[#numbers + 1], at = varint(value, at)
    end
    tables.append(numbers, math.type(value) and value)
  end
  return numbers
end

---@param bytes string
---@return bench.Stacks
---@return bench.ProfileFacts
local function read(bytes)
  local profile, functions, locations, stacks = fields_of(bytes), {}, {}, {}
  ---@param index? integer
  ---@return string
  local function text_at(index)
    return (profile[6][(index or 0) + 1]:gsub(";", ","))
  end
  for _, one in ipairs(tables.map(profile[5], fields_of)) do
    local name, file = text_at(one[2][1]), text_at(one[4][1])
    functions[one[1][1]] = file ~= "" and ("%s (%s:%d)"):format(name, file, one[5][1] or 0) or name
  end
  for _, one in ipairs(tables.map(profile[4], fields_of)) do
    locations[one[1][1]] = tables.map(one[4], function(line)
      return functions[fields_of(line)[1][1]]
    end)
  end
  local kinds = tables.map(profile[1], fields_of)
  local column = #kinds
  for index, kind in ipairs(kinds) do
    column = profile[14][1] and kind[1][1] == profile[14][1] and index or column
  end
  local unit, convert = bench.units.base(text_at(kinds[column][2][1]))
  for _, sample in ipairs(tables.map(profile[2], fields_of)) do
    local inwards = {}
    for _, id in ipairs(numbers_of(sample[1])) do
      for _, frame in ipairs(locations[id][1] and locations[id] or { "[unknown]" }) do
        table.insert(inwards, 1, frame)
      end
    end
    local stack = table.concat(inwards, ";")
    stacks[stack] = (stacks[stack] or 0) + convert(numbers_of(sample[2])[column])
  end
  return stacks, { unit = unit, metric = text_at(kinds[column][1][1]) }
end

bench.profiler {
  name = "pprof",
  order = 10,
  detect = function(input)
    return input.bytes:find("2\0", 1, true) and not input.text:find "^[%g%s]*$" and input.bytes:byte() < 0x78 -- the table of strings begins with ""
  end,
  read = function(input)
    local ok, stacks, facts = pcall(read, input.bytes)
    if not ok then
      input:fail(nil, "it is no whole pprof profile%s", tostring(stacks):find "^it " and ": " .. tostring(stacks) or "")
    end
    return stacks, facts
  end,
}
