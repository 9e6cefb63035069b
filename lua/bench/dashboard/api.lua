-- The JSON API. docs/dashboard.md describes it.
local acceptance = require "bench.history.acceptance"
local acceptances = require "bench.store.acceptances"
local ancestry = require "bench.history.ancestry"
local comparison = require "bench.dashboard.comparison"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local findings = require "bench.history.findings"
local fs = require "bench.fs"
local importer = require "bench.import"
local json = require "bench.json"
local lookup = require "bench.store.lookup"
local results = require "bench.store.results"
local stored = require "bench.report.stored"
local stored_gaps = require "bench.store.gaps"
local tables = require "bench.util.tables"
local trend = require "bench.report.trend"
local trends = require "bench.history.trends"

---@param server bench.Server
---@param call bench.Call
---@param name? string
---@return bench.Listing[]
local function named(server, call, name)
  local listings = results.named(server.store, name or errors.usage "this needs ?base= and ?head=", call.query)
  return listings[1] and listings or errors.raise(404, 'no result has the id, label or commit "%s"', name)
end

---@param call bench.Call
---@return bench.AcceptanceQuery
local function query_of(call)
  local given = call.query
  local query = { project = given.project, variant = given.variant, environment = given.environment }
  return tables.merge(query, { k = { given.case }, metric = { given.metric }, by = call.by })
end

---@param server bench.Server
---@param call bench.Call
---@param id string
---@return table
local function accept(server, call, id)
  local fields = json.decode(call.body)
  local note = type(fields) == "table" and fields.note
  if type(note) ~= "string" or not note:find "%S" or #note > 10000 then
    errors.usage 'the body must be {"note": "why it is acceptable"}, with a note of at most 10,000 bytes'
  end
  local query = tables.merge(query_of(call), { note = note, shown = fields.shown })
  local accepted = acceptance.of_finding(server.store, id, query, server.rules)
  return { id = id, accepted = #accepted }
end

---@type bench.Route[]
return {
  {
    "GET",
    "^/api/results$",
    function(server, call)
      return document.encode { listings = results.list(server.store, call.query) }
    end,
    cached_by = "query",
  },
  {
    "GET",
    "^/api/results/(.+)$",
    function(server, call, name)
      return stored.report(server.store, { lookup.best(server.store, named(server, call, name)).id }):render "json"
    end,
    cached_by = "query",
  },
  {
    "GET",
    "^/api/compare$",
    function(server, call)
      local olds, news = named(server, call, call.query.base), named(server, call, call.query.head)
      return comparison.report(server.store, server.rules, olds, news):render "json"
    end,
    cached_by = "query",
  },
  {
    "GET",
    "^/api/series$",
    function(server, call)
      local found, query = {}, query_of(call)
      query.all, query.is_brief = call.query.all ~= nil, not call.query.case
      trends.each(server.store, query, server.rules, function(one)
        -- All points of all series would not fit in memory.
        found[#found + 1] =
          trend.fields(call.query.case and one or tables.merge(one, { points = { one.points[#one.points] } }))
      end)
      return document.encode { series = found }
    end,
    cached_by = "query",
  },
  {
    "GET",
    "^/api/findings$",
    function(server, call)
      local found = tables.filter(findings.listed(server.store, query_of(call), server.rules), function(finding)
        return call.query.all or finding.state == "open"
      end)
      local gaps = tables.map(stored_gaps.list(server.store, call.query), document.gap)
      local listed = tables.map(found, function(finding)
        return tables.merge(document.finding(finding), { digest = acceptance.digest(finding) })
      end)
      return document.encode { findings = listed, gaps = gaps }
    end,
    cached_by = "query",
  },
  { "POST", "^/api/findings/(f%-%x+)/accept$", accept },
  {
    "POST",
    "^/api/findings/(f%-%x+)/undo$",
    function(server, call, id)
      return { id = id, withdrawn = #acceptance.undo(server.store, id, query_of(call), server.rules) }
    end,
  },
  {
    "GET",
    "^/api/acceptances$",
    function(server, call)
      return document.encode { acceptances = acceptances.all(server.store, call.query) }
    end,
    cached_by = "query",
  },
  {
    "POST",
    "^/api/results$",
    function(server, call)
      local outcome = importer.upload(server.store, call.body, ancestry.learn)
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
      elseif fs.read(file) ~= call.body then
        errors.refuse("conflict", "the artifact %s is stored already with other content, and is never replaced", path)
      end
      return { path = path }
    end,
  },
}
