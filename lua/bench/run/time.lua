-- `bench time`: makes a recipe out of a command line, and measures it.
local Store = require "bench.store"
local Workspace = require "bench.run.workspace"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local log = require "bench.util.log"
local measure_commit = require "bench.run.measure_commit"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local recipes = require "bench.recipe"
local run_settings = require "bench.run.settings"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local timing = {}

local MAX_COMMANDS = 200 -- each is set up before the first runs

---Splits a command as a shell would, without expanding anything.
---@param command string
---@return string[] words
---@return boolean plain nothing in it means anything else to a shell
local function split(command)
  ---@type string[], string?, any, any
  local words, word, plain, at = {}, nil, true, 1
  while at <= #command do
    local character = command:sub(at, at)
    local piece
    if character == "'" then
      piece, at = command:match("^'([^']*)'()", at)
    elseif character == '"' then
      local close = command:gsub("\\.", "__"):find('"', at + 1, true)
      piece, at = close and command:sub(at + 1, close - 1), close and close + 1
      plain, piece = plain and piece and not piece:find "[$`]", piece and piece:gsub('\\(["\\$`])', "%1")
    elseif character == "\\" then
      piece, at = command:sub(at + 1, at + 1), at + 2
    else
      plain = plain and not character:find "[|&;<>()$`*?[#~!{}\n]"
      piece, at = character:find "%S" and character or nil, at + 1
    end
    if not at then
      errors.usage("a quote is not closed in: %s", command)
    end
    tables.append(words, not piece and word)
    word = piece and (word or "") .. piece
  end
  words[#words + 1] = word
  return words, plain and true or false
end

---@param options table
---@return string[] values of -P, with as many decimals as were given
local function scan(options)
  local _, first, last = table.unpack(options.parameter_scan)
  local step, decimals = options.parameter_step_size or "1", 0
  for _, number in ipairs { first, last, step } do
    if not number:find "^-?%d*%.?%d+$" then
      errors.usage('-P and -D take numbers, not "%s"', number)
    end
    decimals = math.min(math.max(decimals, #(number:match "%.(%d+)" or "")), 15)
  end
  local count = tonumber(step) > 0 and math.floor((last - first) / step + 1e-9) + 1 or 0
  if count < 1 or count > MAX_COMMANDS then
    errors.usage("-P from %s to %s in steps of %s must give 1 to %d values", first, last, step, MAX_COMMANDS)
  end
  local values = {}
  for index = 1, count do
    values[index] = ("%." .. decimals .. "f"):format(first + (index - 1) * step)
  end
  return values
end

---@param options table
---@return { command: string, params: table<string, string> }[]
local function expand(options)
  local lists = tables.map(options.parameter_list, function(given)
    return {
      given[1],
      tables.map(text.split(given[2]:gsub("\\,", "\0"), ","), function(value)
        return (value:gsub("%z", ","))
      end),
    }
  end)
  tables.append(lists, options.parameter_scan and { options.parameter_scan[1], scan(options) })
  local entries = tables.map(options.command, function(command)
    return { command = command, params = {} }
  end)
  for _, list in ipairs(lists) do
    local longer = {}
    for _, value in ipairs(list[2]) do
      for _, entry in ipairs(entries) do
        longer[#longer + 1] = { command = entry.command, params = tables.merge(entry.params, { [list[1]] = value }) }
      end
    end
    entries = #longer <= MAX_COMMANDS and longer
      or errors.usage("these parameters make more than %d commands", MAX_COMMANDS)
  end
  return entries
end

---@param flag string
---@param given string[]
---@param count integer of commands
---@return fun(index: integer): string?
local function for_each_command(flag, given, count)
  if #given > 1 and #given ~= count then
    errors.usage("%s is given %d times. Give it once, or once for each of the %d commands", flag, #given, count)
  end
  return function(index)
    return given[index] or given[1]
  end
end

---A shell's start-up would hide a short command, so it is left out where it would change nothing.
---If one command needs it, all get it, so that they stay comparable.
---@param commands string[]
---@param options table
---@return fun(command: string): string[]
local function launcher(commands, options)
  local shell = options.shell ~= "none" and options.shell ~= "default" and split(options.shell or "") or {}
  for _, command in tables.each(not options.no_shell and options.shell ~= "none" and not shell[1] and commands) do
    local ok, words, plain = pcall(split, command)
    if not (ok and plain and words[1] and (words[1]:find "^[^=]*/" or process.which(words[1]))) then
      shell = { "/bin/sh" }
    end
  end
  return function(command)
    local words = shell[1] and tables.extend(tables.slice(shell, 1), { "-c", command }) or split(command)
    return command:find "%S" and words or errors.usage "a command is empty"
  end
end

---@param options table
---@return bench.Case[]
local function cases_of(options)
  local entries = expand(options)
  local commands = tables.map(entries, function(entry)
    return placeholders.fill(entry.command, entry.params)
  end)
  local launch, seen, cases = launcher(commands, options), {}, {}
  local prepare, conclude =
    for_each_command("-p", options.prepare, #entries), for_each_command("-C", options.conclude, #entries)
  if #options.command_name > #entries then
    errors.usage("-n is given %d times, for %s", #options.command_name, text.count(#entries, "command"))
  end
  for index, entry in ipairs(entries) do
    -- As in hyperfine, a parameter's value is part of the command's text.
    local function filled(template)
      return template and template:find "%S" and placeholders.fill(template, entry.params) or nil
    end
    local shared_name = #options.command_name == 1 and next(entry.params) and options.command_name[1]
    local name = text.one_line(filled(options.command_name[index] or shared_name or nil) or commands[index])
    seen[name] = (seen[name] or 0) + 1
    local workload = {
      command = launch(commands[index]),
      before_each = filled(prepare(index)),
      after_each = filled(conclude(index)),
      setup = filled(options.setup),
      teardown = filled(options.cleanup),
      stdin = options.input,
      timeout = options.timeout,
      simulate = options.simulate,
      exit_codes = options.ignore_failure and "any" or nil,
      verbatim = true,
    }
    name = seen[name] > 1 and ("%s (%d)"):format(name, seen[name]) or name
    cases[index] = { name = name, workload = workload, params = entry.params, fingerprint = fingerprints.of(workload) }
  end
  return cases
end

---Commands whose setups differ may each need theirs to be the last one run, so they cannot take turns.
---@param cases bench.Case[]
---@return boolean
local function can_take_turns(cases)
  return #tables.keys(tables.index(
    tables.map(cases, function(case)
      return { setup = case.workload.setup or "" }
    end),
    "setup"
  )) == 1
end

---The result is kept if there is a store to keep it in, or a trace to look at later.
---@param options table
---@param report bench.Report
function timing.run(options, report)
  local recipe = recipes.new "time"
  recipe.dir, recipe.cases, recipe.project.name = fs.absolute ".", cases_of(options), "time"
  recipe.plan.confirm = false -- it shows what it measured, and raises no alarm
  local settings = run_settings.of(
    recipe,
    options,
    { base = "none", in_history = false, publishes = false, discard_output = options.output ~= "pipe" }
  )
  local store_dir = settings.store_dir
  local keeps = options.store or os.getenv "BENCH_STORE" or options.trace or Store.exists(store_dir)
  local store <close> = keeps and Store.open(store_dir) or nil
  local temporary = errors.must(fs.temporary_folder())
  local _ <close> = errors.finally(function()
    fs.remove(temporary .. "/tmp")
    os.remove(temporary) -- unless it holds the log of a failure
  end)
  if not can_take_turns(recipe.cases) then
    for _, case in ipairs(recipe.cases) do
      local workload = case.workload
      workload.before_each = ("(%s) && (%s)"):format(workload.setup, workload.before_each or ":")
      workload.setup = nil
    end
    log.info "the commands take turns and their setups differ, so each setup runs before each run"
  end
  local task = { variant = settings.variants[1], cases = recipe.cases, against_first = true }
  local outcome = measure_commit(Workspace.new(settings, temporary, store), task)
  report:absorb(outcome.report)
  if outcome.raised then
    error(outcome.raised)
  end
end

return timing
