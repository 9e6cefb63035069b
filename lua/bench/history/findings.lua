-- Findings: what each commit, or range, moved. Every command that shows or changes them gets them here.
local Line = require "bench.history.line"
local Ranges = require "bench.history.ranges"
local environment = require "bench.core.environment"
local fixes = require "bench.history.fixes"
local grouping = require "bench.history.grouping"
local identity = require "bench.history.identity"
local log = require "bench.util.log"
local moves = require "bench.history.moves"
local order = require "bench.history.order"
local pool = require "bench.history.pool"
local remembered = require "bench.store.findings"
local results = require "bench.store.results"
local stored_gaps = require "bench.store.gaps"
local tables = require "bench.util.tables"
local trends = require "bench.history.trends"
local tuning = require("default_tuning").findings

local findings = {}

---@class bench.FindingOptions
---@field untold? table<string, any> ids of heads; what they changed is marked as news
---@field visit? fun(trend: bench.Trend) is given each series that is read

---@class bench.SeriesMoves
---@field name string the same for a series on all machines of a pool
---@field now bench.SeriesMove[]
---@field before? bench.Move[] without the untold results

---@param about { project: string, variant: string, case: string }
---@param pool_name string
---@param metric? string
---@return string
local function series_name(about, pool_name, metric)
  return table.concat({ about.project, about.variant, pool_name, about.case, metric }, "\0")
end

---@param together bench.Move[] at one point
---@param counts table<string, integer> of series, by scope and unit
---@return boolean
local function are_nearly_all(together, counts)
  for _, same in ipairs(tables.group(tables.pluck(tables.pluck(together, "row"), "unit"), tostring)) do
    local count = counts[trends.scope_name(together[1].head) .. "\0" .. same[1]]
    if #same >= math.max(tuning.environment_series, tuning.environment_share * count) then
      return true
    end
  end
  return false
end

---Both sides of a pair have the same machine and toolchain, so only other moves can be theirs.
---@param all bench.SeriesMove[]
---@param counts table<string, integer> of series, by scope and unit
local function blame_environment(all, counts)
  local unpaired = tables.filter(all, function(move)
    return move.kind ~= "creep" and move.row.method ~= "paired"
  end)
  for _, together in
    ipairs(tables.group(unpaired, function(move)
      return trends.scope_name(move.head) .. move.line:rank(move.head)
    end))
  do
    local cause = environment.change(together[1].base, together[1].head)
    local has_new_tools = together[1].head.toolchain
      and environment.changed_tools(together[1].base, together[1].head)[1]
    if cause and (has_new_tools or are_nearly_all(together, counts)) then
      for _, move in ipairs(together) do
        move.cause = cause
      end
    end
  end
end

---@param store bench.Store
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@param options bench.FindingOptions
---@return bench.SeriesMoves[] moved the series that have any moves
---@return table<string, integer> counts of series, by scope and unit
local function read_series(store, query, rules, options)
  local moved, counts, lines, earlier = {}, {}, {}, {}
  ---@param scope bench.Scope
  ---@return bench.Line
  local function line_of(scope)
    local name = trends.scope_name(scope)
    lines[name] = lines[name] or Line.new(store, scope)
    return lines[name]
  end
  -- A limit or a check can make a regression of any metric.
  local function has_verdicts(one)
    return line_of(one):verdicts_on(one.case_name, one.metric)[1]
  end
  local wanted = tables.merge({ is_brief = not options.visit }, query, {
    also = has_verdicts,
    timeline_of = function(scope)
      return line_of(scope).timeline
    end,
  })
  trends.each(store, wanted, rules, function(trend)
    local line, name = line_of(trend), trends.scope_name(trend)
    local own = { now = not trend.settings.ignore and moves.of(trend, line, rules) or {} }
    counts[name .. "\0" .. trend.unit] = (counts[name .. "\0" .. trend.unit] or 0) + (trend.watched and 1 or 0)
    own.name = own.now[1]
      and series_name(trend, environment.pool(trend.environment, own.now[1].head.machine), trend.metric)
    for _, move in ipairs(own.now) do
      ---@cast move bench.SeriesMove
      move.line = line
    end
    if own.now[1] and next(options.untold or {}) then
      earlier[name] = earlier[name] or line:without(options.untold)
      local before = trends.along(store, trend, earlier[name].timeline)
      own.before = before and moves.of(before, earlier[name], rules) or {}
    end
    tables.append(moved, own.now[1] and own)
    if
      options.visit
      and (trend.watched or trend.row.undirected or query.all or query.visits_all or (query.metric or {})[1])
    then
      options.visit(trend)
    end
  end)
  return moved, counts
