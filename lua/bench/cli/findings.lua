local Store = require "bench.store"
local document = require "bench.report.document"
local finding_list = require "bench.report.finding_list"
local finding_words = require "bench.report.findings"
local findings = require "bench.history.findings"
local flags = require "bench.cli.flags"
local output = require "bench.cli.output"
local recipes = require "bench.recipe"
local rule_lists = require "bench.recipe.rules"
local tables = require "bench.util.tables"

local command = { summary = "List the regressions that are open, by commit.", example = "bench findings --all" }

---@param parser table
function command.define(parser)
  flags.viewing(parser, "Also those that are accepted or fixed, improvements, and changes of the environment.")
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "Only these metrics. May be repeated."):count "*"
  flags.scope(parser)
  flags.format(parser, { "text", "json", "markdown" })
end

---@param shown bench.Finding[]
---@param all bench.Finding[]
---@param style bench.Style
---@return string
local function as_text(shown, all, style)
  local blocks = style.verbose
      and tables.map(shown, function(finding)
        return finding_words.text(finding, style)
      end)
    or finding_list.lines(shown, style)
  local hints = tables.flatten(
    #shown < #all and "--all lists all" or nil,
    shown[1] and not style.verbose and "-v shows each in full" or nil
  )
  blocks[#blocks + 1] = finding_list.tally(all) .. (hints[1] and (" (%s)"):format(table.concat(hints, "; ")) or "")
  return table.concat(blocks, "\n") .. "\n"
end

---@param options table
function command.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.existing(options.store, recipe and recipe.dir)
  local query = tables.merge(options, { all = false })
  local all = findings.listed(store, query, rule_lists.of(recipe, options))
  local shown = tables.filter(all, function(finding)
    return options.all or finding.state == "open"
  end)
  if options.format == "json" then
    output.write(document.encode { findings = tables.map(shown, document.finding) })
  elseif options.format == "markdown" then
    output.write(
      table.concat(
        tables.extend(
          { ("### bench: %s\n"):format(finding_list.tally(all)) },
          tables.map(shown, finding_words.markdown)
        ),
        "\n"
      )
    )
  elseif shown[1] or not options.quiet then
    output.write(as_text(shown, all, output.style(options)))
  end
end

return command
