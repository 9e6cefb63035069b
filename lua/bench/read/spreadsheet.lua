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
---@return string content without the spaces that are not ASCII's, which a spreadsheet may put anywhere
local function with_plain_spaces(content)
  for odd, plain in pairs { ["\u{a0}"] = " ", ["\u{202f}"] = " ", ["\u{200b}"] = "", ["\u{feff}"] = "" } do
    if content:find(odd, 1, true) then
      content = content:gsub(odd, plain)
    end
  end
  return content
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
      local cells, _, count = host.read_row(with_plain_spaces(content:sub(at, ending - 1)), 1, delimiter, {})
      local header =
        { columns = {}, names = {}, count = count or 0, delimiter = delimiter, line = line, next = ending + 1 }
      for index = 1, header.count do
        local name = text.trim(cells[index] or ""):lower():gsub("^#%s*", "")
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

---@param header bench.Header
---@param row table
---@param count integer of its cells
---@return boolean is_data it is not empty, a comment, or the header again, where files were joined
local function is_data(header, row, count)
  if count < header.count and (row[header.names[1]] or ""):find "^#" then
    return false
  end
  for name, cell in pairs(row) do
    if text.trim(cell):lower() ~= name then
      return true
    end
  end
  return false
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
  local delimiter, names, width = header.delimiter, header.names, header.count
  local first_name = names[1]
  while at <= #content do
    local row, following, count, lines = host.read_row(content, at, delimiter, names)
    if not row then
      break
    end
    for index = width + 1, count do
      if row[index] then
        local message =
          "%d cells under a header of %d. Quote any cell that holds the delimiter, such as a decimal comma"
        input:fail(line, message, count, width)
      end
    end
    -- Rows come by the million, and the first cell settles nearly all.
    local first = row[first_name]
    if
      first and count == width and (#first ~= #first_name or first:lower() ~= first_name) or is_data(header, row, count)
    then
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
  local content, at, line, start = "", 1, header.line + 1, header.next
  for piece in input:pieces() do
    content, start = content:sub(at) .. with_plain_spaces(piece:sub(start)), 1
    at, line = walk(content, 1, line) -- an open quote may be closed in the next piece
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
      each_row_in(input, header, stretch[2], 1, stretch[1], add)
      has_apostrophe = has_apostrophe or stretch[2]:find("'", 1, true) ~= nil
    end
    visit(rows, has_apostrophe)
  end)
end

return spreadsheet
