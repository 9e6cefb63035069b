-- The command line: picks a command, and turns whatever it raises into a message and a status.
local errors = require "bench.util.errors"
local log = require "bench.util.log"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local cli = {}

---Each is the file of that name in this folder.
---@class bench.CliCommand
---@field summary string
---@field example string
---@field define fun(parser: table)
---@field parse? fun(arguments: string[]): table? in place of the usual parser
---@field run fun(options: table): integer?

cli.COMMANDS =
  text.words "run try time compare import export list show history findings accept bisect explain report serve token publish init doctor gc exec"

cli.PURPOSE = "tells a project which commit made it slower, larger or less efficient"

---@param name string
---@return bench.CliCommand
function cli.command(name)
  return (require("bench.cli." .. (name == "init" and "init_recipe" or name)))
end

---@return string
local function help()
  local lines = {
    "Usage: bench RECIPE [flags]",
    "       bench COMMAND [arguments] [flags]",
    "",
    "bench " .. cli.PURPOSE .. ".",
    "",
  }
  for _, name in ipairs(cli.COMMANDS) do
    lines[#lines + 1] = ("   %-9s %s"):format(name, cli.command(name).summary)
  end
  return table.concat(lines, "\n")
    .. "\n\nbench COMMAND --help lists a command's flags.\nExample: bench init && bench bench.lua\n"
end

---cron gives next to no environment, and a git hook gives one that points at its own repository.
local function mend_environment()
  if (os.getenv "PATH" or "") == "" then
    system.setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
  end
  system.setenv("HOME", os.getenv "HOME" or system.home())
  for name in ("GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_OBJECT_DIRECTORY GIT_PREFIX"):gmatch "%S+" do
    system.setenv(name, nil)
  end
  -- A stray json.lua in the current folder must not be taken for a library.
  package.path, package.cpath = package.path:gsub(";%./[^;]*", ""), package.cpath:gsub(";%./[^;]*", "")
  math.randomseed(string.unpack("i8i8", system.random_bytes(16)))
end

---@param name string
---@return table parser
function cli.parser(name)
  local command = cli.command(name)
  local parser = require "argparse"("bench " .. name, command.summary, "Example:\n   " .. command.example)
  parser:help_max_width(100):usage_max_width(100)
  command.define(parser)
  parser:flag("-q --quiet", "Print nothing unless there is news, such as a regression or a failure.")
  parser:flag("-v --verbose", "Say more; twice, also show tracebacks."):count "*"
  return parser
end

---Takes the command's name out of the arguments. General flags may stand before it.
---@param arguments string[]
---@return string name
local function take_command(arguments)
  local at = 1
  while
    arguments[at]
    and (arguments[at]:find "^%-[qv]+$" or arguments[at]:find "^%-%-store" or arguments[at]:find "^%-%-format")
  do
    at = at + ((arguments[at] == "--store" or arguments[at] == "--format") and 2 or 1)
  end
  local word = arguments[at] or ""
  if tables.contains(cli.COMMANDS, word) then
    return table.remove(arguments, at)
  elseif word:find "^%a+$" and not require("bench.fs").exists(word) then
    errors.usage('"%s" is neither a command nor a recipe%s', word, text.suggest(word, cli.COMMANDS))
  end
  return "run"
end

---@param arguments string[]
---@return integer? status
local function dispatch(arguments)
  local first = arguments[1]
  if first == "--version" then
    print("bench " .. system.version)
    return 0
  elseif first == "help" and arguments[2] then
    arguments = { arguments[2], "--help" }
  elseif not first or first == "--help" or first == "-h" or first == "help" then
    (first and io.stdout or io.stderr):write(help())
    return first and 0 or errors.USAGE
  end
  mend_environment()
  local name = take_command(arguments)
  local command = cli.command(name)
  local options = command.parse and command.parse(arguments)
  if not options then
    require("bench.cli.flags").complete_duet(arguments)
    local ok, parsed = cli.parser(name):pparse(arguments)
    options = ok and parsed or errors.usage("%s\nbench %s --help lists what it takes", parsed, name)
  end
  log.level = options.quiet and 0 or 1 + options.verbose
  return command.run(tables.read_only(options))
end

---@param raised bench.Error
---@return integer status
function cli.complain(raised)
  log.error("%s", log.level >= 3 and raised.traceback and raised.message .. "\n" .. raised.traceback or raised.message)
  return raised.status
end

---@param arguments string[]
---@return integer status
function cli.main(arguments)
  local ok, outcome = errors.catch(dispatch, arguments)
  log.status ""
  local status = not ok and cli.complain(outcome) or outcome or 0
  return system.interrupted() and 128 + system.interrupted() or status
end

return cli
