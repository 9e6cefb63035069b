-- Goes back to the gaps that the run's own commits have left standing, whatever caused them.
local case_list = require "bench.recipe.cases"
local commits = require "bench.run.commits"
local coverage = require "bench.store.coverage"
local gaps = require "bench.history.gaps"
local json = require "bench.json"
local process = require "bench.process"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tuning = require("default_tuning").gaps

local closing = {}

---@param survey bench.Survey
---@param stretch bench.Stretch
---@param cases bench.Case[] those that were picked
---@param measured table<string, any> the ids of this run's results
---@return boolean
local function is_work(survey, stretch, cases, measured)
  local holder = case_list.holding(cases, stretch.case)
  if not (holder and case_list.is_benchmark_picked(survey.workspace.settings.globs, stretch.case, holder.name)) then
    return false
  end
  if survey.workspace.settings.dry_run and stretch.to > survey.last[stretch.case].to then
    return false -- a real run would have covered it by now
  end
  -- Noise comes in spells, so the next try waits for the next run.
  local last = stretch.tries[#stretch.tries]
  local is_fresh = last and measured[last.span.result] and last.cause ~= "missing"
  return gaps.is_due(stretch) and not is_fresh and not survey:is_broken(stretch)
end

---@param stretch bench.Stretch
---@return boolean is_untried no run has been there with the recipe's own effort
local function is_untried(stretch)
  return #tables.filter(stretch.holes, function(hole)
    return hole.cause ~= "few_runs"
  end) == 0
end

---@param survey bench.Survey
---@param stretch bench.Stretch
---@param task bench.Task that closes it
---@return table<string, boolean> names of the task's cases which have no span within it, and no other gap
local function never_run(survey, stretch, task)
  local names = {}
  for _, case in ipairs(task.cases) do
    names[case.name] = true
  end
  for _, other in ipairs(tables.flatten(survey.spans, survey.stretches)) do
    local overlaps = other.from and other.from < stretch.to and other.to > stretch.from
    for name in pairs(overlaps and (other.cases or { [other.case] = true }) or {}) do
      local holder = task.closes.cases[name] ~= true and case_list.holding(task.cases, name)
      if holder then
        names[holder.name] = nil
      end
    end
  end
  return names
end

---@param survey bench.Survey
---@param variant bench.Variant
---@param stretches bench.Stretch[] with the same ends, and all tried or all untried
---@param cases bench.Case[]
---@return bench.Task[]
local function tasks_of(survey, variant, stretches, cases)
  local workspace, first, wanted, is_holder = survey.workspace, stretches[1], {}, {}
  for _, stretch in ipairs(stretches) do
    wanted[stretch.case] = stretch.metric and tables.extend(wanted[stretch.case] or {}, { stretch.metric }) or true
    is_holder[case_list.holding(cases, stretch.case)] = true
  end
  local task = { variant = variant, closes = { base = survey.line[first.from], cases = wanted } }
  task.cases = tables.filter(cases, function(case)
    return is_holder[case]
  end)
  local choice, last = workspace.settings.commits, survey.line[first.to]
  if not (choice and not choice.sample and is_untried(first) and first.to - first.from <= tuning.most_filled) then
    return {
      tables.merge(
        task,
        { revision = workspace.source:revision(last), base = workspace.source:revision(task.closes.base) }
      ),
    }
  end
  task.closes.whole = json.object(never_run(survey, first, task))
  local shas = tables.filter(tables.slice(survey.line, first.from + 1, first.to), function(sha)
    return sha == last or not coverage.has_failed(workspace.store, survey.scope, sha, first.case)
  end)
  return tables.map(commits.visits_of(workspace, shas, true), function(visit)
    return tables.merge(task, { revision = workspace.source:revision(visit.sha), earlier = visit.earlier })
  end)
end

---@param stretch bench.Stretch
---@return string
local function name_of(stretch)
  return table.concat({ stretch.from, stretch.to, stretch.case, stretch.metric }, "\0")
end

---@param survey bench.Survey
---@param cases bench.Case[] those that were picked
---@param report bench.Report of the run so far
---@param taken table<string, boolean> the stretches that this run has gone back to; it gains these
---@return bench.Stretch[][] groups that one visit closes, the newest first
local function work_of(survey, cases, report, taken)
  local measured = tables.index(report.results, "id")
  local work = tables.filter(survey.stretches, function(stretch)
    return not taken[name_of(stretch)] and is_work(survey, stretch, cases, measured)
  end)
  for _, stretch in ipairs(work) do
    taken[name_of(stretch)] = true
  end
  local groups = tables.group(work, function(stretch)
    return ("%d %d %s"):format(stretch.from, stretch.to, is_untried(stretch))
  end)
  table.sort(groups, function(a, b)
    return a[1].to > b[1].to or a[1].to == b[1].to and a[1].from > b[1].from
  end)
  return groups
end

---@param survey bench.Survey
---@param stretches bench.Stretch[] with the same ends
---@param report bench.Report
local function announce(survey, stretches, report)
  report:say(
    "%s: going back to %s..%s, which has no verdict on %s",
    survey.workspace.settings.project,
    result.short_commit(survey.line[stretches[1].from]),
    result.short_commit(survey.line[stretches[1].to]),
    text.some(tables.keys(tables.index(stretches, "case")))
  )
end

---@param workspace bench.Workspace with a repository
---@param cases bench.Case[] those that were picked
---@param tip string
---@param report bench.Report of the run so far
---@param measure fun(tasks: bench.Task[]): bench.Error? mistake
---@return bench.Error? mistake of the recipe's
function closing.run(workspace, cases, tip, report, measure)
  local began, head = process.now(), report.results[#report.results]
  for _, variant in ipairs(workspace.settings.variants) do
    local taken = {}
    -- Closing a gap can show another, as when its end lacks a metric.
    repeat
      local survey = workspace:survey(variant, tip)
      local groups = work_of(survey, cases, report, taken)
      for _, stretches in ipairs(groups) do
        if process.now() - began > tuning.budget or workspace.time_limit:left() == 0 then
          report:say "older gaps are left for the next run"
          return nil
        end
        announce(survey, stretches, report)
        local mistake = measure(tasks_of(survey, variant, stretches, cases))
        report:end_with(head)
        if mistake then
          return mistake
        end
      end
    until not groups[1]
  end
end

return closing
