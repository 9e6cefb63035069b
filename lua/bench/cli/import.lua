local Store = require "bench.store"
local check = require "bench.core.check"
local dates = require "bench.util.dates"
local document = require "bench.report.document"
local flags = require "bench.cli.flags"
local importer = require "bench.import"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local text = require "bench.util.text"
local versions = require "bench.import.versions"

local import = { summary = "Store results from files or folder trees.", example = "bench import logs/* --project ray" }

---@param parser table
function import.define(parser)
  parser:argument("path", "A file or a folder."):args "+"
  flags.option(parser, "--label", "LABEL", "A name for the result; by default its file's or folder's.")
  flags.option(parser, "--commit", "SHA", "The commit that it measured.")
  flags.option(
    parser,
    "--date",
    "DATE",
    "When it was measured.",
    check.type("a date such as 2026-01-31", function(word)
      return dates.parse(tostring(word))
    end)
  )
  flags.option(parser, "--project", "NAME", "Its project; imported by default.")
  flags.option(parser, "--variant", "NAME", "Its variant.")
  flags.option(parser, "--environment", "NAME", "Its environment; imported by default.")
  flags.reading(parser)
  flags.load(parser)
  flags.format(parser, { "text", "json" })
  flags.store(parser)
end

---@param options table
---@return integer
function import.run(options)
  local store <close> = Store.open(Store.locate(options.store))
  local outcome = importer.paths(store, versions.order(options.path), options)
  if options.format == "json" then
    output.write(document.encode { imported = outcome.added, already_stored = outcome.known })
  elseif log.level > 0 and #outcome.added + #outcome.known > 0 then
    local known = #outcome.known > 0 and ("; %d already stored"):format(#outcome.known) or ""
    output.write(("imported %s%s\n"):format(text.count(#outcome.added, "result"), known))
  end
  return outcome.status
end

return import
