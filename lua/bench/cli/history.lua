local Store = require "bench.store"
local csv = require "bench.report.csv"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local recipes = require "bench.recipe"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
local trend = require "bench.report.trend"
local trends = require "bench.history.trends"

local history =
  { summary = "Show trends, with their steps and creep.", example = "bench history -k 'compress*' --metric wall_time" }

---@param parser table
function history.define(parser)
  flags.viewing(parser)
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "These metrics, in place of the watched ones. May be repeated."):count "*"
  flags.scope(parser)
  flags.format(parser, { "text", "json", "markdown", "csv" })
end

---@param options table
function history.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.existing(options.store, recipe and recipe.dir)
  local format, count, sketches = options.format, 0, {}
  -- Points are written series by series: all those of a large store do not fit in memory.
  local function write(one)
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
  trends.each(store, options, rules, write)
  if count == 0 and not options.all then
    trends.each(store, tables.merge(options, { all = true }), rules, write) -- such as a CSV that names no direction
  end
  local groups = tables.group(sketches, function(sketch)
    return sketch.title
  end)
  for index, group in ipairs(groups) do
    output.write((index > 1 and "\n" or "") .. trend[format](group, output.style(options)))
  end
  output.write(format == "json" and "\n]}\n" or format == "text" and count == 0 and "no series\n" or "")
  if count == 0 and #options.k + #options.metric > 0 then
    errors.usage "no series has such a case and metric"
  end
end

return history
