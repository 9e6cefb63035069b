-- One series over time, for `bench history`.
local csv = require "bench.report.csv"
local layout = require "bench.report.layout"
local markup = require "bench.report.markup"
local report_json = require "bench.report.json"
local result = require "bench.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local trend = {}

---@param one bench.Trend
---@param step bench.TrendStep
---@param is_creep boolean
---@return string
local function describe(one, step, is_creep)
  local size = step.change and one.unit ~= "ratio" and units.percent(step.change)
    or units.difference(step.difference, one.unit)
  local span = step.from and ("%s to %s"):format(result.short_commit(step.from), result.short_commit(step.to))
  local place = is_creep and "creep from " .. (span or "")
    or "step at " .. result.short_commit(step.commit or step.label or step.result)
  local words = { ("%s: %s"):format(place, size), step.verdict }
  words[#words + 1] = span and not is_creep and "may be any of " .. span or nil
  words[#words + 1] = step.commits and not is_creep and ("in the %d commits up to it"):format(step.commits) or nil
  words[#words + 1] = step.accepted and "accepted: " .. step.accepted or nil
  return table.concat(words, ", ")
end

---@param one bench.Trend
---@return { words: string, colour?: string }[]
local function events_of(one)
  local events = {}
  for _, list in ipairs { one.steps, one.creep } do
    for _, step in ipairs(list) do
      local colour = not step.accepted and (step.verdict == "regressed" and "red" or step.verdict and "green") or nil
      events[#events + 1] = { words = describe(one, step, list == one.creep), colour = colour }
    end
  end
  for _, gap in ipairs(one.breaks) do
    local point = one.points[gap.index]
    local name = result.short_commit(point.commit or point.label or point.result)
    events[#events + 1] = { words = ("break at %s: the command, dataset, build settings or unit changed"):format(name) }
  end
  return events
end

---@param one bench.Trend
---@return string[] cells
local function cells_of(one)
  local first, last = one.points[1], one.points[#one.points]
  local span = ("%s → %s"):format(units.format(first.value, first.unit), units.format(last.value, last.unit))
  return {
    one.case,
    one.metric,
    layout.sparkline(tables.pluck(one.points, "value"), 40),
    span,
    text.count(#one.points, "point"),
  }
end

---@param one bench.Trend
---@param style bench.Style
---@return string
function trend.text(one, style)
  local lines = layout.columns({ tables.map(cells_of(one), text.one_line) }, "l")
  for _, event in ipairs(events_of(one)) do
    lines[#lines + 1] = "      " .. layout.paint(style, event.colour, text.one_line(event.words))
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param one bench.Trend
---@return string
function trend.markdown(one)
  local cells = cells_of(one)
  local lines = {
    ("- %s %s %s %s\n"):format(markup.code(one.case), markup.code(one.metric), cells[3], markup.plain(cells[4])),
  }
  for _, event in ipairs(events_of(one)) do
    lines[#lines + 1] = ("  - %s\n"):format(markup.plain(event.words))
  end
  return table.concat(lines)
end

---@param one bench.Trend
---@return string
function trend.csv(one)
  return table.concat(tables.map(one.points, function(point)
    return csv.line {
      point.commit,
      point.date,
      one.case,
      one.metric,
      point.value,
      point.unit,
      one.better,
      one.project,
      one.variant,
      one.environment,
    }
  end))
end

---@param one bench.Trend
---@return table fields for JSON
function trend.fields(one)
  local function with_nulls(step)
    return report_json.with_nulls(step, "commit change")
  end
  local fields =
    tables.merge(one, { steps = tables.map(one.steps, with_nulls), creep = tables.map(one.creep, with_nulls) })
  fields.key, fields.timeline, fields.settings = nil, nil, nil
  fields.points = tables.map(one.points, function(point)
    local shown =
      { commit = point.commit, label = point.label, result = point.result, date = point.date, value = point.value }
    shown.low, shown.high, shown.paired_change = point.low, point.high, point.paired_change
    return report_json.with_nulls(shown, "commit")
  end)
  return fields
end

return trend
