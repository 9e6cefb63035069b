-- One series over time, for `bench history`.
local csv = require "bench.report.csv"
local document = require "bench.report.document"
local markdown = require "bench.report.markdown"
local result = require "bench.core.result"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

local trend = {}

---@param one bench.Trend
---@param step bench.TrendStep
---@param is_creep boolean
---@return string
function trend.step_words(one, step, is_creep)
  local size = step.change and one.unit ~= "ratio" and units.percent(step.change)
    or units.difference(step.difference, one.unit)
  local span = step.from and ("%s to %s"):format(result.short_commit(step.from), result.short_commit(step.to))
  local place = is_creep and "creep from " .. (span or "")
    or "step at " .. result.short_commit(step.commit or step.label or step.result)
  local words = { ("%s: %s"):format(place, size), step.verdict }
  tables.append(words, span and not is_creep and "may be any of " .. span)
  tables.append(words, step.commits and not is_creep and ("in the %d commits up to it"):format(step.commits))
  tables.append(words, step.accepted and "accepted: " .. step.accepted)
  return table.concat(words, ", ")
end

---@param one bench.Trend
---@return { words: string, colour?: string }[]
local function events_of(one)
  local events = {}
  for _, list in ipairs { one.steps, one.creep } do
    for _, step in ipairs(list) do
      local colour = not step.accepted and (step.verdict == "regressed" and "red" or step.verdict and "green") or nil
      events[#events + 1] = { words = trend.step_words(one, step, list == one.creep), colour = colour }
    end
  end
  for _, gap in ipairs(one.breaks) do
    local point = one.points[gap.index]
    local name = result.short_commit(point.commit or point.label or point.result)
    events[#events + 1] = { words = ("break at %s: the command, dataset, build settings or unit changed"):format(name) }
  end
  local aside = #tables.pluck(one.points, "aside")
  tables.append(
    events,
    aside > 0 and { words = text.count(aside, "point") .. " from other branches, left out of the steps" }
  )
  return events
end

---@param one bench.Trend
---@return string[] cells
local function cells_of(one)
  local first, last = one.points[1], one.points[#one.points]
  local drawn = series.drawn(one.points)
  local span = ("%s → %s"):format(units.format(drawn[1], first.unit), units.format(drawn[#drawn], last.unit))
  return {
    one.case,
    one.metric,
    terminal.sparkline(drawn, 40),
    span,
    text.count(#one.points, "point") .. (one.carried and (", and %d carried over"):format(#one.carried) or ""),
  }
end

---What text and Markdown show of a series. It is small enough to keep for all of them.
---@class bench.TrendSketch
---@field title string
---@field cells string[]
---@field events { words: string, colour?: string }[]

---@param one bench.Trend
---@return bench.TrendSketch
function trend.sketch(one)
  local title = ("%s, variant %s, on %s"):format(one.project, one.variant, one.environment)
  return { title = text.one_line(title), cells = tables.map(cells_of(one), text.one_line), events = events_of(one) }
end

---@param sketches bench.TrendSketch[] with one title
---@param style bench.Style
---@return string
function trend.text(sketches, style)
  local lines = { terminal.paint(style, "bold", sketches[1].title) }
  for index, line in ipairs(terminal.columns(tables.pluck(sketches, "cells"), "l")) do
    lines[#lines + 1] = line
    for _, event in ipairs(sketches[index].events) do
      lines[#lines + 1] = "      " .. terminal.paint(style, event.colour, text.one_line(event.words))
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param sketches bench.TrendSketch[] with one title
---@return string
function trend.markdown(sketches)
  local lines = { "### " .. markdown.plain(sketches[1].title) }
  for _, sketch in ipairs(sketches) do
    local case, metric, sparkline, span = table.unpack(sketch.cells)
    lines[#lines + 1] = ("- %s %s %s %s"):format(
      markdown.code(case),
      markdown.code(metric),
      sparkline,
      markdown.plain(span)
    )
    for _, event in ipairs(sketch.events) do
      lines[#lines + 1] = "  - " .. markdown.plain(event.words)
    end
  end
  return table.concat(lines, "\n") .. "\n"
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
    local shown = document.with_nulls(step, "commit change")
    shown.span = nil
    return shown
  end
  local fields =
    tables.merge(one, { steps = tables.map(one.steps, with_nulls), creep = tables.map(one.creep, with_nulls) })
  fields.key, fields.row, fields.timeline, fields.settings, fields.older = nil, nil, nil, nil, nil
  fields.acceptances, fields.reaches = nil, nil
  fields.points = tables.map(one.points, function(point)
    local shown =
      { commit = point.commit, label = point.label, result = point.result, date = point.date, value = point.value }
    shown.low, shown.high, shown.paired_change = point.low, point.high, point.paired_change
    shown.aside, shown.level = point.aside and true, point.level
    return document.with_nulls(shown, "commit")
  end)
  return fields
end

return trend
