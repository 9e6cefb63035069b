local Source = require "bench.build.source"
local Try = require "bench.try"
local Workspace = require "bench.run.workspace"
local check = require "bench.core.check"
local checkout = require "bench.build.checkout"
local cli = require "bench.cli"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local git = require "bench.git"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local process = require "bench.process"
local run_settings = require "bench.run.settings"
local tables = require "bench.util.tables"
local try_report = require "bench.report.try"

local try = {
  summary = "Measure your uncommitted edit against the last one, and against HEAD.",
  example = "bench try bench.lua -k 'parse*' --watch",
}

local WATCH_INTERVAL = 0.3 -- seconds

---@param parser table
function try.define(parser)
  parser:argument("recipe", "A recipe; bench.lua by default."):args "?"
  flags.cases(parser)
  parser:flag("--watch", "Try each change that is saved, until Ctrl-C.")
  parser:flag("--explain", "Profile what has changed, and say where the time moved.")
  flags.option(parser, "--profiler", "NAME", "The profiler for that; by default one that suits the metric.")
  flags.option(parser, "--variant", "NAME", "The variant to build.")
  flags
    .option(
      parser,
      "--select",
      "affected|all",
      "Whether to skip the cases that the edit cannot affect.",
      check.one_of("affected", "all")
    )
    :default "affected"
  flags.set(parser)
  flags.rules(parser)
  flags.effort(parser)
  flags.layouts(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param options table
---@return bench.Settings settings
---@return bench.Case[] cases
local function settings_of(options)
  local picked = picking.recipes({ options.recipe or "bench.lua" }, options)
  if #picked ~= 1 then
    errors.usage "try takes one recipe"
  end
  local recipe = picked[1].recipe
  recipe.plan = tables.merge({ duet = "auto" }, recipe.plan)
  local given = tables.merge(options, { base = "none", variant = { options.variant or "default" } })
  local fixed = { isolate = recipe.project.isolate == true }
  for _, name in ipairs { "in_history", "publishes", "request", "commits", "ref", "time_limit" } do
    fixed[name] = false
  end
  local settings = run_settings.of(recipe, given, fixed)
  if not settings.repo or git.is_url(settings.repo) then
    errors.usage 'try needs a working tree. Give the project a "repo" on this machine, such as "."'
  end
  return settings, picked[1].cases
end

---@param settings bench.Settings
---@param cases bench.Case[]
---@param options table
---@return integer status
local function try_once(settings, cases, options)
  local status, style, is_text = 0, output.style(options), options.format == "text"
  Workspace.within(settings, function(workspace)
    local tried = Try.run(workspace, cases)
    status = tried.report:status()
    if is_text and (not options.quiet or tried.report:has_news()) then
      output.write(try_report.text(tried, style))
    end
    local goes_on = not tried.raised and status < errors.FAILED
    local _ <close> = errors.finally(function()
      if not is_text then
        output.write(try_report.json(tried))
      end
    end)
    if tried.raised then
      error(tried.raised)
    elseif goes_on and options.explain then
      local reference = tried:explain()
      output.write(is_text and try_report.explained(reference, style) or "")
    end
    if goes_on then
      tried:prepare_next()
    end
  end)
  return status
end

---@param settings bench.Settings
---@return fun(): string? state_now of the working tree and the recipe; nil while it cannot be told
local function state_reader(settings)
  local source = errors.must(Source.open(assert(settings.repo), fs.absolute(settings.store_dir)))
  return function()
    local ok, tree = errors.catch(Workspace.tree_of, settings, source)
    return ok and checkout.digest(source, tree) .. (fs.sha256(settings.recipe.path) or "") or nil
  end
end

---A mistake, such as a recipe that was saved half-written, is told, and the watch goes on.
---@param settings bench.Settings
---@param options table
local function watch(settings, options)
  local state_now, tried, seen = state_reader(settings), nil, nil
  while true do
    local state = state_now()
    -- An editor may save several files in a row.
    if state and state ~= tried and state == (seen or state) then
      tried = state
      local ok, raised = errors.catch(function()
        local now, cases = settings_of(options)
        try_once(now, cases, options)
      end)
      if not ok and raised.status > errors.FAILED then
        error(raised)
      elseif not ok then
        cli.complain(raised)
      end
      log.info "\nwaiting for a change; Ctrl-C ends this"
    end
    seen = state
    process.sleep(WATCH_INTERVAL)
    process.check_interrupt()
  end
end

---@param options table
---@return integer? status
function try.run(options)
  local settings, cases = settings_of(options)
  process.catch_signals()
  if options.watch then
    return watch(settings, options)
  end
  return try_once(settings, cases, options)
end

return try
