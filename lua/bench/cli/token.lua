local Store = require "bench.store"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local tokens = require "bench.store.tokens"

local token = { summary = "Add, list or revoke the tokens of bench serve.", example = "bench token add ci" }

---@param parser table
function token.define(parser)
  parser:argument("action", "What to do."):choices { "add", "list", "revoke" }
  parser:argument("name", "Whose token it is."):args "?"
  parser:flag("--read-only", "It may not upload.")
  flags.store(parser)
end

---@param options table
function token.run(options)
  local name = options.name and text.one_line(options.name)
  if options.action ~= "list" and not (name or ""):find "%S" then
    errors.usage("bench token %s needs a name", options.action)
  end
  local store <close> = options.action == "add" and Store.open(Store.locate(options.store))
    or Store.existing(options.store)
  if options.action == "add" then
    output.write(
      (tokens.add(store, name, not options.read_only) or errors.usage('there is a token "%s" already', name)) .. "\n"
    )
    log.info "only its hash is kept, so it cannot be shown again"
  elseif options.action == "list" then
    local rows = tables.map(tokens.list(store), function(one)
      return { one.name, one.may_write == 1 and "upload" or "read", one.created }
    end)
    output.write(
      table.concat(terminal.columns(tables.extend({ { "name", "may", "created" } }, rows), "l"), "\n") .. "\n"
    )
  elseif not tokens.revoke(store, name) then
    errors.usage('there is no token "%s"%s', name, text.suggest(name, tables.pluck(tokens.list(store), "name")))
  end
end

return token
