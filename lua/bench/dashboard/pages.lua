-- The dashboard's files, made from the store as they are asked for.
local artifacts = require "bench.store.artifacts"
local fs = require "bench.fs"
local json = require "bench.json"
local results = require "bench.store.results"
local site = require "bench.dashboard.site"
local tables = require "bench.util.tables"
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

local assets, surveyed = nil, {}

---The front page takes a pass over all series, so it is kept until the store changes.
---@param server bench.Server
---@return table<string, table> data by name; for a series, only how to ask for it
local function survey(server)
  local state = server.store:state()
  if surveyed.state ~= state then
    local data = {}
    data.index = site.survey(server.store, { all = server.options.all }, server.rules, function(name, content, trend)
      data[name] = trend
          and {
            project = trend.project,
            variant = trend.variant,
            environment = trend.environment,
            key = trend.key,
            all = true,
          }
        or content
    end)
    surveyed = { state = state, data = data }
  end
  return surveyed.data
end

---@param server bench.Server
---@param name string
---@return string? json
local function data_of(server, name)
  local store, id = server.store, name:match "^result%-(%x+)$"
  if name == "results" then
    return json.encode(site.results(store, {}))
  elseif id then
    local listed = not results.has(store, id)
      and tables.filter(results.list(store, {}), function(listing)
        return site.result_name(listing.id) == id
      end)[1]
    return site.result(store, listed and listed.id or id)
  end
  local data = survey(server)[name]
  if data and name:find "^series" then
    trends.each(store, data, server.rules, function(trend)
      data = site.series(trend)
    end)
  end
  return data and json.encode(data)
end

---@type bench.Route[]
return {
  {
    "GET",
    "^/data/([%w-]+)%.js$",
    function(server, _, name)
      local content = data_of(server, name)
      return content and site.script(name, content), { ["Content-Type"] = TYPES.js }
    end,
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
  },
}
