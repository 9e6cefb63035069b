-- One project's findings and series, for the front page, and each finding for its own page.
local acceptance = require "bench.history.acceptance"
local feed = require "bench.dashboard.feed"
local finding_words = require "bench.report.findings"
local findings = require "bench.history.findings"
local json = require "bench.json"
local log = require "bench.util.log"
local names = require "bench.dashboard.names"
local order = require "bench.history.order"
local outline = require "bench.history.outline"
local results = require "bench.store.results"
local series = require "bench.store.series"
local stored_gaps = require "bench.store.gaps"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local trends = require "bench.history.trends"
local words = require "bench.dashboard.words"

local overview = {}

local SPARK_POINTS = 24

---@class bench.Overview
---@field content string JSON
---@field findings table<string, string> JSON, by their names
---@field ranks table<string, bench.Rank> of those
---@field feed bench.FeedEntry[]

---@param finding bench.Finding
---@param row bench.FindingRow
---@return bench.Scope
local function scope_of(finding, row)
  return { project = finding.project, variant = row.variant, environment = row.environment }
end

---@param finding bench.Finding
---@param row bench.FindingRow
---@return string base
---@return string head
function overview.sides(finding, row)
  return names.side(scope_of(finding, row), row.range[1]), names.side(scope_of(finding, row), row.range[2])
end

---@param finding bench.Finding
---@return table entry as a list shows it
local function entry_of(finding)
  return {
    id = finding.id,
    name = names.finding(finding),
    project = finding.project,
    state = finding.state,
    date = finding.moments[2].date,
    range = finding.range,
    place = finding_words.place(finding),
    worst = finding_words.worst(finding),
    remark = finding_words.remark(finding),
    marks = tables.map(finding.rows, function(row)
      return {
        series = names.series(scope_of(finding, row), row.case, row.metric),
        result = names.result(row.result),
        point = row.range[2],
        state = row.state,
        change = (summary.change(row)),
        is_rise = (row.difference or 1) > 0,
      }
    end),
  }
end

---@param store bench.Store
---@param finding bench.Finding
---@return table page
local function page_of(store, finding)
  local rows = tables.map(finding.rows, function(row)
    local base, head = overview.sides(finding, row)
    local about = { state = row.state, kind = row.kind, sides = { base, head } }
    return tables.merge(words.row(row, row.related), scope_of(finding, row), about)
  end)
  local head = results.header(store, finding.rows[1].result)
  -- All commits of a project have the same address, but for their end.
  local site = head.commit and (head.commit_url or ""):match("^(.*/)" .. text.escape_pattern(head.commit) .. "$")
  local ends = { finding.moments[1].position, finding.moments[2].position }
  return tables.merge(entry_of(finding), {
    rows = rows,
    commit = finding.commit,
    commits = finding.commits,
    commit_site = site,
    is_creep = finding.rows[1].kind == "creep" or nil,
    has_unlisted_commits = not finding.commit and not finding.commits and ends[1] and ends[2] and true or nil,
    digest = acceptance.digest(finding),
    acceptor = finding_words.acceptor(finding),
    repeat_command = finding.repeat_command,
    explanations = tables.map(tables.pluck(finding.rows, "explanation"), words.explanation),
  })
end

---Also those that have no series, as when their only build failed.
---@param store bench.Store
---@param query bench.TrendQuery
---@param timelines table<string, bench.Timeline> those that were read already, by the names of their scopes
---@return table[] scopes each with its last result
local function scopes_of(store, query, timelines)
  return tables.map(results.scopes(store, query), function(scope)
    local id = names.scope(scope)
    local places = (timelines[id] or series.timeline(store, scope)).places
    local stops = places[#places]
    local last = stops and stops[#stops] or scope
    return {
      id = id,
      project = scope.project,
      variant = scope.variant,
      environment = scope.environment,
      last = tables.merge(results.outline(store, last.key), { result = names.result(last.result) }),
    }
  end)
end

---@param store bench.Store
---@param query bench.TrendQuery
---@return table[] gaps in words, each with its scope
local function gaps_of(store, query)
  local listed = {}
  for _, own in ipairs(tables.group(stored_gaps.list(store, query), trends.scope_name)) do
    for _, line in ipairs(finding_words.gaps(own)) do
      listed[#listed + 1] =
        { project = own[1].project, variant = own[1].variant, environment = own[1].environment, words = line }
    end
  end
  return listed
end

---@param store bench.Store
---@param query bench.TrendQuery with a project
---@param rules bench.Rule[]
---@param visit? fun(trend: bench.Trend) is given each series, with all its points
---@return bench.Overview overview
---@return bench.Finding[] findings
function overview.of(store, query, rules, visit)
  local timelines, listed = {}, {}
  ---@param trend bench.Trend
  local function add(trend)
    local scope = names.scope(trend)
    log.status(("%s: %s"):format(trend.project, text.count(#listed + 1, "series", "series")))
    timelines[scope] = trend.timeline
    local drawn = outline.sketch(trend)
    listed[#listed + 1] = {
      id = names.series(trend, trend.case, trend.metric),
      scope = scope,
      case = trend.case,
      metric = trend.metric,
      unit = trend.unit,
      better = trend.better,
      last = series.drawn({ trend.points[#trend.points] })[1],
      spark = drawn[1] and terminal.heights(drawn, SPARK_POINTS, 100) or {},
    }
    if visit then
      visit(trend)
    end
  end
  -- A limit can make a finding of a metric that is not watched, and that needs its series too.
  query = tables.merge(query, { is_brief = not visit, visits_all = true })
  local found = findings.listed(store, query, rules, add)
  if #listed == 0 and not query.all then -- such as a CSV that names no direction
    trends.each(store, tables.merge(query, { all = true }), rules, add)
  end
  local pages, ranks = {}, {}
  for _, finding in ipairs(found) do
    local name = names.finding(finding)
    pages[name], ranks[name] = json.encode(page_of(store, finding)), order.rank(finding)
  end
  local content = json.encode {
    name = query.project,
    scopes = scopes_of(store, query, timelines),
    series = listed,
    findings = tables.map(found, entry_of),
    gaps = gaps_of(store, query),
  }
  return { content = content, findings = pages, ranks = ranks, feed = feed.entries(found) }, found
end

---@param overviews bench.Overview[]
---@param version string
---@param is_live boolean it comes from the server
---@return string index JSON
function overview.index(overviews, version, is_live)
  local projects = table.concat(tables.pluck(overviews, "content"), ",")
  local ranks = tables.merge(table.unpack(tables.pluck(overviews, "ranks")))
  local sorted = json.encode(order.sort(tables.keys(ranks), function(name)
    return ranks[name]
  end))
  return ('{"version":"%s","is_live":%s,"projects":[%s],"order":%s}'):format(version, is_live, projects, sorted)
end

return overview
