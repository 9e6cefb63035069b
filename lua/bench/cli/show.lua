local Report = require "bench.report"
local Store = require "bench.store"
local details = require "bench.report.details"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local judge = require "bench.judge"
local lookup = require "bench.store.lookup"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local result = require "bench.core.result"
local results = require "bench.store.results"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"

local show = { summary = "Show a stored result: its runs and metrics.", example = "bench show HEAD~1 -k 'compress*'" }

---@param parser table
function show.define(parser)
  parser:argument("result", "An id, label or git ref; the last result by default."):args "?"
  parser:flag("--list", "List the stored results instead.")
  flags.cases(parser)
  flags.scope(parser)
  flags.reporter(parser, "show")
  flags.load(parser)
  flags.store(parser)
end

---@param listings bench.Listing[]
---@param options table
local function list(listings, options)
  local rows = tables.map(listings, function(one)
    local name = one.label or one.commit_sha and result.short_commit(one.commit_sha) or "-"
    return tables.map(
      { one.id:sub(1, 9), one.date, one.project, name, one.role, one.variant, one.environment, one.status },
      text.one_line
    )
  end)
  local lines = terminal.columns(
    tables.extend({ text.words "result date project commit role variant environment status" }, rows),
    "l"
  )
  output.write(
    options.format == "json" and document.encode { listings = listings } or table.concat(lines, "\n") .. "\n"
  )
end

---@param options table
function show.run(options)
  output.reporter(options, "show")
  local store <close> = Store.existing(options.store)
  if options.list then
    list(results.list(store, options), options)
    return
  end
  local subject = options.result and lookup.best(store, lookup.listings(store, options.result, options))
    or results.latest(store, options)
    or errors.usage("%s holds no result yet", store.dir)
  subject = picking.cases(subject, options.k)
  if #subject.cases == 0 and #options.k > 0 then
    errors.usage('no case of %s matches "%s"', result.title(subject), table.concat(options.k, ", "))
  elseif options.format == "text" then
    output.write(details.render(subject, output.style(options)))
    return
  end
  local report = Report.new()
  report:add_results { subject }
  if options.format ~= "json" then
    report.comparisons = { (judge.compare(nil, subject, { rules = rule_lists.of(nil, {}) })) }
  end
  output.write(report:render(options.format))
end

return show
