-- The dashboard's data, and the folder of files that holds it. The pages themselves are in web/.
local artifacts = require "bench.store.artifacts"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local judge = require "bench.judge"
local regressions = require "bench.history.regressions"
local results = require "bench.store.results"
local rule_lists = require "bench.recipe.rules"
local series = require "bench.store.series"
local stats = require "bench.stats"
local summary = require "bench.report.summary"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local trends = require "bench.history.trends"

local site = {}

local WEB, DYGRAPHS = system.prefix .. "/share/bench/web", "/usr/share/javascript/dygraphs"
local SPARK_POINTS, NOISE_POINTS, MOST_CONCERNS = 24, 40, 300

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

---A page that was opened from disk may load scripts, but not JSON.
---@param name string
---@param content string JSON
---@return string
function site.script(name, content)
  return ('receive("%s",%s);\n'):format(name, content)
end

---An id from an upload can be any text, and these become file names and URLs.
---@param id string
---@return string
function site.result_name(id)
  return id:find "^%x+$" and #id <= 64 and id or text.sha256(id)
end

---@param one { project: string, variant: string, environment: string, case: string, metric: string }
---@return string name that stays the same when the site is written again
function site.series_name(one)
  return text.sha256(table.concat({ trends.scope_name(one), one.case, one.metric }, "\0")):sub(1, 12)
end

---How far a result may differ by chance from the one at each place, as the judge has it. The pages
---compare any two results by this. A long series has it only at some places.
---@param trend bench.Trend
---@return table noise
local function noise_of(trend)
  local points, settings = series.line(trend.points), trend.settings
  local noise =
    { places = {}, halves = {}, threshold = settings.threshold, least = (settings.min_difference or {}).value }
  noise.relative, noise.events =
    settings.threshold.unit == "%" and stats.range(tables.pluck(trend.points, "value")) > 0, settings.min_events
  for at = #points - 1, settings.min_history + 1, -(#points // NOISE_POINTS + 1) do
    local values = tables.pluck(tables.slice(points, at - settings.max_history, at), "value")
    local half = judge.chance_move(values, settings, noise.relative)
    tables.append(noise.places, half and points[at].place - 1)
    tables.append(noise.halves, half)
  end
  return noise
end