end

---Nothing can fix a regression of a series that has ended.
---@param store bench.Store
---@param query bench.TrendQuery
---@param moved bench.SeriesMoves[]
local function mark_gone(store, query, moved)
  local ends = {}
  for _, gap in tables.each(moved[1] and stored_gaps.list(store, { project = query.project })) do
    if gap.cause == "gone" or gap.cause == "missing" then
      local name = series_name(gap, gap.pool, gap.metric)
      ends[name] = tables.extend(ends[name] or {}, { gap })
    end
  end
  for _, own in ipairs(moved) do
    for _, gap in ipairs(tables.flatten(ends[own.name], ends[own.name:match "^(.*)%z"])) do
      for _, move in ipairs(own.now) do
        if (move.head.branch or gap.branch) == (gap.branch or move.head.branch) then
          move.gone_at = gap.range[2]
        end
      end
    end
  end
end

---@param same bench.SeriesMoves[] of one series, from each machine of a pool
local function mark_news(same)
  for _, own in ipairs(same) do
    if own.before then
      moves.mark_news(own.now, own.before)
    end
    for _, other in ipairs(same) do
      if other ~= own and other.before then
        pool.unmark_known(own.now, other.before)
      end
    end
  end
end

---@param store bench.Store
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@param options? bench.FindingOptions
---@return bench.Finding[] findings open ones first, and of those what matters most
function findings.of(store, query, rules, options)
  local moved, counts = read_series(store, query, rules, options or {})
  local by_series = tables.group(moved, function(own)
    return own.name
  end)
  for _, same in ipairs(by_series) do
    pool.drop_superseded(tables.pluck(same, "now"))
    pool.drop_superseded(tables.pluck(same, "before"))
  end
  local all = {}
  for _, own in ipairs(moved) do
    tables.extend(all, own.now)
  end
  grouping.place_steps(all)
  blame_environment(all, counts)
  for _, own in ipairs(moved) do
    local causes = tables.index(own.now, "to")
    for _, move in tables.each(own.before) do
      move.cause = (causes[move.to] or move).cause
    end
  end
  for _, same in ipairs(by_series) do
    fixes.mark(tables.pluck(same, "now"))
    fixes.mark(tables.pluck(same, "before"))
  end
  mark_gone(store, query, moved)
  for _, same in ipairs(by_series) do
    mark_news(same)
  end
  local drafts = grouping.drafts(all, Ranges.new(store))
  for _, draft in ipairs(drafts) do
    for _, row in ipairs(draft.finding.rows) do
      if row.verdict == "regressed" and row.kind == "compared" then
        row.explanation = results.explanation(store, row.result, row)
      end
    end
  end
  identity.assign(drafts, remembered.list(store, query.project))
  return order.sort(tables.pluck(drafts, "finding"), order.rank)
end

---For a command that only shows them. Their ids are kept where that is possible: the store may be read
---only, and a query that picks some series sees only part of each finding.
---@param store bench.Store
---@param query bench.TrendQuery
---@param rules bench.Rule[]
---@param visit? fun(trend: bench.Trend)
---@return bench.Finding[]
function findings.listed(store, query, rules, visit)
  local found = findings.of(store, query, rules, { visit = visit })
  if not (query.variant or query.environment or (query.k or {})[1] or (query.metric or {})[1]) then
    local ok, raised = store:try(remembered.save, found)
    if not ok then
      log.detail("the findings' ids are not kept: %s", raised.message)
    end
  end
  return found
end

return findings
