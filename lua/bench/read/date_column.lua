-- A column of dates in local spellings. What a cell leaves open is settled by the others, or refused.
local dates = require "bench.util.dates"
local text = require "bench.util.text"

local clean = text.clean_cell

---@class bench.DateColumn
---@field private input bench.Input
---@field private order? "dmy"|"mdy"
---@field private open? { cell: string, line: integer } the first cell that leaves it open
---@field private observed? string the cell that was shown last
---@field private last table the cell that was read last, and its value
local DateColumn = {}
DateColumn.__index = DateColumn

local NUMERIC = "^(%d%d?)([/.-])(%d%d?)%2(%d%d%d?%d?)(.*)$"
local MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"

---@param word string
---@return integer?
local function month_of(word)
  local at = #word >= 3 and MONTHS:find(word:sub(1, 3):lower(), 1, true)
  return at and at % 4 == 1 and at // 4 + 1 or nil
end

---@param year string
---@param month? integer
---@param day string|integer
---@param clock string
---@return integer?
local function moment(year, month, day, clock)
  local number = tonumber(year, 10)
  number = #year == 2 and number + (number < 70 and 2000 or 1900) or number
  local start, time =
    month and #year % 2 == 0 and dates.day(number, month, math.floor(tonumber(day) or 0)), dates.time_of_day(clock)
  return start and time and start + time or nil
end

---@param cell string
---@return integer? seconds of a date whose spelling leaves no doubt
local function plain_date(cell)
  local number = cell:find "^%d+[.,]?%d*$" and tonumber((cell:gsub(",", ".")))
  if number and cell:find "^[12]%d%d%d%d%d%d%d$" then
    return moment(cell:sub(1, 4), tonumber(cell:sub(5, 6), 10), cell:sub(7, 8), "")
  elseif number then -- a spreadsheet's days since 1900, or seconds or milliseconds since 1970
    local seconds = number > 25569 and number < 80000 and (number - 25569) * 86400
      or number >= 1e11 and number / 1000
      or number >= 1e8 and number
    return seconds and seconds < 1e11 and math.floor(seconds + 0.5) or nil
  end
  cell = cell
    :gsub("^%a+,%s*", "")
    :gsub("(%d)[snrt][tdh]%f[%A]", "%1")
    :gsub("^(%d%d%d%d)(%d%d)(%d%d)T(%d%d)(%d%d)(%d%d)", "%1-%2-%3T%4:%5:%6")
  local day, month, year, clock = cell:match "^(%d%d?)%.?[ -](%a+)%.?[ ,-]+(%d%d%d?%d?)(.*)$"
  if not day then
    month, day, year, clock = cell:match "^(%a+)%.? (%d%d?),? (%d%d%d%d)(.*)$"
  end
  if not day then -- as git and date(1) print it
    local time, zone
    month, day, time, year, zone = cell:gsub(" UTC ", " "):match "^%a+ (%a+) +(%d%d?) ([%d:]+) (%d%d%d%d)(.*)$"
    clock = time and time .. zone
  end
  return day and moment(year, month_of(month), day, clock) or dates.parse(cell)
end

---@param input bench.Input
---@return bench.DateColumn
function DateColumn.new(input)
  return setmetatable({ input = input, order = input.options.date_order, last = {} }, DateColumn)
end

---Every cell is shown here before any is read.
---@param cell string
---@param line integer
function DateColumn:observe(cell, line)
  if self.order or cell == self.observed then
    return
  end
  self.observed = cell
  local first, separator, second = clean(cell):match(NUMERIC)
  if first then
    first, second = tonumber(first), tonumber(second)
    self.order = (first > 12 or separator == "." and second <= 12) and "dmy" or second > 12 and "mdy" or nil
    self.open = self.open or first ~= second and { cell = cell, line = line } or nil
  end
end

---@param cell string
---@param line integer
---@return integer seconds since 1970
function DateColumn:read(cell, line)
  if self.open and not self.order then
    local message = 'in the date "%s", either number could be the day. Say which: --date-order dmy, or --date-order mdy'
    self.input:fail(self.open.line, message, self.open.cell)
  elseif cell ~= self.last.cell then
    local first, _, second, year, clock = clean(cell):match(NUMERIC)
    local day, month = self.order == "mdy" and second or first, self.order == "mdy" and first or second
    local seconds = first and moment(year, tonumber(month, 10), day, clock)
      or not first and #cell < 100 and plain_date(clean(cell))
      or self.input:fail(line, '"%s" is not a date that bench can read. Write it as 2026-01-31', text.shorten(cell, 40))
    self.last = { cell = cell, seconds = seconds }
  end
  return self.last.seconds
end

return DateColumn
