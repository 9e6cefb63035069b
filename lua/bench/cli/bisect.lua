local Report = require "bench.report"
local Workspace = require "bench.run.workspace"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local process = require "bench.process"
local run_settings = require "bench.run.settings"
local search = require "bench.triage.bisect"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local bisect =
  { summary = "Find the commit behind a change.", example = "bench bisect bench.lua v1.2..main -k 'compress[level=9]'" }

---@param parser table
function bisect.define(parser)
  parser:argument("recipe", "The recipe.")
  parser:argument("range", "GOOD..BAD, along first parents.")
  flags.cases(parser)
  flags.option(parser, "--metric", "NAME", "The metric; by default the watched one that changed most.")
  flags.option(parser, "--repo", "PATH|URL", "The repository, in place of the recipe's.")
  flags.option(parser, "--variant", "NAME", "The variant to build."):count "0-1"
  flags.set(parser)
  flags.rules(parser)
  flags.effort(parser)
  flags.confirmation(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param found bench.Bisection
---@return string
local function describe(found)
  local subject = found.metric and found.case .. " " .. found.metric or found.case
  local lines = { subject .. ": " .. found.reason }
  if found.commit then
    local change = found.change and " by " .. units.percent(found.change) or ""
    lines = {
      ('%s "%s"'):format(found.commit, found.subject),
      ("changed %s%s against its parent (%s)"):format(subject, change, found.reason),
    }
  end
  tables.append(
    lines,
    found.candidates
      and (found.confirmed and "it is one of " or "the search ended at ") .. table.concat(found.candidates, " ")
  )
  tables.append(
    lines,
    found.next_range
      and ("to search %s branch, bisect %s"):format(found.commit and "the merged" or "that", found.next_range)
  )
  tables.append(lines, found.skipped[1] and "skipped: " .. table.concat(found.skipped, " "))
  return table.concat(tables.map(lines, text.one_line), "\n") .. "\n"
end

---@param options table
---@return integer
function bisect.run(options)
  local picked = picking.recipes({ options.recipe }, options)
  local recipe, cases, report = picked[1].recipe, picked[1].cases, Report.new()
  if #picked > 1 or #cases > 1 then
    errors.usage("bisect needs one case. Pick it with -k from %s", text.some(tables.pluck(cases, "name"), 8))
  end
  process.catch_signals()
  local given = tables.merge(options, { base = "none", variant = { options.variant } })
  local settings = run_settings.of(recipe, given)
  if not settings.repo then
    errors.usage 'bisect needs a repository. Give the project a "repo"'
  end
  local asked = options.metric and { metric = { options.metric }, watch = true, ignore = false }
  local fixed = {
    in_history = false,
    publishes = false,
    request = false,
    rules = tables.extend(tables.slice(settings.rules, 1), { asked }),
  }
  local is_undecided
  Workspace.within(tables.read_only(tables.merge(settings, fixed)), function(workspace)
    local found = search.run(workspace, cases[1], options.range, options.metric, report)
    is_undecided = found.undecided
    local fields = tables.merge(document.fields(report), document.with_nulls(found, "commit"))
    output.write(
      options.format == "json" and document.encode(fields)
        or (report.failed and report:render "text" or "") .. describe(found)
    )
  end)
  return (report.failed or is_undecided) and errors.FAILED or 0
end

return bisect
