local Store = require "bench.store"
local acceptance = require "bench.history.acceptance"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local lookup = require "bench.store.lookup"
local output = require "bench.cli.output"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local text = require "bench.util.text"
local units = require "bench.util.units"

local accept = {
  summary = "Mark a known regression as the new level.",
  example = "bench accept HEAD -k 'compress*' --note 'the price of checksums'",
}

---@param parser table
function accept.define(parser)
  parser
    :argument("result", "The id, label or git ref that regressed; by default, each series' last regression.")
    :args "?"
  flags.option(parser, "--note", "TEXT", "Why it is acceptable."):count(1)
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "Only these metrics. May be repeated."):count "*"
  flags.scope(parser)
  flags.rules(parser)
  flags.store(parser)
end

---@param options table
function accept.run(options)
  local store <close> = Store.existing(options.store)
  local listings = options.result and lookup.listings(store, options.result, options)
  local accepted = acceptance.accept(store, listings, options, rule_lists.of(nil, options))
  if #accepted == 0 then
    errors.usage(
      "there is no open regression%s to accept. bench history shows where they are",
      options.result and " at " .. options.result or ""
    )
  end
  for _, one in ipairs(options.quiet and {} or accepted) do
    local change = one.change and " " .. units.percent(one.change) or ""
    output.write(
      text.one_line(("accepted %s %s%s at %s"):format(one.case, one.metric, change, result.short_commit(one.point)))
        .. "\n"
    )
  end
end

return accept
