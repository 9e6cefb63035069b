-- Writes to standard output, and to --output-dir.
local Report = require "bench.report"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local plugins = require "bench.core.plugins"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local output = {}

---@param options table
---@return bench.Style
function output.style(options)
  local colour = system.terminal_width(1) ~= nil and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  return { colour = colour, verbose = options.verbose > 0, store = options.store and fs.absolute(options.store) }
end

---Call it once the recipes and rules are loaded, and before anything is measured.
---@param options table
---@param command string
---@return bench.Reporter reporter that --format names
function output.reporter(options, command)
  local known = Report.formats(command)
  if not tables.contains(known, options.format) then
    errors.usage("--format: %s", plugins.unknown("reporter", options.format, known))
  end
  return (plugins.find("reporter", options.format))
end

local BROKEN_PIPE = 32

---@param content string
---@return boolean arrived false if the pipe was closed, which is no error
function output.write(content)
  log.status ""
  local ok, problem, code = io.stdout:write(text.redact(content))
  if ok then
    ok, problem, code = io.stdout:flush()
  end
  if not ok and code ~= BROKEN_PIPE then
    errors.fatal("cannot write to standard output: %s", problem)
  end
  return ok ~= nil
end

---With -q the text is printed only if it has news. A format for programs always is.
---@param report bench.Report
---@param options table
---@return boolean arrived
function output.report(report, options)
  local arrived = true
  if options.format ~= "text" then
    for _, message in ipairs(report.messages) do
      log.info("%s", message)
    end
  end
  if options.format ~= "text" or not options.quiet or report:needs_attention() then
    arrived = output.write(report:render(options.format, output.style(options)))
  end
  if options.output_dir then
    require("bench.report.output_dir").write(options.output_dir, report)
  end
  return arrived
end

return output
