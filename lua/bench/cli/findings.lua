local Store = require "bench.store"
local document = require "bench.report.document"
local finding_list = require "bench.report.finding_list"
local finding_words = require "bench.report.findings"
local findings = require "bench.history.findings"
local flags = require "bench.cli.flags"
local markdown = require "bench.report.markdown"
local output = require "bench.cli.output"
local picks = require "bench.recipe.picks"
local recipes = require "bench.recipe"
local rule_lists = require "bench.recipe.rules"
local stored_gaps = require "bench.store.gaps"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"

local command =
  { summary = "List the regressions that are open, by commit, and the gaps.", example = "bench findings --all" }

---@param parser table
function command.define(parser)
  flags.viewing(parser, "Also those that are accepted or fixed, improvements, and changes of the environment.")
  flags.cases(parser)
  flags.option(parser, "--metric", "GLOB", "Only these metrics. May be repeated."):count "*"
  flags.scope(parser)
  flags.format(parser, { "text", "json", "markdown" })
end

local MOST_GAPS = 8 -- lines, without -v

---@param gaps bench.Gap[]
---@param is_verbose? boolean
---@return string[] lines
local function gap_lines(gaps, is_verbose)
  local lines = tables.map(finding_words.gaps(gaps), text.one_line)
  if #lines > MOST_GAPS and not is_verbose then
    return tables.extend(
      tables.slice(lines, 1, MOST_GAPS),
      { ("and %d more (-v lists them)"):format(#lines - MOST_GAPS) }
    )
  end
  return lines
end

---@param shown bench.Finding[]
---@param all bench.Finding[]
---@param gaps bench.Gap[]
---@param style bench.Style
---@return string
local function as_text(shown, all, gaps, style)
  local blocks = style.verbose
      and tables.map(shown, function(finding)
        return finding_words.text(finding, style)
      end)
    or finding_list.lines(shown, style)
  tables.append(blocks, gaps[1] and terminal.paint(style, "yellow", "Gaps"))
  for _, line in ipairs(gap_lines(gaps, style.verbose)) do
    table.insert(blocks, "  " .. line)
  end
  local hints = tables.flatten(
    #shown < #all and "--all lists all" or nil,
    shown[1] and not style.verbose and "-v shows each in full" or nil
  )
  blocks[#blocks + 1] = finding_list.tally(all, gaps)
    .. (hints[1] and (" (%s)"):format(table.concat(hints, "; ")) or "")
  return table.concat(blocks, "\n") .. "\n"
end

---@param options table
function command.run(options)
  local recipe = options.recipe and recipes.load(options.recipe, options.set)
  local store <close> = Store.existing(options.store, recipe and recipe.dir)
  local query = tables.merge(options, { all = false })
  local all = findings.listed(store, query, rule_lists.of(recipe, options))
  local shown = tables.filter(all, function(finding)
    return options.all or tables.contains({ "open", "suspected", "changed" }, finding.state)
  end)
  local gaps = tables.filter(stored_gaps.list(store, options), function(gap)
    return picks.includes(options.k, gap.case) and (not gap.metric or picks.includes(options.metric, gap.metric))
  end)
  if options.format == "json" then
    output.write(
      document.encode { findings = tables.map(shown, document.finding), gaps = tables.map(gaps, document.gap) }
    )
  elseif options.format == "markdown" then
    local title = ("### bench: %s\n"):format(finding_list.tally(all, gaps))
    local listed = tables.map(shown, function(finding)
      return finding_words.markdown(finding, nil, output.style(options).store)
    end)
    local blocks = tables.flatten(title, listed, tables.map(gap_lines(gaps, true), markdown.line))
    output.write(table.concat(blocks, "\n"))
  elseif shown[1] or gaps[1] or not options.quiet then
    output.write(as_text(shown, all, gaps, output.style(options)))
  end
end

return command
