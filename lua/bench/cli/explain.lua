local Workspace = require "bench.run.workspace"
local across = require "bench.run.across"
local artifacts = require "bench.store.artifacts"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local explaining = require "bench.triage.explaining"
local explanations = require "bench.report.explanations"
local files = require "bench.explain.files"
local flags = require "bench.cli.flags"
local judged_rows = require "bench.judge.rows"
local measure_commit = require "bench.run.measure_commit"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local picks = require "bench.recipe.picks"
local planning = require "bench.run.planning"
local process = require "bench.process"
local result = require "bench.core.result"
local run_settings = require "bench.run.settings"
local side_by_side = require "bench.measure.side_by_side"
local stopping = require "bench.judge.stopping"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

local explain = {
  summary = "Say where a difference arose: by function, allocation site, symbol or system call.",
  example = "bench explain bench.lua -k 'compress[level=9]' --base v1.2",
}

local SHOWN = 10 -- causes, without -v
local MEASURING_BUDGET = 4 -- seconds, to learn which metric moved and by how much

---@param parser table
function explain.define(parser)
  parser
    :argument("what", "A recipe; or two profiles, OLD and NEW: callgrind, folded stacks, perf script or pprof.")
    :args "1-2"
  flags.cases(parser)
  flags.option(
    parser,
    "--metric",
    "NAME",
    "The metric; by default the watched one that changed most, or else the time."
  )
  flags.option(parser, "--base", "REF", "What to compare with; by default the parent, or HEAD for uncommitted changes.")
  flags.option(parser, "--across", "PARAM=VALUE", "Compare with the case that has this value, or with this variant.")
  flags.option(parser, "--ref", "REF", "The commit to explain.")
  flags.option(parser, "--repo", "PATH|URL", "The repository, in place of the recipe's.")
  flags.option(parser, "--variant", "NAME", "The variant to build."):count "0-1"
  flags.option(parser, "--profiler", "NAME", "The profiler; by default one that suits the metric, or the files.")
  flags.option(parser, "--output-dir", "DIR", "Also write the flame graph and the folded stacks there.")
  flags.set(parser)
  flags.rules(parser)
  flags.effort(parser)
  flags.confirmation(parser)
  flags.format(parser, { "text", "json", "markdown" })
  flags.store(parser)
end

