-- The JSON API. docs/dashboard.md describes it.
local Input = require "bench.read.input"
local Report = require "bench.report"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local importer = require "bench.import"
local judge = require "bench.judge"
local lookup = require "bench.store.lookup"
local reader = require "bench.read"
local results = require "bench.store.results"
local series = require "bench.store.series"
local stored = require "bench.report.stored"
local tables = require "bench.util.tables"
local trend = require "bench.report.trend"
local trends = require "bench.history.trends"

---@param server bench.Server
---@param call bench.Call
---@param name? string
---@return bench.Result
local function named(server, call, name)
  local listings = results.named(server.store, name or errors.usage "this needs ?base= and ?head=", call.query)
  return listings[1] and lookup.best(server.store, listings)
    or errors.raise(404, 'no result has the id, label or commit "%s"', name)
end

---@type bench.Route[]
return {
  {
    "GET",
    "^/api/results$",
    function(server, call)
      return document.encode { listings = results.list(server.store, call.query) }
    end,
  },
  {
    "GET",
    "^/api/results/(.+)$",
    function(server, call, name)
      return stored.report(server.store, { named(server, call, name).id }):render "json"
    end,
  },
  {
    "GET",
    "^/api/compare$",
    function(server, call)
      local base, head, report =
        named(server, call, call.query.base), named(server, call, call.query.head), Report.new()
      report:add_results { base, head }
      report.comparisons[1] =
        judge.compare(base, head, { rules = server.rules, past = series.past(server.store, base, head) })
      return report:render "json"
    end,
  },
  {
    "GET",
    "^/api/series$",
    function(server, call)
      local found, query = {}, tables.merge(call.query, { k = { call.query.case }, metric = { call.query.metric } })
      query.key = nil
      trends.each(server.store, query, server.rules, function(one)
        -- All points of all series would not fit in memory.
        found[#found + 1] =
          trend.fields(query.case and one or tables.merge(one, { points = { one.points[#one.points] } }))
      end)
      return document.encode { series = found }
    end,
  },
  {
    "POST",
    "^/api/results$",
    function(server, call)
      local input = Input.from_text("the body", call.body)
      local outcome = importer.results(
        server.store,
        reader.read_input(input, reader.format_of(input, "bench") --[[@as bench.Format]])
      )
      return document.encode { imported = outcome.added, already_stored = outcome.known }
    end,
  },
  {
    "PUT",
    "^/api/(artifacts/[^/.%c][^/%c]*/[^/%c]+)$",
    function(server, call, path)
      local file = server.store.dir .. "/" .. path
      if
        not results.has_artifact(server.store, path)
        or fs.name(path):find "^%.%.?$"
        or #fs.name(path) > 200
        or #path > 400
      then
        errors.usage("no stored result has the artifact %s", path)
      elseif not fs.lstat(file) then
        errors.must(fs.write(file, call.body, true))
      end
      return { path = path }
    end,
  },
}
