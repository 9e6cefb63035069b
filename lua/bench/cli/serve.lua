local Store = require "bench.store"
local check = require "bench.core.check"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local process = require "bench.process"
local recipes = require "bench.recipe"
local rule_lists = require "bench.recipe.rules"

local serve = { summary = "Serve the dashboard and a JSON API, and take uploads.", example = "bench serve --port 8080" }

---@param parser table
function serve.define(parser)
  flags.viewing(parser)
  flags.option(parser, "--host", "ADDRESS", "The address to listen on."):default "127.0.0.1"
  flags.option(parser, "--port", "N", "The port; 0 takes any that is free.", check.whole(0, 65535)):default "8080"
  flags.option(parser, "--max-body", "SIZE", "The largest upload.", check.bytes):default "64MiB"
  parser:flag("--private", "Reading needs a token too.")
end

---@param options table
function serve.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.open(Store.locate(options.store, recipe and recipe.dir))
  process.catch_signals()
  require("bench.dashboard.server").run(
    { store = store, rules = rule_lists.of(recipe, options), options = options },
    function(port)
      output.write(("listening on http://%s:%d/\n"):format(options.host:gsub("^.*:.*$", "[%0]"), port))
    end
  )
end

return serve
