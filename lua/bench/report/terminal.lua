-- Pieces of terminal output: colour, columns, sparklines, and lists of rows and failures.
local result = require "bench.core.result"
local stats = require "bench.stats"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.terminal
local terminal = {}

local COLOURS = { bold = 1, faint = 2, red = 31, green = 32, yellow = 33 }

---@param style bench.Style
---@param colour? string
---@param words string
---@return string
function terminal.paint(style, colour, words)
  return style.colour and colour and words ~= "" and ("\27[%dm%s\27[0m"):format(COLOURS[colour], words) or words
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
      local width = text.width(text.without_colour(cell))
      widths[column] = math.max(widths[column] or 0, width <= WIDEST and width or 0)
    end
  end
  return tables.map(rows, function(row)
    local cells = {}
    for column, cell in ipairs(row) do
      local space = (" "):rep(widths[column] - text.width(text.without_colour(cell)))
      local side = sides:sub(math.min(column, #sides)):sub(1, 1)
      tables.append(cells, (widths[column] > 0 or cell ~= "") and (side == "r" and space .. cell or cell .. space))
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
  local heights, noise = stats.medians(values, width), 0
  if #values > width and not from_zero then
    -- The last value is the news, so it is drawn by itself, on a scale that keeps its noise small.
    heights = tables.extend(stats.medians(tables.slice(values, 1, #values - 1), width - 1), { values[#values] })
    local moves = {}
    for index = math.max(#values - 30, 2), #values do
      moves[#moves + 1] = math.abs(values[index] / 2 - values[index - 1] / 2)
    end
    noise = stats.median(moves)
  end
  local least, most = stats.range(heights)
  least = from_zero and math.min(least, 0) or least
  -- A wobble of a hundredth must not look like a cliff.
  local span = math.max(most / 2 - least / 2, math.abs(most) / 50, 8 * noise, 1e-300)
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

local MOST_LISTED = 40 -- of new or removed rows, without -v

---@param subject bench.Result
---@param other? bench.Result
---@return string
function terminal.title(subject, other)
  local info = subject.commit_info
  local variant = (other and other.variant or "default") ~= subject.variant and ", variant " .. subject.variant or ""
  local words = info and info.subject ~= "" and (' "%s"'):format(text.shorten(info.subject, 60)) or ""
  return text.one_line(result.title(subject) .. variant) .. words
end

---@param row bench.Row
---@param colour? string
---@param style bench.Style
---@return string[]
local function cells_of(row, colour, style)
  local change, interval = summary.change(row)
  local both = row.base and row.head
  return {
    text.one_line(row.case),
    text.one_line(summary.metric(row)),
    text.one_line(units.format(row.base or row.head, row.unit)),
    both and "→" or "",
    both and text.one_line(units.format(row.head, row.unit)) or "",
    terminal.paint(style, colour, text.one_line(change)),
    text.one_line(interval),
  }
end

---@param row? bench.Row
---@param style bench.Style
---@return string? words on its change, for a table with a column for each comparison
function terminal.change_cell(row, style)
  if not row then
    return nil
  end
  local change, interval = summary.change(row)
  local colour = row.status == "new" and (row.verdict == "improved" and "green" or "red") or nil
  local words = tables.flatten(change ~= "" and change or nil, interval ~= "" and interval or nil)
  tables.append(words, not interval:find "not decided" and summary.outcome(row))
  return terminal.paint(style, colour, text.one_line(table.concat(words, " ")))
end

---@param lines string[]
---@param heading string
---@param colour? string
---@param list bench.Row[]
---@param style bench.Style
---@param details? fun(row: bench.Row): string?, string?
function terminal.add_section(lines, heading, colour, list, style, details)
  if #list == 0 then
    return
  end
  local shown = (style.verbose or colour) and list or tables.slice(list, 1, MOST_LISTED)
  tables.extend(lines, { "", terminal.paint(style, colour or "bold", heading) })
  local cells = tables.map(shown, function(row)
    return cells_of(row, colour, style)
  end)
  for index, line in ipairs(terminal.columns(cells, "llrlrrl")) do
    lines[#lines + 1] = line
    for _, detail in tables.each(details and { details(shown[index]) }) do
      lines[#lines + 1] = "      " .. terminal.paint(style, "faint", text.one_line(detail))
    end
  end
  tables.append(lines, #shown < #list and ("  and %d more (-v lists them)"):format(#list - #shown))
end

---@param lines string[]
---@param failures { name: string, failure: bench.Failure }[]
---@param style bench.Style
function terminal.add_failures(lines, failures, style)
  if #failures > 0 then
    tables.extend(lines, { "", terminal.paint(style, "red", "Failed") })
  end
  for _, failed in ipairs(failures) do
    lines[#lines + 1] = text.one_line(("  %s: %s"):format(failed.name, failed.failure.message))
    for line in text.harmless(failed.failure.output or ""):gmatch "[^\n]+" do
      lines[#lines + 1] = "      | " .. line
    end
    tables.append(lines, failed.failure.log and "      log: " .. text.one_line(failed.failure.log))
  end
end

return terminal