---@param explanation bench.Explanation
---@param options table
---@param lines string[] that lead the text
---@param fields table that lead the JSON
---@param folder? string that holds its artifacts
local function show(explanation, options, lines, fields, folder)
  local style = output.style(options)
  if options.format == "json" then
    output.write(document.encode(tables.merge(fields, { explanations = { explanation } })))
  elseif options.format == "markdown" then
    output.write(explanations.markdown(explanation, SHOWN))
  else
    lines[#lines + 1] = ""
    for _, line in ipairs(explanations.lines(explanation, style, SHOWN)) do
      lines[#lines + 1] = "  " .. line
    end
    tables.extend(
      lines,
      explanation.artifacts and { "", "flame graph: " .. text.one_line(folder .. "/" .. explanation.artifacts[1]) }
    )
    output.write(table.concat(lines, "\n") .. "\n")
  end
end

---@param options table
local function of_files(options)
  local explanation = files.explain(options.what[1], options.what[2], options)
  local before, after =
    units.format(explanation.base, explanation.unit), units.format(explanation.head, explanation.unit)
  local change = units.percent(explanation.head / explanation.base - 1)
  show(
    explanation,
    options,
    { text.one_line(("%s: %s → %s, %s"):format(explanation.metric, before, after, change)) },
    {},
    options.output_dir
  )
end

---@param rows bench.Row[]
---@param options table
---@return bench.Row
local function row_to_explain(rows, options)
  local measured = tables.filter(rows, function(row)
    return row.base and row.head
  end)
  local picked = tables.filter(measured, function(row)
    return picks.includes(options.k, row.case)
  end)
  local names = tables.keys(tables.index(picked[1] and picked or measured, "case"))
  if #names > 1 then
    errors.usage("explain needs one case. Pick it with -k from %s", text.some(names, 8))
  elseif not names[1] then
    errors.raise(errors.FAILED, "there is nothing to compare: %s", (rows[1] or {}).reason or "the case was skipped")
  end
  local own = picked[1] and picked or measured
  local by_metric, watched = tables.index(own, "metric"), tables.filter(own, function(row)
    return row.watched
  end)
  table.sort(watched, judged_rows.is_worse)
  if options.metric then
    local hint = text.suggest(options.metric, tables.keys(by_metric))
    return by_metric[options.metric] or errors.usage('%s has no metric "%s"%s', names[1], options.metric, hint)
  end
  return tables.filter(watched, function(row)
    return row.status == "new"
  end)[1] or tables.filter(watched, judged_rows.is_time)[1] or watched[1] or own[1]
end

---@param workspace bench.Workspace
---@param cases bench.Case[]
---@param options table
---@return bench.Report report of an ordinary measurement, which stays out of the history
local function measure(workspace, cases, options)
  local task = planning.tasks(workspace, cases)[1]
  local head = task.revision --[[@as bench.Revision]]
  if not options.across then
    task.base = task.base
      or head.changes and workspace.source:revision(head.sha)
      or workspace.source:parent(head)
      or errors.usage("%s has no parent. Name a --base", result.short_commit(head.sha))
  end
  local effort = side_by_side.effort(workspace.settings, cases[1].workload)
  task.limits = stopping.limits(tables.merge(effort, { budget = options.budget or MEASURING_BUDGET }))
  local outcome = measure_commit(workspace, task)
  return outcome.raised and error(outcome.raised) or outcome.report
end

---@param options table
---@return integer status
local function of_recipe(options)
  local picked = picking.recipes(options.what, options)
  local recipe, cases, status = picked[1].recipe, picked[1].cases, 0
  if #picked > 1 or #cases > 1 then
    errors.usage("explain needs one case. Pick it with -k from %s", text.some(tables.pluck(cases, "name"), 8))
  end
  if options.across and not options.across:find "^variant=" then
    cases = across.with_reference(recipe.cases, cases[1], options.across)
  end
  process.catch_signals()
  local given = tables.merge(
    options,
    { base = options.base or "none", variant = { options.variant or "default" }, no_confirm = true }
  )
  local fixed = { in_history = false, publishes = false, request = false, commits = false }
  if options.across and options.across:find "^variant=" then
    given.variant = { options.variant }
  end
  local settings = run_settings.of(recipe, given, fixed)
  if not settings.repo then
    errors.usage 'explain needs a repository. Give the project a "repo", or name two profiles'
  elseif settings.variants[2] then
    errors.usage(
      "explain needs one variant. Pick it with --variant from %s",
      text.some(tables.pluck(settings.variants, "name"), 8)
    )
  end
  Workspace.within(settings, function(workspace)
    local report = measure(workspace, cases, options)
    if report:status() >= errors.FAILED then
      output.report(report, options)
      status = errors.FAILED
      return
    end
    local comparison = report.comparisons[#report.comparisons] or { rows = {} }
    local row, style = row_to_explain(comparison.rows, options), output.style(options)
    local explanation = explaining.add(workspace, comparison, row)
      or errors.usage("no profiler suits the metric %s. Name one with --profiler, or another --metric", row.metric)
    local by_id, lines = tables.index(report.results, "id"), {}
    local head, base = by_id[comparison.head], by_id[comparison.base]
    local heading = ("%s: %s\nagainst %s"):format(
      text.one_line(head.project),
      terminal.title(head),
      comparison.base_names and text.one_line(comparison.base_names[row.case]) or terminal.title(base, head)
    )
    terminal.add_section(lines, heading, nil, { row }, style, function()
      return row.verdict .. ": " .. row.reason
    end)
    if options.output_dir then
      artifacts.copy({ explanation }, workspace.dir, options.output_dir)
    end
    show(explanation, options, tables.slice(lines, 2), document.fields(report), options.output_dir or workspace.dir)
    status = explanation.problem and errors.FAILED or 0
  end)
  return status
end

---@param options table
---@return integer?
function explain.run(options)
  return (options.what[2] and of_files or of_recipe)(options)
end

return explain
