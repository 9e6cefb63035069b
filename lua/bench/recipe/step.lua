-- Runs a recipe's command or function that is not itself measured, and describes a failure.
local errors = require "bench.util.errors"
local fields = require "bench.recipe.fields"
local fs = require "bench.fs"
local placeholders = require "bench.recipe.placeholders"
local process = require "bench.process"
local secrets = require "bench.util.secrets"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local step = {}

step.MARKERS = system.prefix .. "/share/bench/markers"
step.SUITES = system.prefix .. "/share/bench/lua/plugins/suites"
step.LOG_LIMIT = 16 << 20

---Where and how the commands of one build or case run.
---@class bench.Place
---@field context bench.Context
---@field values table<string, any> for placeholders
---@field cwd string
---@field env table<string, string> whole
---@field timeout number
---@field log string

local FOLDERS = text.words "build dataset dir markers recipe_dir scratch state"
local SEARCH_PATHS = text.words [[PATH LD_LIBRARY_PATH LD_PRELOAD LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH
  PKG_CONFIG_PATH CMAKE_PREFIX_PATH PYTHONPATH CLASSPATH PERL5LIB RUBYLIB GEM_PATH NODE_PATH GOPATH]]

---A search path has no way to escape its separator. The folder would be passed over, and the
---system's own program or library be measured in place of the build's.
---@param name string
---@param template string
---@param values table<string, any>
local function check_search_path(name, template, values)
  local is_search_path = tables.contains(SEARCH_PATHS, name) or name:find "PATH$" and template:find ":"
  for _, folder in tables.each(is_search_path and FOLDERS) do
    if placeholders.names(template)[folder] and tostring(values[folder]):find ":" then
      local message = '{%s} cannot go into $%s, since a ":" would cut it in two: %s. Move the %s to a path without one'
      errors.usage(message, folder, name, values[folder], folder == "recipe_dir" and "recipe" or "store or folder")
    end
  end
end

---@param values table<string, any> for placeholders
---@param ... table<string, any>? the recipe's variables, later ones winning
---@return table<string, string> env the whole environment
function step.environment(values, ...)
  local env = process.environment()
  -- The marks and metrics of a bench that is measuring this one are not for its commands.
  for _, name in
    ipairs(
      tables.extend(
        text.words "BENCH_COMMIT BENCH_MARKS BENCH_MARKS_REPLY BENCH_METRICS BENCH_PADDING BENCH_TURNS PWD",
        tables.keys(secrets.names)
      )
    )
  do
    env[name] = nil
  end
  env.BENCH_INSIDE, env.BENCH_MARKERS = "1", step.MARKERS
  for name, value in pairs(tables.merge(...)) do
    env[name] = step.variable(name, value, values) or nil
  end
  return env
end

---@param name string
---@param template string|number|boolean false takes the variable out
---@param values table<string, any> for placeholders
---@return string|false
function step.variable(name, template, values)
  check_search_path(name, text.spell(template), values)
  return template and placeholders.fill(text.spell(template), values)
end

---@param action bench.Step
---@param context any
---@return bench.Command command with its placeholders still in it
function step.command(action, context)
  if type(action) ~= "function" then
    return action
  end
  local command = errors.call(action, context)
  if not fields.is_command(command) then
    errors.usage("%s: this function must return a command: a string or a list of words", errors.place_of(action))
  end
  return command
end

---@param message string
---@param log? string
---@return bench.Failure
function step.failure(message, log)
  local whole = log and fs.read(log) or ""
  local redacted = text.redact(whole) -- a recipe may pass a token on
  if log and redacted ~= whole then
    errors.must(fs.write(log, redacted))
  end
  local lines = text.split(text.harmless((fs.tail(log or "", 4096):gsub("%s+$", ""))), "\n")
  local output = table.concat(
    tables.map(tables.slice(lines, #lines - 14), function(line)
      return text.shorten(text.redact(line), 300)
    end),
    "\n"
  )
  return { message = text.redact(message), output = output ~= "" and output or nil, log = log and fs.absolute(log) }
end

---@param place bench.Place
---@param more? bench.ProcessOptions
---@return bench.ProcessOptions
function step.options(place, more)
  return tables.merge({
    cwd = place.cwd,
    env = place.env,
    inherit = false,
    timeout = place.timeout,
    stdout = place.log,
    stderr = place.log,
    output_limit = step.LOG_LIMIT,
  }, more)
end

---@param outcome bench.Outcome
---@return bench.Status
function step.status(outcome)
  return outcome.outcome == "timeout" and "timeout" or "failed"
end

---A function may do the work itself, or return a command that does.
---@param what string such as "setup"
---@param action? bench.Step
---@param place bench.Place
---@return string? problem
---@return bench.Status? status
function step.run(what, action, place)
  if type(action) == "function" then
    local ok, returned = errors.try(action, place.context)
    process.check_interrupt()
    if not ok then
      return ("%s failed: %s"):format(what, returned.message), "failed"
    end
    action = fields.is_command(returned) and returned or nil
  end
  if action then
    ---@cast action bench.Command
    local outcome = process.run(placeholders.command(action, place.values), step.options(place))
    if not outcome.ok then
      return ("%s failed: %s"):format(what, outcome.problem), step.status(outcome)
    end
  end
end

return step
