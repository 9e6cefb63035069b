local Store = require "bench.store"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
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
  flags.option(parser, "--tls-cert", "FILE", "Speak HTTPS, with this certificate and its chain, in PEM.")
  flags.option(parser, "--tls-key", "FILE", "The certificate's private key, in PEM.")
  parser:flag("--private", "Reading needs a token too.")
end

---@param options table
function serve.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  if (options.tls_cert == nil) ~= (options.tls_key == nil) then
    errors.usage "--tls-cert and --tls-key go together"
  end
  local dir, rules = Store.locate(options.store, recipe and recipe.dir), rule_lists.of(recipe, options)
  process.catch_signals()
  require("bench.dashboard.server").run(dir, rules, options, function(port)
    local scheme, host = options.tls_cert and "https" or "http", options.host:gsub("^.*:.*$", "[%0]")
    output.write(("listening on %s://%s:%d/\n"):format(scheme, host, port))
  end)
end

return serve
