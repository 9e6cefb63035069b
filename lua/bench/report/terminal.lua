-- Pieces of terminal output: colour, columns and sparklines.
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local terminal = {}

local COLOURS = { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 }

---@param style bench.Style
---@param colour? string
---@param words string
---@return string
function terminal.paint(style, colour, words)
  return style.colour and colour and words ~= "" and ("\27[%dm%s\27[0m"):format(COLOURS[colour], words) or words
end

---@param cell string
---@return integer columns that it takes on a terminal
local function width_of(cell)
  local width = 0
  for _, code in utf8.codes(text.without_colour(cell), true) do
    local is_wide = code >= 0x2e80 and code < 0xd7a4 or code >= 0xff01 and code < 0xff61 or code >= 0x1f300
    width = width + (is_wide and 2 or code >= 0x300 and code < 0x370 and 0 or 1)
  end
  return width
end

-- One very long name must not push every other row to the right.
local WIDEST = 60

---@param rows string[][]
---@param sides string "l" or "r" for each column; the last letter serves for the rest
---@return string[] lines
function terminal.columns(rows, sides)
  local widths = {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      local width = width_of(cell)
      widths[column] = math.max(widths[column] or 0, width <= WIDEST and width or 0)
    end
  end
  return tables.map(rows, function(row)
    local cells = {}
    for column, cell in ipairs(row) do
      local space = (" "):rep(widths[column] - width_of(cell))
      local side = sides:sub(math.min(column, #sides)):sub(1, 1)
      cells[#cells + 1] = (widths[column] > 0 or cell ~= "") and (side == "r" and space .. cell or cell .. space) or nil
    end
    return (("  " .. table.concat(cells, "  ")):gsub(" +$", ""))
  end)
end

local BARS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

---@param values number[] at least one
---@param width integer the most heights
---@param levels integer
---@param from_zero? boolean
---@return integer[] heights from 0 to levels - 1
function terminal.heights(values, width, levels, from_zero)
  local heights, count = {}, math.min(#values, width)
  for index = 1, count do
    heights[index] = stats.median(tables.slice(values, (index - 1) * #values // count + 1, index * #values // count))
  end
  local least, most = stats.range(heights)
  least = from_zero and math.min(least, 0) or least
  -- A wobble of a hundredth must not look like a cliff.
  local span = math.max(most / 2 - least / 2, math.abs(most) / 50, 1e-300)
  return tables.map(heights, function(height)
    return math.min(math.floor((height / 2 - least / 2) / span * levels), levels - 1)
  end)
end

---@param values number[] at least one
---@param width integer
---@param from_zero? boolean
---@return string
function terminal.sparkline(values, width, from_zero)
  return table.concat(tables.map(terminal.heights(values, width, #BARS, from_zero), function(height)
    return BARS[height + 1]
  end))
end

return terminal
