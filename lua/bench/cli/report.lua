local Store = require "bench.store"
local flags = require "bench.cli.flags"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local recipes = require "bench.recipe"
local site = require "bench.dashboard.site"
local text = require "bench.util.text"

local report = { summary = "Write the dashboard as static files.", example = "bench report --html site" }

---@param parser table
function report.define(parser)
  flags.viewing(parser)
  flags.option(parser, "--html", "DIR", "The folder to write it to."):count(1)
  flags.cases(parser)
  flags.scope(parser)
end

---@param options table
function report.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.existing(options.store, recipe and recipe.dir)
  local count = site.write(store, options.html, options, recipe)
  if log.level > 0 then
    output.write(("wrote %s/index.html, with %s\n"):format(options.html, text.count(count, "series", "series")))
  end
end

return report
