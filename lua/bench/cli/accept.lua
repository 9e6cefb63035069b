local Store = require "bench.store"
local acceptance = require "bench.history.acceptance"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local identity = require "bench.history.identity"
local lookup = require "bench.store.lookup"
local output = require "bench.cli.output"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local text = require "bench.util.text"
local units = require "bench.util.units"

local accept = {
  summary = "Mark a known regression as the new level.",
  example = "bench accept f-1a2b3c4d --note 'the price of checksums'",
}

---@param parser table
function accept.define(parser)
  parser
    :argument(
      "result",
      "A finding's id, or the id, label or git ref that regressed; by default, each series' last regression."
    )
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
  local name, rules = options.result, rule_lists.of(nil, options)
  local accepted = name and identity.is_id(name) and acceptance.of_finding(store, name, options, rules)
    or acceptance.of_results(store, name and lookup.listings(store, name, options), options, rules)
  if #accepted == 0 then
    errors.usage(
      "there is no open regression%s to accept. bench findings lists those that are open",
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
