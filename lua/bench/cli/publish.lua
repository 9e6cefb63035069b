local check = require "bench.core.check"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local process = require "bench.process"
local resend = require "bench.run.resend"

local publish = {
  summary = "Send what could not be sent, or the results that are named.",
  example = "bench publish recipes/pull-request.lua report.json --pr 12",
}

---@param parser table
function publish.define(parser)
  parser
    :argument(
      "what",
      "A recipe, whose publishers are used; then files, folders or stored results. Without results, what waits in the store."
    )
    :args "*"
  flags.option(parser, "--to", "PUBLISHER", "Only this one. Without a recipe, --set gives its options."):count "*"
  flags.option(parser, "--pr", "N", "The pull request to comment on.", check.whole(1))
  parser:flag("--drop", "Forget what waits, in place of sending it.")
  flags.set(parser)
  flags.load(parser)
  flags.lock(parser)
  flags.store(parser)
end

---@param options table
---@return integer
function publish.run(options)
  process.catch_signals()
  return resend.run(options) and 0 or errors.FAILED
end

return publish
