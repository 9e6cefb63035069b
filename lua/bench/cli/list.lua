local document = require "bench.report.document"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local json = require "bench.json"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local list = { summary = "List a recipe's cases.", example = "bench list recipes/weekly.lua -k 'json*'" }

---@param parser table
function list.define(parser)
  parser:argument("recipe", "A recipe, or a folder of them; bench.lua by default."):args "*"
  flags.cases(parser)
  flags.option(parser, "--tag", "TAG", "Only the cases with this tag. May be repeated."):count "*"
  flags.set(parser)
  flags.load(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param options table
---@return integer
function list.run(options)
  local paths = options.recipe[1] and options.recipe
    or { fs.is_folder "recipes" and not fs.exists "bench.lua" and "recipes" or "bench.lua" }
  local picked, status = picking.recipes(paths, options)
  local lines, entries = {}, {}
  for _, one in ipairs(picked) do
    tables.append(lines, #picked > 1 and text.one_line(one.recipe.path) .. ":\n")
    for _, case in ipairs(one.cases) do
      local skipped = case.skip and ("  (skipped: %s)"):format(text.one_line(case.skip)) or ""
      lines[#lines + 1] = (#picked > 1 and "  " or "") .. case.name .. skipped .. "\n"
      entries[#entries + 1] = {
        name = case.name,
        params = json.object(case.params),
        tags = case.workload.tags or {},
        skip = case.skip,
        recipe = one.recipe.path,
      }
    end
  end
  output.write(options.format == "json" and document.encode { cases = entries } or table.concat(lines))
  return status
end

return list