---In columns, which are far smaller than a record for each point.
---@param trend bench.Trend
---@return table
function site.series(trend)
  local columns = { places = {}, values = {}, low = {}, high = {}, results = json.object() }
  for index, point in ipairs(trend.points) do
    local stops = trend.timeline.places[point.place]
    columns.places[index], columns.values[index] = point.place - 1, point.value
    columns.low[index], columns.high[index] = point.low or false, point.high or false
    columns.results[tostring(index - 1)] = stops[#stops].key ~= point.key and site.result_name(point.result) or nil
  end
  return tables.merge(columns, { steps = trend.steps, creep = trend.creep, breaks = trend.breaks })
end

---@param store bench.Store
---@param timeline bench.Timeline
---@return table[] commits
local function commits_of(store, timeline)
  return tables.map(timeline.places, function(stops)
    local last = stops[#stops]
    return tables.merge(
      results.outline(store, last.key),
      { result = site.result_name(last.result), date = last.date, position = last.position, aside = last.aside }
    )
  end)
end

---@param store bench.Store
---@param id string
---@return string? json
function site.result(store, id)
  local content = results.text(store, id)
  local comparisons = tables.map(content and results.comparisons(store, id) or {}, function(comparison)
    return tables.merge(comparison, { base = comparison.base and site.result_name(comparison.base) })
  end)
  local shares = json.object()
  for _, case in tables.each(content and content:find('"limits":', 1, true) and json.decode(content).cases) do
    shares[case.name] = summary.disk_share(case)
  end
  return content
    and ('{"result":%s,"comparisons":%s,"disk_shares":%s}'):format(
      content,
      json.encode(comparisons),
      json.encode(shares)
    )
end

---@param store bench.Store
---@param query bench.TrendQuery
---@return table[]
function site.results(store, query)
  return tables.map(results.list(store, query), function(listing)
    return tables.merge(listing, { id = site.result_name(listing.id) })
  end)
end

---@param trend bench.Trend
---@param scope integer
---@return table entry
local function summary_of(trend, scope)
  local values = tables.pluck(trend.points, "value")
  local entry = { id = site.series_name(trend), scope = scope, count = #values, last = values[#values] }
  entry.spark = terminal.heights(values, SPARK_POINTS, 100)
  return tables.merge(
    entry,
    { case = trend.case, metric = trend.metric, unit = trend.unit, better = trend.better, watched = trend.watched }
  )
end

---@param store bench.Store
---@param trend bench.Trend the first of its scope
---@param concerns bench.OpenRegression[]
---@return table[] concerns with what the front page shows of their commits
local function described(store, trend, concerns)
  return tables.map(concerns, function(concern)
    local shown = tables.merge(concern, results.outline(store, trend.timeline.keys[concern.result]))
    shown.series, shown.failed = site.series_name(tables.merge(trend, concern)), nil
    shown.result, shown.base = site.result_name(concern.result), concern.base and site.result_name(concern.base)
    return shown
  end)
end

---Goes through all series once.
---@param store bench.Store
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@param keep fun(name: string, content: table, trend?: bench.Trend) takes the data of each timeline and series
---@return table index what the front page needs
function site.survey(store, query, rules, keep)
  local index, timeline, seen, latest = { scopes = {}, series = {}, concerns = {} }, nil, {}, {}
  local noises = json.object()
  local function visit(trend)
    if trend.timeline ~= timeline then
      timeline = trend.timeline
      local commits = commits_of(store, timeline)
      local scope =
        { project = trend.project, variant = trend.variant, environment = trend.environment, last = commits[#commits] }
      keep("timeline-" .. #index.scopes, commits)
      table.insert(index.scopes, scope)
      tables.extend(latest, described(store, trend, regressions.of_last(store, timeline, rules)))
    end
    local entry = summary_of(trend, #index.scopes - 1)
    keep("series-" .. entry.id, site.series(trend), trend)
    index.series[#index.series + 1], noises[entry.id] = entry, noise_of(trend)
    tables.extend(index.concerns, described(store, trend, regressions.of_trend(trend)))
  end
  trends.each(store, query, rules, visit)
  if #index.series == 0 and not query.all then -- such as a CSV that names no direction
    trends.each(store, tables.merge(query, { all = true }), rules, visit)
  end
  keep("noise", noises)
  local shown = tables.index(index.series, "id")
  index.concerns = tables.filter(tables.extend(index.concerns, latest), function(concern)
    local is_new = shown[concern.series] and not seen[concern.series .. concern.result]
    seen[concern.series .. concern.result] = true
    return is_new
  end)
  table.sort(index.concerns, judge.is_worse)
  index.concern_count, index.concerns = #index.concerns, tables.slice(index.concerns, 1, MOST_CONCERNS)
  return index
end

---@param store bench.Store
---@param folder string
---@param options table what to include, and the rules
---@param recipe? bench.Recipe
---@return table index
function site.write(store, folder, options, recipe)
  local page, written = fs.read(folder .. "/index.html"), {}
  if page and not page:find('name="generator" content="bench"', 1, true) then
    errors.usage("%s has an index.html that bench did not write. Name another folder", folder)
  end
  ---@param name string
  ---@param content any JSON, or what to make it of
  local function keep(name, content)
    written[name .. ".js"] = true
    errors.must(
      fs.write(
        ("%s/data/%s.js"):format(folder, name),
        site.script(name, type(content) == "string" and content or json.encode(content))
      )
    )
  end
  for path, content in pairs(site.assets()) do
    errors.must(fs.write(folder .. "/" .. path, content))
  end
  local index = site.survey(store, options, rule_lists.of(recipe, options), keep)
  for _, listing in ipairs(results.list(store, options)) do
    local content = site.result(store, listing.id) --[[@as string]]
    keep("result-" .. site.result_name(listing.id), content)
    if content:find('"artifacts":', 1, true) then
      artifacts.copy(json.decode(content).result.cases, store.dir, folder)
    end
  end
  keep("results", site.results(store, options))
  keep("index", index)
  for _, name in ipairs(fs.list(folder .. "/data") or {}) do
    if not written[name] and (name:find "^series%-%x+%.js$" or name:find "^result%-%x+%.js$") then
      fs.remove(folder .. "/data/" .. name)
    end
  end
  return index
end

return site
