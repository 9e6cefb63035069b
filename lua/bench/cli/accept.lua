local Store = require "bench.store"
local acceptance = require "bench.history.acceptance"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local identity = require "bench.history.identity"
local lookup = require "bench.store.lookup"
local output = require "bench.cli.output"
local result = require "bench.core.result"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"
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
  flags.option(parser, "--note", "TEXT", "Why it is acceptable.")
  parser:flag("--undo", "Withdraw the acceptance, so that the regression is open again.")
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "Only these metrics. May be repeated."):count "*"
  flags.scope(parser)
  flags.rules(parser)
  flags.store(parser)
end

---@param store bench.Store
---@param options table
---@return bench.Acceptance[] those that were made or withdrawn
local function change(store, options)
  local name, rules = options.result, rule_lists.of(nil, options)
  local is_finding = name and identity.is_id(name)
  local listings = name and not is_finding and lookup.listings(store, name, options) or nil
  if options.undo then
    local withdrawn = acceptance.undo(store, listings or name, options, rules)
    return withdrawn[1] and withdrawn
      or errors.usage("nothing is accepted at %s. bench findings --all shows what is", name)
  end
  local accepted = is_finding and acceptance.of_finding(store, name, options, rules)
    or acceptance.of_results(store, listings, options, rules)
  local message = "there is no open regression%s to accept. bench findings lists those that are open"
  return accepted[1] and accepted or errors.usage(message, name and " at " .. name or "")
end

---@param options table
function accept.run(options)
  if options.undo and not options.result then
    errors.usage "--undo needs the finding or the commit that was accepted"
  elseif not options.undo and not options.note then
    errors.usage "missing option '--note': say why the regression is acceptable"
  end
  local store <close> = Store.existing(options.store)
  local changed = change(store, options)
  for _, one in tables.each(not options.quiet and changed) do
    local words = ("%s %s %s%s at %s"):format(
      options.undo and "withdrew the acceptance of" or "accepted",
      one.case,
      one.metric,
      one.change and " " .. units.percent(one.change) or "",
      result.short_commit(one.point)
    )
    output.write(text.one_line(words) .. "\n")
  end
end

return accept
