-- Tables as spreadsheets save them: any delimiter, a title above the header, and numbers and dates in
-- local spellings. What a cell leaves open is settled by the rest of its column, or refused.
local dates = require "bench.util.dates"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local tabular = {}

local SEARCHED_LINES = 30

---@param cell string
---@return string
local function clean(cell)
  return text.trim((cell:gsub("\u{a0}", " "):gsub("\u{202f}", " "):gsub("\u{200b}", ""):gsub("\u{feff}", "")))
end

---@param content string
---@param at integer
---@param delimiter string
---@return string[]? cells nil if a quote is never closed
---@return integer next
local function read_row(content, at, delimiter)
  local cells, rest = {}, "^[^\n" .. delimiter .. "]*()"
  repeat
    local opened = content:match(delimiter == "\t" and '^ *"()' or '^[ \t]*"()', at)
    local closed = opened
    while closed do
      closed = content:find('"', closed, true)
      if not closed then
        return nil, at
      elseif content:sub(closed + 1, closed + 1) ~= '"' then
        break
      end
      closed = closed + 2
    end
    local ending = content:match(rest, closed and closed + 1 or at)
    local loose = content:sub(closed and closed + 1 or at, ending - 1)
    cells[#cells + 1] = (closed and content:sub(opened, closed - 1):gsub('""', '"') or "")
      .. (loose:find "[%s\128-\255]" and clean(loose) or loose)
    at = ending + 1
  until content:sub(ending, ending) ~= delimiter
  return cells, at
end

---@class bench.Header
---@field columns table<string, integer>
---@field count integer
---@field delimiter string
---@field line integer
---@field next integer where the rows start
---@field twice? string a column that is there twice

---@param content string
---@param required string[]
---@return bench.Header?
function tabular.header(content, required)
  local at = 1
  for line = 1, SEARCHED_LINES do
    local ending = content:find("\n", at, true) or #content + 1
    for delimiter in (ending - at < 10000 and ",;\t|" or ""):gmatch "." do
      local cells = read_row(content:sub(at, ending - 1), 1, delimiter) or {}
      local header = { columns = {}, count = #cells, delimiter = delimiter, line = line, next = ending + 1 }
      for index, cell in ipairs(cells) do
        local name = clean(cell):lower():gsub("^#%s*", "")
        header.twice = header.twice or name ~= "" and header.columns[name] and name or nil
        header.columns[name] = index
      end
      if #tables.filter(required, function(name)
        return header.columns[name]
      end) == #required then
        return header
      end
    end
    at = ending + 1
  end
end

---@param input bench.Input
---@param header bench.Header
---@return table[] rows each with its cells by column name, and its `line`
function tabular.rows(input, header)
  local content, rows, at, line = input.text, {}, header.next, header.line + 1
  while at <= #content do
    local cells, following = read_row(content, at, header.delimiter)
    cells = cells or input:fail(line, "a quote is never closed")
    ---@type table, integer, boolean
    local row, filled, repeats = { line = line }, 0, true
    for index, cell in ipairs(cells) do
      filled = filled + (cell ~= "" and 1 or 0)
      if index > header.count and cell ~= "" then
        input:fail(
          line,
          "%d cells under a header of %d. Quote any cell that holds the delimiter, such as a decimal comma",
          #cells,
          header.count
        )
      end
    end
    for name, index in pairs(header.columns) do
      row[name == "line" and "" or name] = cells[index] ~= "" and cells[index] or nil
      repeats = repeats and clean(cells[index] or ""):lower() == name
    end
    -- Left out: empty rows, comments, and the header again, where files were joined.
    local is_comment = #cells < header.count and cells[1]:find "^#"
    rows[#rows + 1] = filled > 0 and not repeats and not is_comment and row or nil
    row.is_short = #cells < header.count or nil
    line, at = line + select(2, content:sub(at, following - 1):gsub("\n", "")), following
  end
  return rows
end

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

---Replaces a column's cells with numbers. A unit after a number goes into the row's `suffix`.
---@param input bench.Input
---@param rows table[]
---@param column string
function tabular.numbers(input, rows, column)
  local mark, open = ({ point = ".", comma = "," })[input.options.decimal], nil
  for _, row in ipairs(input.options.decimal and {} or rows) do
    local digits = (row[column] or ""):find "[.,]" and split_number(row[column]) or ""
    local proven = decimal_mark(digits)
    if proven and mark and proven ~= mark then
      input:fail(row.line, '"%s" has another decimal mark than the values above it', row[column])
    end
    mark, open = mark or proven, open or not proven and digits:find "," and row or nil
  end
  if not mark and open then
    input:fail(
      open.line,
      '"%s" has either a decimal comma or a thousands separator. Say which: --decimal comma, or --decimal point',
      open[column]
    )
  end
  for _, row in ipairs(rows) do
    local cell = row[column] or ""
    local number = cell:find "^%d+$" and tonumber(cell)
    if not number and not MISSING[clean(cell):lower()] then
      local digits, unit = split_number(cell)
      number, row.suffix = to_number(digits, mark or "."), unit ~= "" and unit or nil
      if not number or number - number ~= 0 or unit:find "^[^%a%%\128-\255]" then
        input:fail(row.line, 'the %s "%s" is not a number', column, text.shorten(cell, 40))
      end
    end
    row[column] = number or nil
  end
end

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

---Replaces a column's cells with seconds since 1970.
---@param input bench.Input
---@param rows table[]
---@param column string
function tabular.dates(input, rows, column)
  local NUMERIC = "^(%d%d?)([/.-])(%d%d?)%2(%d%d%d?%d?)(.*)$"
  local order, open, known = input.options.date_order, nil, {}
  for _, row in ipairs(order and {} or rows) do
    local first, separator, second = clean(row[column] or ""):match(NUMERIC)
    first, second = tonumber(first or ""), tonumber(second or "")
    local proven = first and ((first > 12 or separator == "." and second <= 12) and "dmy" or second > 12 and "mdy")
    order, open = order or proven or nil, open or first and not proven and first ~= second and row or nil
  end
  if open and not order then
    input:fail(
      open.line,
      'in the date "%s", either number could be the day. Say which: --date-order dmy, or --date-order mdy',
      open[column]
    )
  end
  for _, row in ipairs(rows) do
    local cell = row[column]
    if cell and not known[cell] then
      local first, _, second, year, clock = clean(cell):match(NUMERIC)
      local day, month = order == "mdy" and second or first, order == "mdy" and first or second
      known[cell] = first and moment(year, tonumber(month, 10), day, clock)
        or not first and plain_date(clean(cell))
        or input:fail(
          row.line,
          '"%s" is not a date that bench can read. Write it as 2026-01-31',
          text.shorten(cell, 40)
        )
    end
    row[column] = known[cell or ""]
  end
end

return tabular
