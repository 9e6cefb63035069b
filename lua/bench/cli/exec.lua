local errors = require "bench.util.errors"
local fs = require "bench.fs"
local recipes = require "bench.recipe"
local tables = require "bench.util.tables"

local exec = {
  summary = "Run a Lua script with bench's primitives.",
  example = [[bench exec -e 'print(require("bench").git.open("."):commit("HEAD").subject)']],
}

---@param parser table
function exec.define(parser)
  parser:argument("script", "A file, - for standard input, or with -e the code itself.")
  parser:argument("arguments", "The script's `arg` and `...`."):args "*"
  parser:flag("-e", "The script is Lua code.")
end

---What follows the script is the script's, even if it looks like a flag.
---@param arguments string[]
---@return table? options nil leaves the arguments to the usual parser
function exec.parse(arguments)
  local options, at = { verbose = 0 }, 1
  while arguments[at] == "-e" or (arguments[at] or ""):find "^%-v+$" do
    options.e = options.e or arguments[at] == "-e"
    options.verbose, at = options.verbose + select(2, arguments[at]:gsub("v", "")), at + 1
  end
  options.script, options.arguments = arguments[at], tables.slice(arguments, at + 1)
  return options.script and (options.e or not options.script:find "^%-.") and options or nil
end

---@param options table
---@return integer status what the script returns, if that is a whole number
function exec.run(options)
  local chunk, mistake
  if options.e or options.script == "-" then
    chunk, mistake = load(options.e and options.script or io.read "a", "=script", "t")
  else
    chunk = recipes.compile(options.script)
  end
  recipes.require_from(fs.parent(fs.absolute(options.e and "script" or options.script)))
  _G.arg = tables.merge(options.arguments, { [0] = options.script })
  local returned = errors.call(chunk or errors.usage("%s", mistake), table.unpack(options.arguments))
  return math.type(returned) == "integer" and returned or 0
end

return exec
