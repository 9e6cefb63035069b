-- Units. Values are kept in base units (s, B, ratios from 0 to 1) and scaled only for display.
local text = require "bench.util.text"

---@class bench.units
local units = {}

-- Each spelling's base unit, and what to multiply and divide by. Dividing by 1e9 is exact where
-- multiplying by 1e-9 is not.
---@type table<string, { [1]: string, [2]: number, [3]: number }>
local KNOWN = {}

---@param base string
---@param times number
---@param over number
---@param spellings string
local function define(base, times, over, spellings)
  for spelling in spellings:gmatch "%S+" do
    KNOWN[spelling] = { base, times, over }
  end
end

define("s", 1, 1e12, "ps picoseconds")
define("s", 1, 1e9, "ns nsec nanosecond nanoseconds")
define("s", 1, 1e6, "us µs μs usec microsecond microseconds")
define("s", 1, 1e3, "ms msec millisecond milliseconds")
define("s", 1, 1, "s sec secs second seconds")
define("s", 60, 1, "min minute minutes")
define("s", 3600, 1, "h hr hour hours")
define("s", 86400, 1, "day days")
define("B", 1, 1, "B byte bytes")
for power, letter in ipairs { "K", "M", "G", "T" } do
  define("B", math.floor(1000 ^ power), 1, letter .. "B")
  define("B", 1 << 10 * power, 1, letter .. "iB")
end
define("B", 1000, 1, "kB")
define("ratio", 1, 1, "ratio")
define("ratio", 1, 100, "% percent")

local UNKNOWN = { "", 1, 1 }

---@param unit string
---@return table?
local function look_up(unit)
  return KNOWN[unit] or (#unit > 3 or unit:find "^[MNU]S$") and KNOWN[unit:lower()] or nil
end

---@param unit string
---@return string base
---@return fun(value: number): number convert
local function base_of(unit)
  local above, below = unit:match "^([^/]+)/([^/]+)$"
  local top, bottom = look_up(above or unit), below and look_up(below)
  local base = top and top[1] or above or unit
  if below and not (top and (below == "op" or below == "iter")) then
    base = base .. "/" .. (bottom and bottom[1] or below)
  end
  top, bottom = top or UNKNOWN, bottom or UNKNOWN
  local times, over = top[2] * bottom[3], top[3] * bottom[2]
  return base,
    function(value)
      if times == 1 and over == 1 then
        return value
      end
      local scaled = (value + 0.0) * times / over
      return base == "B" and math.tointeger(scaled) or scaled
    end
end

local bases = setmetatable({}, { __mode = "v" })

---The base unit for a spelling such as "ms", "MiB/s" or "ns/op". An unknown unit is its own base.
---@param unit string
---@return string base
---@return fun(value: number): number convert
function units.base(unit)
  local known = bases[unit] or { base_of(unit) }
  bases[unit] = known
  return known[1], known[2]
end

---@param value any
---@return boolean
function units.is_finite(value)
  return type(value) == "number" and value - value == 0
end

---Reads an amount such as 1.5, "512MiB" or "20 ms".
---@param amount any
---@return number? value in its base unit
---@return string? unit nil for a bare number
function units.parse(amount)
  if type(amount) ~= "string" then
    return units.is_finite(amount) and amount or nil
  end
  local digits, unit = text.trim(amount):match "^([+-]?[%d.]+[eE][+-]?%d+)%s*(.*)$"
  if not digits then
    digits, unit = text.trim(amount):match "^([+-]?[%d.]+)%s*([^%d,]?.*)$"
  end
  local value = tonumber(digits or "")
  if not value or not units.is_finite(value) or unit:find "^[%d,]" then
    return nil
  elseif unit == "" then
    return value
  end
  local base, convert = units.base(unit)
  return convert(value), base
end

local SCALES = {
  s = { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "µs" }, { 1e-9, "ns" }, { 1e-12, "ps" } },
  B = { { 2 ^ 40, "TiB" }, { 2 ^ 30, "GiB" }, { 2 ^ 20, "MiB" }, { 2 ^ 10, "KiB" }, { 1, "B" } },
}
local PLAIN = { { 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1, "" } }

---@param value number
---@return string
local function few_digits(value)
  local size = math.abs(value)
  if size >= 1e9 or size < 0.001 and size > 0 then
    return ("%.3g"):format(value)
  elseif size >= 99.95 or value % 1 == 0 then
    return ("%.0f"):format(value + 0.0)
  end
  return ("%#.3g"):format(value)
end

---@param value? number
---@param unit? string a base unit
---@return string
function units.format(value, unit)
  unit = unit or ""
  if not value then
    return "-"
  elseif unit == "ratio" then
    return ("%.1f%%"):format(value * 100)
  end
  local above, rest = unit:match "^([^/]*)(.*)$"
  local scales = SCALES[above] or PLAIN
  local scale = value == 0 and { 1, SCALES[above] and above or "" } or scales[#scales]
  for _, candidate in ipairs(scales) do
    if math.abs(value) >= candidate[1] * 0.9995 then
      scale = candidate
      break
    end
  end
  local number = few_digits(value / scale[1])
  if SCALES[above] then
    return number .. " " .. scale[2] .. rest
  end
  return number .. scale[2] .. ((unit == "" or unit == "count") and "" or " " .. unit)
end

---@param change number such as 0.05
---@return string text such as "+5.0%"
function units.percent(change)
  local size = math.abs(change)
  if size == 0 then
    return "0%"
  end
  return (size >= 1e4 and "%+.2g%%" or size >= 1 and "%+.0f%%" or size < 0.01 and "%+.2f%%" or "%+.1f%%"):format(
    change * 100
  )
end

---A difference with its sign; between ratios, in points.
---@param difference number
---@param unit? string
---@return string
function units.difference(difference, unit)
  if unit == "ratio" then
    return ("%+.1fpt"):format(difference * 100)
  end
  return (difference > 0 and "+" or "") .. units.format(difference, unit)
end

return units
