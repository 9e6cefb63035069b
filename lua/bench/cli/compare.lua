local Report = require "bench.report"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local judge = require "bench.judge"
local log = require "bench.util.log"
local operands = require "bench.import.operands"
local output = require "bench.cli.output"
local picks = require "bench.recipe.picks"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local compare = {
  summary = "Compare two files, folder trees or stored results.",
  example = "bench compare logs/2.9.2 logs/2.9.3 --history logs/*",
}

---@param parser table
function compare.define(parser)
  parser:argument("old", "A file, a folder, or a stored result's id, label or git ref.")
  parser:argument("new", "Likewise.")
  parser:option("--history", "Earlier results, to learn each series' spread from."):argname("PATH"):args "+"
  flags.cases(parser)
  flags.reading(parser)
  flags.scope(parser)
  flags.rules(parser)
  flags.set(parser)
  flags.reporter(parser, "compare")
  flags.option(parser, "--output-dir", "DIR", "Also write the report there, as JSON and Markdown.")
  flags.store(parser)
end

---@param subject bench.Result
---@param picked table<string, boolean>
---@return string[]
local function picked_names(subject, picked)
  return tables.map(subject.cases, function(case)
    return picked[case.name] and case.name or nil
  end)
end

---@param options table
---@return integer
function compare.run(options)
  local rules = rule_lists.of(nil, options)
  local reporter = output.reporter(options, "compare")
  local old, new, past, store = operands.find(options, reporter.unjudged)
  local _ <close> = store
  local broken = tables.merge(old.found and old.found.broken, new.found and new.found.broken)
  -- What a broken file held is unknown, not added or removed.
  local function is_left_out(name)
    local file = name:match "^[^:]*"
    return broken[file] or broken[file .. ".gz"] or broken[file .. ".GZ"] or not picks.includes(options.k, name)
  end
  local status = next(broken) and errors.USAGE or 0
  local report = Report.new()
  report.operands, report.is_left_out = { old, new }, is_left_out
  report:add_results { old.result, new.result }
  if reporter.unjudged then
    output.write(report:render(reporter.name))
    return status
  end
  local names = {}
  for _, case in ipairs(tables.extend(tables.slice(old.result.cases, 1), new.result.cases)) do
    names[case.name] = not is_left_out(case.name) or nil
  end
  if not next(names) and #options.k > 0 then
    errors.usage('no case matches "%s"', table.concat(options.k, ", "))
  end
  report.picked = options.k[1] and names
  local comparison, used =
    judge.compare(old.result, new.result, { rules = rules, past = past, cases = names, is_final = true })
  report.comparisons[1] = comparison
  if #options.k == 0 then
    rule_lists.warn_of_unused(rules, used)
  end
  output.report(report, options)
  local old_names, new_names = picked_names(old.result, names), picked_names(new.result, names)
  if old_names[1] and new_names[1] and #old_names + #new_names == #tables.keys(names) then
    local message = "nothing was compared, since the two sides have no case in common: the old has %s, and the new %s"
    log.error(message, text.some(old_names, 3), text.some(new_names, 3))
    status = errors.USAGE
  end
  return math.max(status, report:status())
end

return compare
