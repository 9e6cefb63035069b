-- Flags that several commands share.
local Report = require "bench.report"
local check = require "bench.core.check"
local fields = require "bench.recipe.fields"
local lock = require "bench.core.lock"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local flags = {}

---Adds an option whose value is checked as a recipe's field would be.
---@param parser table
---@param names string
---@param argument string
---@param description string
---@param kind? bench.Type
---@return table option
function flags.option(parser, names, argument, description, kind)
  return parser:option(names, description):argname(argument):convert(function(word)
    local value, expected, hint = (kind or check.name)(word, { path = "", line = 0 }, names)
    if value == nil and tonumber(word) then
      value = (kind or check.name)(tonumber(word), { path = "", line = 0 }, names)
    end
    return value,
      value == nil and ('%s must be %s, not "%s"%s'):format(names:match "%S+$", expected, word, hint or "") or nil
  end)
end

---@param parser table
function flags.store(parser)
  flags.option(parser, "--store", "DIR", "The store; by default $BENCH_STORE, or .bench at the top of the repository.")
end

---For a command that has formats of its own.
---@param parser table
---@param formats string[]
function flags.format(parser, formats)
  flags
    .option(parser, "--format", "FORMAT", "One of " .. table.concat(formats, ", ") .. ".", check.one_of(table.unpack(formats)))
    :default(formats[1])
end

---For a command that prints a report. Its recipe may add a reporter, so output.reporter checks the name.
---@param parser table
---@param command string
function flags.reporter(parser, command)
  local description = ("One of %s, or a reporter of your own."):format(table.concat(Report.formats(command), ", "))
  flags.option(parser, "--format", "FORMAT", description):default "text"
end

---@param parser table
function flags.cases(parser)
  flags.option(parser, "-k", "GLOB", "Only the cases with such a name. May be repeated."):count "*"
end

---@param parser table
function flags.set(parser)
  parser
    :option("--set", "Give a value to the recipe's bench.option.")
    :argname("KEY=VALUE")
    :count("*")
    :init({})
    :action(function(options, _, word)
      local key, value = word:match "^([^=]+)=(.*)$"
      if not key then
        require("bench.util.errors").usage('--set takes KEY=VALUE, not "%s"', word)
      end
      options.set = tables.merge(options.set, { [key] = value })
    end)
end

---@param parser table
function flags.scope(parser)
  flags.option(parser, "--project", "NAME", "Only this project.")
  flags.option(parser, "--variant", "NAME", "Only this variant.")
  flags.option(parser, "--environment", "NAME", "Only this environment.")
end

---@param parser table
function flags.rules(parser)
  flags.option(parser, "--rules", "FILE", "More rules, which override the others. May be repeated."):count "*"
  flags.load(parser)
  flags.option(parser, "--threshold", "AMOUNT", "The smallest change that counts, such as 2%.", fields.threshold)
end

---For the commands that show a store's series.
---@param parser table
---@param all? string what --all means, if not more metrics
function flags.viewing(parser, all)
  parser:argument("recipe", "A recipe whose store and rules to use."):args "?"
  parser:flag("--all", all or "Every metric, not only the watched ones.")
  flags.rules(parser)
  flags.set(parser)
  flags.store(parser)
end

---@param parser table
function flags.load(parser)
  flags
    .option(parser, "--load", "FILE", "A Lua file that adds plugins. May be repeated.")
    :count("*")
    :action(function(options, _, path)
      options.load = tables.extend(options.load or {}, { path })
      require("bench.recipe").load(path)
    end)
end

---@param parser table
function flags.reading(parser)
  flags.option(parser, "--from", "FORMAT", "The files' format; by default it is told from their content.")
  flags.option(
    parser,
    "--decimal",
    "point|comma",
    "The decimal mark, where a CSV leaves it open.",
    check.one_of("point", "comma")
  )
  flags.option(parser, "--date-order", "dmy|mdy", "The order of day and month, likewise.", check.one_of("dmy", "mdy"))
  local encoding = check.type("an encoding that iconv -l lists, such as windows-1252", text.is_encoding)
  flags.option(
    parser,
    "--encoding",
    "NAME",
    "The encoding of files without a byte-order mark; UTF-8 by default.",
    encoding
  )
end

---@param parser table
function flags.lock(parser)
  flags
    .option(parser, "--lock-timeout", "SECONDS", "How long to wait for another bench; 6 hours by default.", check.seconds)
    :action(function(_, _, seconds)
      lock.patience = seconds
    end)
end

---@param parser table
function flags.effort(parser)
  flags.option(parser, "-r --runs", "N", "Exactly this many runs of each side.", check.whole(1))
  flags.option(parser, "-m --min-runs", "N", "At least this many, whatever the budget.", check.whole(1))
  flags.option(parser, "-M --max-runs", "N", "At most this many; 200 by default.", check.whole(1))
  flags.option(parser, "-w --warmup", "N", "Unmeasured runs first; 1 by default.", check.whole(0))
  flags.option(parser, "--budget", "SECONDS", "The time for a case; 30 by default.", check.seconds)
  parser:flag("--fast", "A quarter of the budget."):action(function(options)
    -- A recipe can shorten its own work too.
    options.fast, options.set = true, tables.merge({ fast = "true" }, options.set)
  end)
  local duet = "Run the sides at once on one core, and compare CPU time; or in slices; or as trial runs allow."
  parser
    :option("--duet", duet)
    :argname("slices|auto")
    :args("?")
    :action(function(options, _, words)
      options.duet = words[1] == "true" or words[1]
    end)
    :choices { "slices", "auto", "true" }
  parser:flag("--trace", "Sample CPU, memory and I/O every 100 ms.")
  flags.option(parser, "--environment", "NAME", "The name of this machine; by default its CPU, cores and system.")
  flags.lock(parser)
end

---A bare `--duet` must not take the next argument for its value.
---@param arguments string[] each gains one
function flags.complete_duet(arguments)
  for at, word in ipairs(arguments) do
    if word == "--" then
      break
    elseif word == "--duet" and arguments[at + 1] ~= "slices" and arguments[at + 1] ~= "auto" then
      arguments[at] = "--duet=true"
    end
  end
end

---For the commands that build commits.
---@param parser table
function flags.confirmation(parser)
  parser:flag("--no-confirm", "Do not measure an interesting row again.")
  flags.layouts(parser)
end

---@param parser table
function flags.layouts(parser)
  local meaning = "When to link anew for each pair; by default where the programs differ."
  flags.option(parser, "--layouts", "auto|confirm|always|off", meaning, function(word, ...)
    return check.one_of("auto", "confirm", "always", "off")(word == "false" and "off" or word, ...)
  end)
end

return flags
