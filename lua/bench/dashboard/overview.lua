-- One project's findings and series, for the front page, and each finding for its own page.
local finding_words = require "bench.report.findings"
local findings = require "bench.history.findings"
local json = require "bench.json"
local log = require "bench.util.log"
local names = require "bench.dashboard.names"
local outline = require "bench.history.outline"
local results = require "bench.store.results"
local series = require "bench.store.series"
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
    repeat_command = finding.repeat_command,
    explanations = tables.map(tables.pluck(finding.rows, "explanation"), words.explanation),
  })
end

---@param store bench.Store
---@param query bench.TrendQuery with a project
---@param rules bench.Rule[]
---@param visit? fun(trend: bench.Trend) is given each series, with all its points
---@return bench.Overview overview
---@return bench.Finding[] findings
function overview.of(store, query, rules, visit)
  local scopes, listed = {}, {}
  ---@param trend bench.Trend
  local function add(trend)
    local scope = names.scope(trend)
    log.status(("%s: %s"):format(trend.project, text.count(#listed + 1, "series", "series")))
    if (scopes[#scopes] or {}).id ~= scope then
      local stops = trend.timeline.places[#trend.timeline.places]
      local last =
        tables.merge(results.outline(store, stops[#stops].key), { result = names.result(stops[#stops].result) })
      scopes[#scopes + 1] =
        { id = scope, project = trend.project, variant = trend.variant, environment = trend.environment, last = last }
    end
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
  local pages = {}
  for _, finding in ipairs(found) do
    pages[names.finding(finding)] = json.encode(page_of(store, finding))
  end
  local content = { name = query.project, scopes = scopes, series = listed, findings = tables.map(found, entry_of) }
  return { content = json.encode(content), findings = pages }, found
end

---@param overviews bench.Overview[]
---@param version string
---@param is_live boolean it comes from the server
---@return string index JSON
function overview.index(overviews, version, is_live)
  local projects = table.concat(tables.pluck(overviews, "content"), ",")
  return ('{"version":"%s","is_live":%s,"projects":[%s]}'):format(version, is_live, projects)
end

return overview
