local Store = require "bench.store"
local csv = require "bench.report.csv"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local finding_list = require "bench.report.finding_list"
local findings = require "bench.history.findings"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local recipes = require "bench.recipe"
local rule_lists = require "bench.recipe.rules"
local stored_series = require "bench.store.series"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trend = require "bench.report.trend"
local trends = require "bench.history.trends"

local history = {
  summary = "Show the findings, and the trends with their steps and creep.",
  example = "bench history -k 'compress*' --metric wall_time",
}

---@param parser table
function history.define(parser)
  flags.viewing(parser)
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "These metrics, in place of the watched ones. May be repeated."):count "*"
  flags.scope(parser)
  flags.format(parser, { "text", "json", "markdown", "csv" })
end

local SCREEN, MOST_FINDINGS = 24, 8 -- lines, and findings of two lines each

---@param sketches bench.TrendSketch[]
---@param format "text"|"markdown"
---@param style bench.Style
---@return string
local function by_scope(sketches, format, style)
  local groups = tables.group(sketches, function(sketch)
    return sketch.title
  end)
  return table.concat(
    tables.map(groups, function(group)
      return trend[format](group, style)
    end),
    "\n"
  )
end

---The worst findings, and the series that moved if there is room for them. The rest is counted.
---@param found bench.Finding[]
---@param sketches bench.TrendSketch[]
---@param style bench.Style
---@param is_picked boolean the series were asked for, so all are shown
---@return string
local function as_text(found, sketches, style, is_picked)
  local urgent = tables.filter(found, function(finding)
    return tables.contains({ "open", "suspected", "changed", "environment" }, finding.state)
  end)
  local shown = style.verbose and found or tables.slice(urgent, 1, MOST_FINDINGS)
  local lines = finding_list.lines(shown, style)
  lines[#lines + 1] = finding_list.tally(found) .. (#shown < #found and " (bench findings --all lists them)" or "")
  local moved = tables.filter(sketches, function(sketch)
    return sketch.events[1] or style.verbose or is_picked
  end)
  local series, counts = by_scope(moved, "text", style), {}
  if not (style.verbose or is_picked) and #lines + select(2, series:gsub("\n", "")) + 3 > SCREEN then
    series, counts = "", { text.count(#moved, "series", "series") .. " with steps, creep or breaks" }
  end
  tables.append(counts, #moved < #sketches and text.count(#sketches - #moved, "quiet series", "quiet series"))
  local blocks = { table.concat(lines, "\n") .. "\n" }
  tables.append(blocks, series ~= "" and series)
  tables.append(blocks, counts[1] and table.concat(counts, " and ") .. " (-v shows all, and -k picks some)\n")
  return table.concat(blocks, "\n")
end

---@param options table
function history.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.existing(options.store, recipe and recipe.dir)
  local format, count, sketches = options.format, 0, {}
  -- Points are written series by series: all those of a large store do not fit in memory.
  local function write(one)
    local carried = stored_series.carried(store, one.case, one.timeline, one.points)
    one = carried[1] and tables.merge(one, { carried = carried }) or one
    if format == "json" then
      output.write((count > 0 and ",\n" or "\n") .. document.compact(trend.fields(one)))
    elseif format == "csv" then
      output.write(trend.csv(one))
    else
      sketches[#sketches + 1] = trend.sketch(one)
    end
    count = count + 1
  end
  local rules = rule_lists.of(recipe, options)
  output.write(
    format == "json" and ('{"schema":%d,"series":['):format(document.SCHEMA) or format == "csv" and csv.HEADER or ""
  )
  local found = format ~= "csv" and findings.listed(store, options, rules, write) or {}
  if format == "csv" then
    trends.each(store, options, rules, write)
  end
  local is_picked = options.all or #options.k + #options.metric > 0
  if count == 0 and not options.all then
    trends.each(store, tables.merge(options, { all = true }), rules, write) -- such as a CSV that names no direction
  end
  if format == "json" then
    output.write(('\n],"findings":%s}\n'):format(document.compact(tables.map(found, document.finding))))
  elseif format == "markdown" then
    local list = found[1] and ("### Findings\n%s\n"):format(finding_list.markdown(found)) or ""
    output.write(list .. by_scope(sketches, format, output.style(options)))
  elseif format == "text" then
    output.write(count == 0 and "no series\n" or as_text(found, sketches, output.style(options), is_picked))
  end
  if count == 0 and #options.k + #options.metric > 0 then
    errors.usage "no series has such a case and metric"
  end
end

return history
