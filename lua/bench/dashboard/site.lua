-- The dashboard as a folder of files. The pages themselves are in web/.
local artifacts = require "bench.store.artifacts"
local catalog = require "bench.dashboard.catalog"
local data = require "bench.dashboard.data"
local errors = require "bench.util.errors"
local feed = require "bench.dashboard.feed"
local followed = require "bench.dashboard.followed"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local names = require "bench.dashboard.names"
local overview = require "bench.dashboard.overview"
local results = require "bench.store.results"
local rule_lists = require "bench.recipe.rules"
local state = require "bench.store.state"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local site = {}

local WEB, DYGRAPHS = system.prefix .. "/share/bench/web", "/usr/share/javascript/dygraphs"

---@return table<string, string> files that are the same in every site, by their paths in it
function site.assets()
  local assets, dygraphs = {}, os.getenv "BENCH_DYGRAPHS" or DYGRAPHS
  fs.walk(WEB, function(path, status)
    assets[path:sub(#WEB + 2)] = status.type == "file" and not path:find "%.ts$" and errors.must(fs.read(path)) or nil
  end)
  local script = fs.read(dygraphs .. "/dygraph.min.js")
    or errors.usage("the charts need %s/dygraph.min.js. Install libjs-dygraphs, or set BENCH_DYGRAPHS", dygraphs)
  assets["dygraph.js"] = script:gsub("//# sourceMappingURL=%S*%s*$", "")
  return assets
end

---@class bench.SiteWriter
---@field store bench.Store
---@field folder string
---@field rules bench.Rule[]
---@field keep fun(name: string, content: string) writes a file of data
---@field series_count integer
---@field entries bench.CatalogEntry[]
---@field judged string[]

---@param writer bench.SiteWriter
---@param entries bench.CatalogEntry[]
local function write_results(writer, entries)
  local store = writer.store
  for index, entry in ipairs(entries) do
    log.status(("%s: result %d of %d"):format(entry.project, index, #entries))
    local content = data.result(store, entry.id) --[[@as string]]
    writer.keep("result-" .. names.result(entry.id), content)
    if content:find('"artifacts":', 1, true) then
      artifacts.copy(json.decode(content).result.cases, store.dir, writer.folder)
    end
    for _, comparison in ipairs(results.comparisons(store, entry.id)) do
      artifacts.copy(comparison.explanations or {}, store.dir, writer.folder)
    end
  end
end

---@param writer bench.SiteWriter
---@param query bench.TrendQuery with a project
---@return bench.Overview
local function write_project(writer, query)
  local store, keep, timeline, alarming = writer.store, writer.keep, nil, {}
  ---@param one bench.Series
  local function note_alarming(one)
    alarming[one.case_name] = alarming[one.case_name] or {}
    alarming[one.case_name][one.metric] = true
  end
  local made, found = overview.of(
    store,
    tables.merge(query, { note_alarming = note_alarming }),
    writer.rules,
    function(trend)
      if trend.timeline ~= timeline then
        timeline = trend.timeline
        keep("timeline-" .. names.scope(trend), data.timeline(store, timeline))
      end
      keep("series-" .. names.series(trend, trend.case, trend.metric), data.series(store, trend))
      writer.series_count = writer.series_count + 1
    end
  )
  for name, content in pairs(made.findings) do
    keep("finding-" .. name, content)
  end
  local known, is_picked = catalog.of(store, query), (query.k or {})[1]
  write_results(writer, known.entries)
  tables.extend(writer.entries, known.entries)
  tables.extend(
    writer.judged,
    followed.write {
      store = store,
      rules = writer.rules,
      catalog = known,
      findings = found,
      keep = keep,
      is_alarming = function(case_name, metric)
        return query.all or is_picked or alarming[case_name] and alarming[case_name][metric]
      end,
    }
  )
  return made
end

local OWN_DATA = {
  "^series%-%x+",
  "^result%-%x+",
  "^timeline%-%x+",
  "^finding%-f%-[%x-]+",
  "^compare%-[%x-]+",
  "^glance%-[%x-]+",
  "^noise",
}

---@param store bench.Store
---@param folder string
---@param options table what to include, and the rules
---@param recipe? bench.Recipe
---@return integer series
function site.write(store, folder, options, recipe)
  local page, written = fs.read(folder .. "/index.html"), {}
  if page and not page:find('name="generator" content="bench"', 1, true) then
    errors.usage("%s has an index.html that bench did not write. Name another folder", folder)
  end
  collectgarbage("incremental", 500) -- each series' points are garbage at once, and little else is kept
  for path, content in pairs(site.assets()) do
    errors.must(fs.write(folder .. "/" .. path, content))
  end
  local writer = {
    store = store,
    folder = folder,
    rules = rule_lists.of(recipe, options),
    series_count = 0,
    entries = {},
    judged = {},
  }
  function writer.keep(name, content)
    written[name .. ".js"] = true
    errors.must(fs.write(("%s/data/%s.js"):format(folder, name), data.script(name, content)))
  end
  local overviews = tables.map(tables.keys(state.of_projects(store)), function(project)
    local is_wanted = (options.project or project) == project
    return is_wanted and write_project(writer, tables.merge(options, { project = project })) or nil
  end)
  local listings = catalog.encode({ entries = writer.entries, sides = {} }, writer.judged)
  local version = text.sha256(overview.index(overviews, "", false) .. listings):sub(1, 16)
  errors.must(fs.write(folder .. "/" .. feed.PATH, feed.of(overviews, options.project)))
  writer.keep("results", listings)
  writer.keep("index", overview.index(overviews, version, false))
  writer.keep("version", json.encode(version))
  for _, name in ipairs(fs.list(folder .. "/data") or {}) do
    for _, pattern in tables.each(not written[name] and OWN_DATA) do
      if name:find(pattern .. "%.js$") then
        fs.remove(folder .. "/data/" .. name)
      end
    end
  end
  log.status ""
  return writer.series_count
end

return site
