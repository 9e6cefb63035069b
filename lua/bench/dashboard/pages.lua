-- The dashboard's files, made from the store as they are asked for.
local artifacts = require "bench.store.artifacts"
local catalog = require "bench.dashboard.catalog"
local comparison = require "bench.dashboard.comparison"
local data = require "bench.dashboard.data"
local errors = require "bench.util.errors"
local feed = require "bench.dashboard.feed"
local fs = require "bench.fs"
local glance = require "bench.dashboard.glance"
local json = require "bench.json"
local names = require "bench.dashboard.names"
local overview = require "bench.dashboard.overview"
local results = require "bench.store.results"
local series = require "bench.store.series"
local site = require "bench.dashboard.site"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trends = require "bench.history.trends"

local TYPES = {
  html = "text/html; charset=utf-8",
  js = "text/javascript; charset=utf-8",
  css = "text/css; charset=utf-8",
  svg = "image/svg+xml",
  png = "image/png",
  json = "application/json",
  txt = "text/plain; charset=utf-8",
}

---Only the projects that have changed are gone through again.
---@param server bench.Server
---@param only? string a project
---@return bench.Overview[]
local function overviews_of(server, only)
  return tables.map(only and { only } or tables.keys(server.snapshot.projects), function(project)
    local state = server.snapshot.projects[project]
    server.overviews[state] = server.overviews[state]
      or overview.of(server.store, { all = server.options.all, project = project }, server.rules)
    return server.overviews[state]
  end)
end

---@type table<string, fun(server: bench.Server, ...: string): string?> JSON, by a pattern of its name
local DATA = {}

function DATA.index(server)
  return overview.index(overviews_of(server), server.snapshot.version, true)
end

function DATA.results(server)
  local known = catalog.of(server.store, {})
  catalog.add_neighbours(server.store, known)
  return catalog.encode(known)
end

DATA["finding%-(.+)"] = function(server, name)
  return tables.pluck(tables.pluck(overviews_of(server), "findings"), name)[1]
end

DATA["result%-(%x+)"] = function(server, name)
  local listed = not results.has(server.store, name)
    and tables.filter(results.list(server.store, {}), function(listing)
      return names.result(listing.id) == name
    end)[1]
  return data.result(server.store, listed and listed.id or name)
end

DATA["timeline%-(%x+)"] = function(server, name)
  for _, scope in ipairs(series.scopes(server.store)) do
    if names.scope(scope) == name then
      return data.timeline(server.store, series.timeline(server.store, scope))
    end
  end
end

DATA["series%-(%x+)"] = function(server, name)
  local content
  for _, one in ipairs(series.list(server.store, {})) do
    if names.series(one, one.case_name, one.metric) == name then
      local query =
        { project = one.project, variant = one.variant, environment = one.environment, key = one.key, all = true }
      trends.each(server.store, query, server.rules, function(trend)
        content = data.series(server.store, trend)
      end)
    end
  end
  return content
end

---@param server bench.Server
---@param base string the name of a side
---@param head string
---@return bench.Report?
local function judged(server, base, head)
  local sides = catalog.of(server.store, {}).sides
  return sides[base] and sides[head] and comparison.report(server.store, server.rules, sides[base], sides[head])
end

DATA["compare%-(%x+)%-(%x+)"] = function(server, base, head)
  local report = judged(server, base, head)
  return report and comparison.page(server.store, report)
end

DATA["glance%-(%x+)%-(%x+)"] = function(server, base, head)
  local report = judged(server, base, head)
  return report and glance.page(report)
end

local assets

---@type bench.Route[]
return {
  {
    "GET",
    "^/data/version%.js$",
    function(server)
      return data.script("version", json.encode(server.snapshot.version)), { ["Content-Type"] = TYPES.js }
    end,
    is_instant = true,
  },
  {
    "GET",
    "^/data/([%w-]+)%.js$",
    function(server, _, name)
      for pattern, make in pairs(DATA) do
        local content = name:find("^" .. pattern .. "$") and make(server, name:match(pattern))
        if content then
          return data.script(name, content), { ["Content-Type"] = TYPES.js }
        end
      end
    end,
    cached_by = "path",
  },
  {
    "GET",
    "^/" .. text.escape_pattern(feed.PATH) .. "$",
    function(server, call)
      local project = call.query.project
      if project and not server.snapshot.projects[project] then
        errors.refuse("missing", 'there is no project "%s"', project)
      end
      return feed.of(overviews_of(server, project), project), { ["Content-Type"] = feed.TYPE }
    end,
    cached_by = "query",
  },
  {
    "GET",
    "^/(artifacts/.*)$",
    function(server, _, path)
      local file = artifacts.find(server.store.dir, path)
      local kind = fs.extension(path) ~= "js" and TYPES[fs.extension(path)] or "application/octet-stream"
      -- A flame graph needs its scripts. In a sandbox they belong to no origin, and see nothing of the server.
      return file and fs.read(file), { ["Content-Type"] = kind, ["Content-Security-Policy"] = "sandbox allow-scripts" }
    end,
  },
  {
    "GET",
    "^/(.*)$",
    function(_, _, path)
      assets, path = assets or site.assets(), path == "" and "index.html" or path
      return assets[path], { ["Content-Type"] = TYPES[fs.extension(path)] }
    end,
    is_instant = true,
  },
}
