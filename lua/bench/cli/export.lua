local Store = require "bench.store"
local csv = require "bench.report.csv"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local lookup = require "bench.store.lookup"
local output = require "bench.cli.output"
local picking = require "bench.cli.picking"
local plugins = require "bench.core.plugins"
local results = require "bench.store.results"
local stored_acceptances = require "bench.store.acceptances"
local tables = require "bench.util.tables"

local export = {
  summary = "Write stored results for other tools, or for another store.",
  example = "bench export HEAD --format go > new.txt",
}

---@param parser table
function export.define(parser)
  parser:argument("result", "Ids, labels or git refs. By default all; in a format that holds one, the last."):args "*"
  flags.cases(parser)
  flags.scope(parser)
  flags.option(parser, "--format", "FORMAT", "One of json, csv, bencher (or bmf), go and ray."):default "json"
  flags.load(parser)
  flags.store(parser)
end

---Result by result, so that a store of any size can be written.
---@param store bench.Store
---@param ids string[]
---@param options table
local function write_json(store, ids, options)
  ---@param name string
  ---@param items_of fun(id: string): table[]
  local function write_list(name, items_of)
    local separator = "\n"
    output.write((',"%s":['):format(name))
    for _, id in ipairs(ids) do
      for _, item in ipairs(items_of(id)) do
        output.write(separator .. document.compact(item))
        separator = ",\n"
      end
    end
    output.write "\n]"
  end
  output.write(('{"schema":%d'):format(document.SCHEMA))
  write_list("results", function(id)
    return {
      document.result(picking.cases(results.load(store, id) --[[@as bench.Result]], options.k)),
    }
  end)
  write_list("comparisons", function(id)
    return tables.map(#options.k == 0 and results.comparisons(store, id) or {}, document.comparison)
  end)
  local acceptances = #options.result == 0 and stored_acceptances.all(store, options) or {}
  output.write((acceptances[1] and ',"acceptances":' .. document.compact(acceptances) or "") .. "}\n")
end

---@param options table
function export.run(options)
  local format = plugins.find("format", options.format == "bmf" and "bencher" or options.format, "write")
  if not format and options.format ~= "json" and options.format ~= "csv" then
    local known = tables.extend({ "json", "csv" }, plugins.names("format", "write"))
    errors.usage("%s", plugins.unknown("format", options.format, known))
  end
  local store <close> = Store.existing(options.store)
  local ids = tables.map(options.result, function(name)
    return lookup.id(store, name, options)
  end)
  if format then
    local subject = ids[1] and results.load(store, ids[1])
      or results.latest(store, options)
      or errors.usage("%s holds no result yet", store.dir)
    if #ids > 1 then
      errors.usage("the format %s holds one result, not %d", format.name, #ids)
    end
    local written = errors.call(format.write, picking.cases(subject, options.k))
    output.write(
      type(written) == "string" and written or plugins.reject("format", format, format.write, "must write a string")
    )
  elseif options.format == "json" then
    write_json(store, ids[1] and ids or results.ids(store, options), options)
  else
    output.write(csv.HEADER)
    -- CSV cannot say that a result is a base or dirty, and importing one would put it in the history.
    for _, id in ipairs(ids[1] and ids or results.ids(store, options, true)) do
      output.write(csv.rows(picking.cases(results.load(store, id) --[[@as bench.Result]], options.k)))
    end
  end
end

return export
