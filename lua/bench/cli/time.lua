local Report = require "bench.report"
local check = require "bench.core.check"
local details = require "bench.report.details"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local output = require "bench.cli.output"
local process = require "bench.process"
local rule_lists = require "bench.recipe.rules"
local timing = require "bench.run.time"

local time = {
  summary = "Measure commands side by side, without a recipe. The first is the base.",
  example = "bench time -L level 1,9 'gzip -{level} -c big.txt'",
}

---@param parser table
function time.define(parser)
  parser:argument("command", "It gets a shell only if it needs one."):args "+"
  flags.effort(parser)
  parser:flag("-N --no-shell", "Never use a shell.")
  flags.option(parser, "-S --shell", "SHELL", "Always use this shell; none is the same as -N.")
  flags
    .option(parser, "-p --prepare", "CMD", "Run before each run. Once for all commands, or once for each.", check.text)
    :count "*"
  flags.option(parser, "-C --conclude", "CMD", "Run after each run. Likewise.", check.text):count "*"
  flags.option(parser, "-s --setup", "CMD", "Run before a command's first run.", check.text)
  flags.option(parser, "-c --cleanup", "CMD", "Run after a command's last run.", check.text)
  parser
    :option("-L --parameter-list", "Fill {NAME} with each of the values. May be repeated.")
    :args(2)
    :argname({ "NAME", "A,B,C" })
    :count "*"
  parser
    :option("-P --parameter-scan", "Fill {NAME} with each number from MIN to MAX.")
    :args(3)
    :argname { "NAME", "MIN", "MAX" }
  flags.option(parser, "-D --parameter-step-size", "STEP", "The step of -P; 1 by default.")
  flags.option(parser, "-n --command-name", "NAME", "A name for each command, in order."):count "*"
  parser:flag("-i --ignore-failure", "Accept any exit status.")
  flags.option(parser, "--input", "FILE", "Standard input for every run.")
  flags.option(
    parser,
    "--output",
    "null|pipe",
    "Where standard output goes; null by default.",
    check.one_of("null", "pipe")
  )
  flags.option(parser, "--timeout", "SECONDS", "For each run; an hour by default.", check.seconds)
  parser:flag("--simulate", "Add one run under valgrind, for an instruction count that repeats.")
  flags.option(parser, "--export-json", "FILE", "Write hyperfine's JSON.")
  flags.option(parser, "--export-markdown", "FILE", "Write a Markdown table.")
  flags.rules(parser)
  flags.reporter(parser, "time")
  flags.store(parser)
end

---@param report bench.Report
---@param style bench.Style
---@return string
local function render(report, style)
  local subject, lines = report.results[1], {}
  for _, case in ipairs(subject.cases) do
    lines[#lines + 1] = table.concat(details.case(case, { colour = style.colour }, not style.verbose), "\n") .. "\n\n"
  end
  return (table.concat(lines) .. details.against_first(report, style)):gsub("\n+$", "") .. "\n"
end

---@param options table
---@return integer
function time.run(options)
  local report = Report.new()
  rule_lists.of(nil, options) -- these files may add a reporter too
  output.reporter(options, "time")
  process.catch_signals()
  timing.run(options, report)
  if options.format == "text" and (not options.quiet or report:status() > 0) then
    output.write(render(report, output.style(options)))
  else
    output.report(report, options)
  end
  for _, export in ipairs { { "hyperfine-json", options.export_json }, { "time-table", options.export_markdown } } do
    local format, path = export[1], export[2]
    if path == "-" then
      output.write(report:render(format))
    elseif path then
      errors.must(fs.write(path, report:render(format)))
    end
  end
  return report:status() == errors.FAILED and errors.FAILED or 0
end

return time
