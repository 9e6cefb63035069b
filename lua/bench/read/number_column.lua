-- A column of numbers in local spellings. What a cell leaves open is settled by the others, or refused.
local text = require "bench.util.text"
local units = require "bench.util.units"

local clean = text.clean_cell

---@class bench.NumberColumn
---@field private input bench.Input
---@field private mark? string the decimal mark
---@field private open? { cell: string, line: integer } the first cell that leaves it open
local NumberColumn = {}
NumberColumn.__index = NumberColumn

---@param cell string
---@return string digits with any separators
---@return string unit
local function split_number(cell)
  cell = clean(cell):gsub("\u{2212}", "-"):gsub("’", "'"):gsub("^'", "")
  local digits, unit = cell:match "^([+-]?[%d.,' ]*%d[.,]?[eE][+-]?%d+)%s*(.*)$"
  if not digits then
    digits, unit = cell:match "^([+-]?[%d.,' ]*%d[.,]?)%s*(.*)$"
  end
  return digits or "", unit or ""
end

---@param digits string
---@return "."|","|nil mark the decimal mark that this number by itself proves
local function decimal_mark(digits)
  local before, mark, after = digits:match "^(.*)([.,])([^.,]*)$"
  if not mark then
    return nil
  elseif before:find(mark, 1, true) then
    return mark == "." and "," or "."
  end
  local may_group = before:find "^[+-]?[1-9]%d?%d?$" and after:find "^%d%d%d$"
  return not may_group and mark or nil
end

---@param digits string
---@param mark string
---@return number?
local function to_number(digits, mark)
  local whole, rest = digits:match("^([^eE" .. mark .. "]*)(.*)$")
  local plain = whole:gsub("[.,' ](%d%d%d)%f[%D]", "%1")
  return not plain:find "[.,' ]" and tonumber(plain .. rest:gsub("^,", ".")) or nil
end

local MISSING =
  { [""] = true, na = true, ["n/a"] = true, nan = true, null = true, none = true, ["-"] = true, ["#n/a"] = true }

---@param input bench.Input
---@return bench.NumberColumn
function NumberColumn.new(input)
  return setmetatable({ input = input, mark = ({ point = ".", comma = "," })[input.options.decimal] }, NumberColumn)
end

---Every cell is shown here before any is read.
---@param cell string
---@param line integer
function NumberColumn:observe(cell, line)
  if self.mark == "." and cell:find "^%d+%.%d+$" or self.input.options.decimal or not cell:find "[.,]" then
    return
  end
  local digits = split_number(cell)
  local proven = decimal_mark(digits)
  if proven and self.mark and proven ~= self.mark then
    self.input:fail(line, '"%s" has another decimal mark than the values above it', text.shorten(cell, 40))
  end
  self.mark, self.open =
    self.mark or proven, self.open or not proven and digits:find "," and { cell = cell, line = line } or nil
end

---@param cell string
---@param line integer
---@return number? value nil for a cell that says that there is none
---@return string? unit that follows it
function NumberColumn:read(cell, line)
  if self.open and not self.mark then
    local message =
      '"%s" has either a decimal comma or a thousands separator. Say which: --decimal comma, or --decimal point'
    self.input:fail(self.open.line, message, self.open.cell)
  elseif #cell < 100 and cell:find(self.mark == "," and "^%d+$" or "^%d+%.?%d*$") then
    return tonumber(cell)
  elseif MISSING[clean(cell):lower()] then
    return nil
  end
  local digits, unit = split_number(#cell < 1000 and cell or "")
  local number = to_number(digits, self.mark or ".")
  if not units.is_finite(number) or unit:find "^[^%a%%\128-\255]" then
    self.input:fail(line, 'the value "%s" is not a number', text.shorten(cell, 40))
  end
  return number, unit ~= "" and unit or nil
end

return NumberColumn
