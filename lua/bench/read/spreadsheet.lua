-- Tables as spreadsheets save them: any delimiter, a title above the header, and empty rows.
local DateColumn = require "bench.read.date_column"
local NumberColumn = require "bench.read.number_column"
local Spool = require "bench.read.spool"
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
      local header = { columns = {}, count = #cells, delimiter = delimiter, line = line, next = ending + 1 }
      for index, cell in ipairs(cells) do
        local name = text.clean_cell(cell):lower():gsub("^#%s*", "")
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

local LONGEST_CELL = 1 << 20

---@param input bench.Input
---@param header bench.Header
---@param visit fun(row: table) is given each row's cells by column name, and its `line`
function spreadsheet.each_row(input, header, visit)
  local content, at, line = "", header.next, header.line + 1
  local plain_cell = "([^" .. header.delimiter .. "]*)"
  for piece in input:pieces() do
    content, at = content:sub(at) .. piece, content == "" and at or 1
    while at <= #content do
      local whole, following = content:match('^([^"\n]*)\n()', at)
      ---@type string[]?
      local cells = {}
      if whole and not whole:find(header.delimiter == "\t" and "[ \128-\255]" or "[%s\128-\255]") then
        for cell in whole:gmatch(plain_cell) do -- most rows need no care
          table.insert(cells --[[@as table]], cell)
        end
      else
        cells, following = read_row(content, at, header.delimiter)
      end
      if not cells then
        break -- the quote may be closed in the next piece
      end
      local row = named_row(input, header, cells, line)
      if row then
        row.line = line
        visit(row)
      end
      line, at = line + (whole and 1 or select(2, content:sub(at, following - 1):gsub("\n", ""))), following
    end
    if #content - at > LONGEST_CELL then
      break
    end
  end
  if at <= #content then
    input:fail(line, "a quote is never closed")
  end
end

return spreadsheet
