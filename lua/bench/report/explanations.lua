-- An explanation in a few lines.
local markdown = require "bench.report.markdown"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.explanations
local explanations = {}

local TOP = 3

---@param cause bench.Cause
---@param unit string
---@return string interval
local function interval_of(cause, unit)
  local low, high = table.unpack(cause.interval or {})
  return low and low ~= high and ("[%s, %s]"):format(units.difference(low, unit), units.difference(high, unit)) or ""
end

---@param cause bench.Cause
---@param quote fun(name: string): string
---@return string words on where it is, and what the diff has to do with it
local function remarks_on(cause, quote)
  local words = tables.flatten(
    cause.file and quote(text.shorten(cause.file, 100) .. (cause.line and ":" .. cause.line or "")) or nil,
    cause.inclusive and "with all that it calls" or nil,
    cause.was and "with " .. text.some(tables.map(cause.was, quote)) or nil,
    cause.changed and "changed" or nil,
    cause.caller and "through " .. quote(cause.caller) .. (cause.caller_changed and " (changed)" or "") or nil
  )
  return table.concat(words, ", ")
end

---@param explanation bench.Explanation
---@param shown integer of its causes
---@return string line on the rest, and on how it was made
local function footer(explanation, shown)
  local unit, hidden = explanation.unit, #explanation.causes - shown
  local whole = math.abs((explanation.head or 0) - (explanation.base or 0))
  local rest = explanation.unexplained or 0
  local words = tables.flatten(
    shown == 0 and "nothing stands out" or nil,
    hidden > 0 and text.count(hidden, "more cause") or nil,
    math.abs(rest) > whole / 100 and units.difference(rest, unit) .. " unexplained" or nil,
    "by "
      .. explanation.method
      .. ((explanation.pairs or 1) > 1 and (" on %d pairs"):format(explanation.pairs) or "")
      .. (explanation.layouts and " in new layouts" or "")
  )
  return table.concat(words, "; ")
end

---@param name string
---@return string
local function as_is(name)
  return text.shorten(name, 80)
end

---@param explanation bench.Explanation
---@param most? integer causes; all by default
---@return string[][] cells of each cause: its difference, interval, name and place
---@return string[] notes
function explanations.cells(explanation, most)
  if explanation.problem then
    return {}, { "not explained: " .. text.one_line(explanation.problem) }
  end
  local shown = tables.slice(explanation.causes, 1, most)
  local cells = tables.map(shown, function(cause)
    local difference = units.difference(cause.difference, explanation.unit)
    return tables.map(
      { difference, interval_of(cause, explanation.unit), as_is(cause.name), remarks_on(cause, as_is) },
      text.one_line
    )
  end)
  return cells, tables.map(tables.flatten(footer(explanation, #shown), explanation.notes), text.one_line)
end

---@param explanation bench.Explanation
---@param style bench.Style
---@param most? integer causes; three by default, and all with -v
---@return string[] lines for the terminal
function explanations.lines(explanation, style, most)
  local cells, notes = explanations.cells(explanation, not style.verbose and (most or TOP) or nil)
  local lines = tables.map(terminal.columns(cells, "rll"), function(line)
    return line:sub(3)
  end)
  return tables.extend(lines, notes)
end

---@param lines string[] gain a section on those that say anything
---@param list bench.Explanation[]
---@param style bench.Style
---@param words? string of each heading, with a place for the case and the metric
function explanations.add_section(lines, list, style, words)
  for _, explanation in ipairs(list) do
    local heading = text.one_line((words or "Why %s %s regressed"):format(explanation.case, explanation.metric))
    local graph = explanation.artifacts and explanation.artifacts[1]
    tables.extend(lines, { "", terminal.paint(style, "bold", heading) })
    for _, line in
      ipairs(
        tables.flatten(
          explanations.lines(explanation, style),
          graph and "flame graph, in the store: " .. text.one_line(graph)
        )
      )
    do
      lines[#lines + 1] = "  " .. line
    end
  end
end

---@param name string
---@return string
local function as_code(name)
  return markdown.code(text.shorten(name, 120))
end

---@param explanation bench.Explanation
---@param most? integer causes; three by default
---@return string block
function explanations.markdown(explanation, most)
  local heading = ("Why %s %s regressed:"):format(as_code(explanation.case), as_code(explanation.metric))
  if explanation.problem then
    return ("%s not explained: %s\n"):format(heading, markdown.plain(explanation.problem))
  end
  local shown = tables.slice(explanation.causes, 1, most or TOP)
  local items = tables.map(shown, function(cause)
    local size =
      text.trim(units.difference(cause.difference, explanation.unit) .. " " .. interval_of(cause, explanation.unit))
    local remarks = remarks_on(cause, as_code)
    return ("- %s %s%s\n"):format(as_code(cause.name), markdown.plain(size), remarks ~= "" and ": " .. remarks or "")
  end)
  local rest =
    table.concat(tables.flatten(footer(explanation, #shown), tables.slice(explanation.notes or {}, 1, TOP)), "; ")
  return ("%s %s\n\n%s"):format(heading, markdown.plain(rest), table.concat(items))
end

---@param list? bench.Explanation[]
---@param rows bench.Row[]
---@return bench.Explanation[] those of the rows, in their order
function explanations.of(list, rows)
  return tables.map(rows, function(row)
    return tables.filter(list or {}, function(one)
      return one.case == row.case and one.metric == row.metric
    end)[1]
  end)
end

return explanations
