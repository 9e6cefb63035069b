-- Tables as spreadsheets save them: any delimiter, a title above the header, and empty rows.
local DateColumn = require "bench.read.date_column"
local NumberColumn = require "bench.read.number_column"
local Spool = require "bench.read.spool"
local host = require "bench.host.text"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.spreadsheet
local spreadsheet = {}

local SEARCHED_LINES = 30

---@type fun(input: bench.Input): bench.NumberColumn
spreadsheet.numbers = NumberColumn.new
---@type fun(input: bench.Input): bench.DateColumn
spreadsheet.dates = DateColumn.new
---@type fun(): bench.Spool
spreadsheet.spool = Spool.new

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
    cells[#cells + 1] = (closed and content:sub(opened, closed - 1):gsub('""', '"') or "") .. text.clean_cell(loose)
    at = ending + 1
  until content:sub(ending, ending) ~= delimiter
  return cells, at
end

---@class bench.Header
---@field columns table<string, integer>
---@field names string[] of the columns, in order
---@field count integer
---@field delimiter string
---@field line integer
---@field next integer where the rows start
---@field twice? string a column that is there twice

---@param content string
---@param required string[]
---@return bench.Header?
function spreadsheet.header(content, required)
  local at = 1
  for line = 1, SEARCHED_LINES do
    local ending = content:find("\n", at, true) or #content + 1
    for delimiter in (ending - at < 10000 and ",;\t|" or ""):gmatch "." do
      local cells = read_row(content:sub(at, ending - 1), 1, delimiter) or {}
      local header = { columns = {}, names = {}, count = #cells, delimiter = delimiter, line = line, next = ending + 1 }
      for index, cell in ipairs(cells) do
        local name = text.clean_cell(cell):lower():gsub("^#%s*", "")
        header.twice = header.twice or name ~= "" and header.columns[name] and name or nil
        header.columns[name], header.names[index] = index, name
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
---@param cells string[]
---@param line integer
---@return table? row nil for an empty row, a comment, or the header again, where files were joined
local function named_row(input, header, cells, line)
  for index = header.count + 1, #cells do
    if cells[index] ~= "" then
      local message = "%d cells under a header of %d. Quote any cell that holds the delimiter, such as a decimal comma"
      input:fail(line, message, #cells, header.count)
    end
  end
  local row, repeats = {}, true
  for name, index in pairs(header.columns) do
    row[name] = cells[index] ~= "" and cells[index] or nil
    repeats = repeats and text.clean_cell(cells[index] or ""):lower() == name
  end
  local is_comment = #cells < header.count and cells[1]:find "^#"
  return next(row) and not repeats and not is_comment and row or nil
end

---@param input bench.Input
---@param header bench.Header
---@param content string
---@param at integer
---@param line integer
---@param visit fun(row: table, at: integer)
---@return integer at where it stopped: at the end, or at a quote that is not closed
---@return integer line
local function each_row_in(input, header, content, at, line, visit)
  local delimiter, names, first_name = header.delimiter, header.names, header.names[1]
  while at <= #content do
    local row, following = host.plain_row(content, at, delimiter, names)
    local lines, first = 1, row and row[first_name]
    -- It may be empty, or the header again.
    if not first or #first == #first_name and first:lower() == first_name then
      local cells
      cells, following = read_row(content, at, delimiter)
      if not cells then
        break
      end
      row, lines = named_row(input, header, cells, line), select(2, content:sub(at, following - 1):gsub("\n", ""))
    end
    if row then
      row.line = line
      visit(row, at)
    end
    line, at = line + lines, following
  end
  return at, line
end

local LONGEST_CELL = 1 << 20

---@param input bench.Input
---@param header bench.Header
---@param walk fun(content: string, at: integer, line: integer): integer, integer says how far it came
local function each_piece(input, header, walk)
  local content, at, line = "", header.next, header.line + 1
  for piece in input:pieces() do
    content, at = content:sub(at) .. piece, content == "" and at or 1
    at, line = walk(content, at, line) -- an open quote may be closed in the next piece
    if #content - at > LONGEST_CELL then
      break
    end
  end
  if at <= #content then
    input:fail(line, "a quote is never closed")
  end
end

---@param input bench.Input
---@param header bench.Header
---@param visit fun(row: table) is given each row's cells by column name, and its `line`
function spreadsheet.each_row(input, header, visit)
  each_piece(input, header, function(content, at, line)
    return each_row_in(input, header, content, at, line, function(row)
      visit(row)
    end)
  end)
end

---Gathers rows by a key, however many they are. Neighbours with one key wait together, as text.
---@param input bench.Input
---@param header bench.Header
---@param key_of fun(row: table): string is given every row before any is visited
---@param visit fun(rows: table[], has_apostrophe: boolean) an apostrophe may guard a formula
function spreadsheet.each_group(input, header, key_of, visit)
  local spool <close> = Spool.new()
  each_piece(input, header, function(content, at, line)
    local key, start, start_line
    ---@param following integer
    local function keep(following)
      if key then
        spool:add(key, { start_line, content:sub(start, following - 1) })
      end
    end
    at, line = each_row_in(input, header, content, at, line, function(row, row_at)
      local own = key_of(row)
      if own ~= key then
        keep(row_at)
        key, start, start_line = own, row_at, row.line
      end
    end)
    keep(at)
    return at, line
  end)
  spool:each(function(stretches)
    local rows, has_apostrophe = {}, false
    ---@param row table
    local function add(row)
      rows[#rows + 1] = row
    end
    for _, stretch in ipairs(stretches) do
      each_row_in(input, header, stretch[2], 1, math.floor(stretch[1]), add)
      has_apostrophe = has_apostrophe or stretch[2]:find("'", 1, true) ~= nil
    end
    visit(rows, has_apostrophe)
  end)
end

return spreadsheet
