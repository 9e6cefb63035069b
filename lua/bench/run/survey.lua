-- Looks at the line of commits that ends at a run's tip, and finds the gaps of the recipe's cases in it.
local case_list = require "bench.recipe.cases"
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local gaps = require "bench.history.gaps"
local result = require "bench.core.result"
local results = require "bench.store.results"
local side_by_side = require "bench.measure.side_by_side"
local spans = require "bench.store.spans"
local stored_gaps = require "bench.store.gaps"
local tables = require "bench.util.tables"
local tuning = require "default_tuning"
local vanished = require "bench.run.vanished"

---@class bench.Survey
---@field workspace bench.Workspace
---@field scope bench.Scope
---@field line string[] its points, oldest first
---@field places table<string, integer> by point
---@field spans bench.PlacedSpan[] of the pool
---@field stretches bench.Stretch[] of the cases that the recipe still has
---@field last table<string, bench.PlacedSpan> at which each case was last good
---@field ended bench.Ended[] the cases that it no longer has
local Survey = {}
Survey.__index = Survey

local RECENT = 8 -- spans whose bases a shallow clone is deepened for

---@param workspace bench.Workspace
---@param tip? string
---@param own bench.Span[]
---@return string[] points oldest first. Without a repository they are the results themselves
local function line_of(workspace, tip, own)
  if not tip then
    return tables.map(
      tables.group(own, function(span)
        return span.point
      end),
      function(same)
        return not same[1].commit and same[1].point or nil
      end
    )
  end
  local newest_first
  -- A clone that cannot be deepened only hides the older gaps.
  local ok, raised = errors.catch(workspace.source.with_history, workspace.source, { tip }, function()
    newest_first = workspace.source.repository:first_parents(tip)
    return not tables.filter(tables.slice(own, #own - RECENT + 1), function(span)
      return span.base_point and not tables.contains(newest_first, span.base_point)
    end)[1] or nil
  end)
  if not ok and raised.status > errors.FAILED then
    error(raised)
  end
  local line = {}
  for index, sha in ipairs(newest_first) do
    line[#newest_first + 1 - index] = sha
  end
  return line
end

---@param self bench.Survey
---@param all bench.Span[]
---@param holes bench.Hole[]
---@return bench.Cover
local function cover_of(self, all, holes)
  local cover = { tip = #self.line, spans = {}, others = {} }
  for _, span in ipairs(all) do
    ---@cast span bench.PlacedSpan
    local to, from = self.places[span.point], self.places[span.base_point]
    if to then
      local is_own = tables.contains(self.scope.members, span.environment)
      span.to = to
      if is_own and from and from < to then
        span.from = from
      end
      table.insert(is_own and cover.spans or cover.others, span)
    end
  end
  cover.holes = tables.filter(holes, function(hole)
    return hole.span.from
  end)
  function cover.having(case_name, metric)
    return spans.having(self.workspace.store, self.scope, case_name, metric)
  end
  return cover
end

---A recipe that asks for so few runs wants no verdict on a noisy metric.
---@param self bench.Survey
---@param case bench.Case
---@return boolean
local function wants_verdicts(self, case)
  local effort = side_by_side.effort(self.workspace.settings, case.workload)
  return (effort.runs or effort.max_runs or math.huge) >= tuning.sign.fewest_for_t
end

---@param self bench.Survey
---@param stretch bench.Stretch
---@return boolean
local function matters(self, stretch)
  local case = case_list.holding(self.workspace.settings.recipe.cases, stretch.case)
  if not case or case.skip then
    return false
  elseif stretch.holes[1] and not stretch.lasting and stretch.holes[#stretch.holes].cause == "few_runs" then
    return wants_verdicts(self, case)
  end
  -- Without a repository nothing old can be run again, and a case that was redefined simply starts anew.
  return self.workspace.source ~= nil or stretch.holes[1] ~= nil or stretch.to == #self.line
end

---A case that is gone still needs a verdict on the commits that had it.
---@param stretch bench.Stretch
---@param ended? bench.Ended its case
---@return bench.Stretch?
local function up_to_end(stretch, ended)
  if not ended or stretch.to <= ended.last.to then
    return stretch
  elseif stretch.from < ended.last.to and not stretch.lasting then
    return tables.merge(stretch, { to = ended.last.to })
  end
end

---@param workspace bench.Workspace
---@param variant bench.Variant
---@param tip? string nil for a recipe without a repository
---@return bench.Survey
function Survey.new(workspace, variant, tip)
  local scope = workspace:scope(variant)
  local all, holes = spans.list(workspace.store, scope)
  local own = tables.filter(all, function(span)
    return tables.contains(scope.members, span.environment)
  end)
  local self = setmetatable({ workspace = workspace, scope = scope, places = {} }, Survey)
  self.line = own[1] and line_of(workspace, tip, own) or {}
  for place, point in ipairs(self.line) do
    self.places[point] = place
  end
  local cover = cover_of(self, all, holes)
  local stretches, last = gaps.of(cover)
  self.spans, self.last, self.ended = cover.spans, last, vanished.among(workspace, cover.spans, last)
  local by_case = tables.index(self.ended, "case")
  self.stretches = tables.map(stretches, function(stretch)
    local left = up_to_end(stretch, by_case[stretch.case])
    return left and matters(self, left) and left or nil
  end)
  return self
end

---@param stretch bench.Stretch
---@return boolean is_broken it ends at the tip, where its case has failed, so it must wait for a later commit
function Survey:is_broken(stretch)
  local tip = self.line[#self.line]
  if stretch.to < #self.line or stretch.metric or not self.workspace.source then
    return false
  end
  local store, holder = self.workspace.store, case_list.holding(self.workspace.settings.recipe.cases, stretch.case)
  return coverage.has_failed(store, self.scope, tip, stretch.case)
    or coverage.has_failed(store, self.scope, tip, assert(holder).name)
end

---@param store bench.Store
---@param hole bench.Hole
---@return string
local function advice_for(store, hole)
  if not hole.metric then
    return "Mend the build or the workload at that commit"
  end
  local case = assert(result.case(assert(results.load(store, hole.span.result)), hole.case_name))
  if case.timing == false then
    return "It runs once, and this metric varies. Leave out timing = false, or raise the metric's threshold"
  elseif spans.row_of(store, hole).method ~= "paired" then
    return 'Its two sides are measured apart. Give the project a "repo", or raise the threshold'
  end
  local duet = not case.duet and ', duet = "auto"' or ""
  local machine = case.busy and "a machine that is not busy with other work" or "a quieter machine"
  return ("More runs (budget, runs)%s, a shorter workload or %s would help"):format(duet, machine)
end

---@param self bench.Survey
---@param stretch bench.Stretch
---@return bench.GapCause cause
---@return string reason
local function cause_of(self, stretch)
  local hole = stretch.lasting or stretch.tries[#stretch.tries] or stretch.holes[#stretch.holes]
  if self:is_broken(stretch) then
    return "failed", "it fails at the newest commit"
  elseif not hole or hole.cause == "added" then
    return "unmeasured", "it has not been compared yet"
  elseif hole.cause == "few_runs" then
    return "undecided", "it had too few runs"
  elseif hole.cause == "missing" and stretch.lasting then
    return "missing", "the metric is no longer reported"
  elseif hole.cause == "missing" then
    return "undecided", "some of these commits do not report the metric"
  end
  local causes = { failed = "failed", no_base = "failed", undecided = "undecided", unit = "unit" }
  return causes[hole.cause], spans.row_of(self.workspace.store, hole).reason or hole.cause
end

---Keeps the gaps for `bench findings`, and for the reports that tell of them.
function Survey:save()
  local store, settings, found = self.workspace.store, self.workspace.settings, {}
  local common = {
    project = settings.project,
    variant = self.scope.variant,
    environment = settings.environment,
    pool = self.scope.pool,
    branch = settings.branch,
  }
  for _, stretch in ipairs(self.stretches) do
    local cause, reason = cause_of(self, stretch)
    local gap = tables.merge(common, {
      case = stretch.case,
      metric = stretch.metric,
      range = { self.line[stretch.from], self.line[stretch.to] },
      cause = cause,
      reason = reason,
      tries = #stretch.tries,
      told_with = gaps.told_with(stretch),
    })
    gap.advice = gap.told_with[1] and not stretch.lasting and advice_for(store, stretch.tries[#stretch.tries]) or nil
    if stretch.lasting then
      gap.range[2] = stretch.lasting.span.point
    end
    table.insert(found, gap)
  end
  for _, ended in ipairs(self.ended) do
    local about =
      { case = ended.case, cause = "gone", reason = ended.reason, tries = 0, told_with = { ended.witness.result } }
    table.insert(found, tables.merge(common, about, { range = { ended.last.point, ended.witness.point } }))
  end
  stored_gaps.replace(store, self.scope, vanished.recipe_of(settings.invocation), found, self.places, function(name)
    return case_list.holding(settings.recipe.cases, name)
  end)
end

return Survey
