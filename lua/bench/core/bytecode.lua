-- What a Lua function does, read from its compiled form. Comments, spacing and the names of locals are gone
-- from that, and constants are folded in. The layout is that of Lua 5.4's ldump.c.
local tables = require "bench.util.tables"

local bytecode = {}

local HEADER = 32 -- bytes, with the number of upvalues
local GET_UPVALUE, GET_FROM_UPVALUE = 9, 11 -- opcodes
local INTEGER, FLOAT, STRING = 3, 19, 4 -- a constant's tag; the last in its low four bits

---@class bench.Code
---@field bytes string all of it but its place in the file
---@field strings string[] its constants, with those of the functions within it
---@field globals table<string, boolean> those that it reads; `_G` if it may read any

---@param dump string
---@param at integer
---@return integer count
---@return integer following
local function read_count(dump, at)
  local count = 0
  repeat
    count, at = count << 7 | dump:byte(at) & 0x7f, at + 1
  until dump:byte(at - 1) >= 0x80
  return count, at
end

---@param dump string
---@param at integer
---@return table<integer, string> strings by index, from 0
---@return integer following
local function read_constants(dump, at)
  local strings = {}
  local count, size
  count, at = read_count(dump, at)
  for index = 0, count - 1 do
    local tag = dump:byte(at)
    at = at + ((tag == INTEGER or tag == FLOAT) and 9 or 1)
    if tag & 0xf == STRING then
      size, at = read_count(dump, at)
      strings[index], at = dump:sub(at, at + size - 2), at + size - 1
    end
  end
  return strings, at
end

---@param dump string without debug information
---@param at integer
---@param code bench.Code gains the function that starts there
---@param environment? integer which upvalue is _ENV: of the function around it, or else its own
---@param is_inner? boolean
---@return integer following
local function read_function(dump, at, code, environment, is_inner)
  local first = select(2, read_count(dump, select(2, read_count(dump, at + 1)))) -- past its name and its two lines
  local length, instructions = read_count(dump, first + 3)
  local strings, after_constants = read_constants(dump, instructions + 4 * length)
  local count, upvalues = read_count(dump, after_constants)
  at = upvalues + 3 * count
  -- Where the outermost function's upvalues live depends on the rest of its file.
  code.bytes = code.bytes .. dump:sub(first, (is_inner and at or upvalues) - 1)
  if is_inner then
    local outer = environment
    environment = nil
    for index = 0, count - 1 do
      local is_local, place = dump:byte(upvalues + 3 * index, upvalues + 3 * index + 1)
      if is_local == 0 and place == outer then
        environment = index
      end
    end
  end
  for place = instructions, instructions + 4 * length - 1, 4 do
    local instruction = string.unpack("I4", dump, place)
    local opcode, is_on_globals = instruction & 0x7f, instruction >> 16 & 0xff == environment
    if is_on_globals and opcode == GET_FROM_UPVALUE then
      code.globals[strings[instruction >> 24]] = true
    elseif is_on_globals and opcode == GET_UPVALUE then
      code.globals._G = true
    end
  end
  for _, constant in tables.sorted(strings) do
    table.insert(code.strings, constant)
  end
  count, at = read_count(dump, at)
  code.bytes = code.bytes .. count
  for _ = 1, count do
    at = read_function(dump, at, code, environment, true)
  end
  return at + 4 -- the empty lists of debug information
end

---@param callback function written in Lua
---@return bench.Code
function bytecode.of(callback)
  local code, environment = { bytes = "", strings = {}, globals = {} }, nil
  for index = 1, debug.getinfo(callback, "u").nups do
    if debug.getupvalue(callback, index) == "_ENV" then
      environment = index - 1
    end
  end
  read_function(string.dump(callback, true), HEADER + 1, code, environment)
  return code
end

return bytecode
