-- Finds the commit behind a change by paired measurements.
--
-- Each commit in the middle runs beside both ends. The change lies in the half whose ends differ
-- more. The answer is then checked against its parent, and a wrong turn starts the search anew.
local Sitting = require "bench.run.measure_commit"
local candidates = require "bench.triage.candidates"
local cases = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local judge = require "bench.judge"
local log = require "bench.util.log"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local side_by_side = require "bench.measure.side_by_side"
local stats = require "bench.stats"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"
local work = require "bench.run.workspace"

local bisect = {}

local ATTEMPTS, ALPHA = 3, 0.01

---@class bench.Bisection
---@field commit? string the one that did it
---@field subject? string
---@field case string
---@field metric? string
---@field change? number against its parent
---@field confirmed boolean
---@field candidates? string[] where commits that could not be measured hide the answer
---@field next_range? string a branch off the first parents in which the search can go on
---@field skipped string[]
---@field reason string

---@class bench.Hunt: bench.Candidates
---@field job bench.Work
---@field case bench.Case
---@field name string of the case that is judged; a suite has several
---@field variant bench.Variant
---@field skipped table<integer, boolean>
---@field metric? string

---@param hunt bench.Hunt
---@param index integer
---@return bench.Revision
local function revision_at(hunt, index)
  return hunt.job.source:revision(hunt.commits[index]) --[[@as bench.Revision]]
end

---@param names string[]
---@param globs string[]
---@return string name of the one benchmark of a suite that was asked for
local function one_of(names, globs)
  local picked = tables.filter(names, function(name)
    return cases.is_picked(globs, name)
  end)
  return #picked == 1 and picked[1]
    or errors.usage("bisect needs one case. Pick it with -k from %s", text.some(picked[1] and picked or names, 8))
end

---An ordinary sitting, which is stored but stays out of the history.
---@param hunt bench.Hunt
---@param before integer
---@param after integer
---@return bench.Row[]
local function compare(hunt, before, after)
  local report = hunt.job.report
  local known = #report.comparisons
  Sitting.run(hunt.job, revision_at(hunt, after), hunt.variant, { hunt.case }, function(runnable)
    return { { cases = runnable, revision = revision_at(hunt, before) } }
  end)
  local head = report.results[#report.results]
  if #head.cases > 1 and hunt.name == hunt.case.name then -- a harness that reports several
    hunt.name = one_of(tables.pluck(tables.slice(head.cases, 2), "name"), hunt.job.options.k)
  end
  return tables.filter((report.comparisons[known + 1] or {}).rows or {}, function(row)
    return row.case == hunt.name
      and row.base
      and row.head
      and (row.metric == hunt.metric or not hunt.metric and row.watched)
  end)
end

---@param row? bench.Row
---@return boolean
local function has_moved(row)
  return row ~= nil and (row.verdict == "regressed" or row.verdict == "improved")
end

---How far the middle is from the good end, less how far from the bad one, in each round.
---@param hunt bench.Hunt
---@param runners bench.Runner[] the good end, the bad end, the middle
---@return number[]? leanings nil if the middle has no such metric
local function leanings(hunt, runners)
  local by_run = {}
  for side, runner in ipairs(runners) do
    local record = tables.index(runner:records(), "name")[hunt.name]
    local metric = runner:is_ok() and record and record.metrics[hunt.metric]
    if not metric then
      return nil
    end
    for index, value in ipairs(metric.values) do
      local run = metric.runs and metric.runs[index] or index
      by_run[run] = tables.merge(by_run[run], { [side] = value })
    end
  end
  return tables.map(tables.keys(by_run), function(run)
    local good, bad, middle = table.unpack(by_run[run], 1, 3)
    return good and bad and middle and (middle - good) - (bad - middle) + 0.0 or nil
  end)
end

---Whether the sign test can tell yet which end the middle is nearer to.
---@param values? number[] its leanings
---@param most? integer pairs
---@return bench.Standing
local function standing_of(values, most)
  local standing = { decided = true, fewest = 1, undecided = {}, rows = {} }
  if values and values[1] and (#values < 2 or stats.deviation(values) > 0) then
    local estimate = plugins.find("estimator", "sign").estimate {
      base_values = tables.map(values, function()
        return 0
      end),
      head_values = values,
      paired = true,
      alpha = ALPHA,
      most_pairs = most,
      relative = true,
      scale = tonumber,
      rule = { few_pairs_margin = { 0 } },
    }
    local ends = estimate.shift_interval
    standing.decided, standing.fewest = ends ~= nil and (ends[1] > 0 or ends[2] < 0), estimate.fewest_pairs
  end
  return standing
end

---@param hunt bench.Hunt
---@param places integer[] the good end, the bad end, the middle
---@param direction number positive if the bad end has larger values
---@return boolean? is_bad nil if the middle cannot be measured
local function is_like_bad(hunt, places, direction)
  local job, rivals = hunt.job, {}
  job.builds_in_use = {}
  for side, index in ipairs(places) do
    local build = work.build(job, revision_at(hunt, index), hunt.variant, revision_at(hunt, #hunt.commits))
    if build.failure then
      return nil
    end
    rivals[side] = { case = hunt.case, build = build, side = "head" }
  end
  local runners = side_by_side.run(job, rivals, { suite = 1 }, function(running, most)
    return standing_of(leanings(hunt, running), most)
  end)
  work.prune_builds(job)
  local values = leanings(hunt, runners)
  if values and #values > 0 then
    return stats.median(values) * direction > 0
  end
end

---@param hunt bench.Hunt
---@param direction number
---@return integer good
---@return integer bad neighbours, or with only skipped commits between them
local function narrow(hunt, direction)
  local good, bad = 1, #hunt.commits
  while true do
    local middle = candidates.middle(hunt, good, bad, hunt.skipped)
    if not middle then
      return good, bad
    end
    local is_bad = is_like_bad(hunt, { good, bad, middle }, direction)
    local verdict = is_bad == nil and "cannot be built or run, and is skipped" or is_bad and "is bad" or "is good"
    log.info("%s %s", result.short_commit(hunt.commits[middle]), verdict)
    hunt.skipped[middle] = is_bad == nil or nil
    good, bad = is_bad == false and middle or good, is_bad and middle or bad
  end
end

---@param hunt bench.Hunt
---@param ends bench.Row
---@return table findings
local function search(hunt, ends)
  local findings, answers = {}, {}
  for _ = 1, ATTEMPTS do
    local good, bad = narrow(hunt, ends.difference)
    local row = good == 1 and bad == #hunt.commits and ends or compare(hunt, good, bad)[1]
    local confirmed = has_moved(row) and row.verdict == ends.verdict
    findings =
      { confirmed = confirmed, change = row and row.change, candidates = tables.slice(hunt.commits, good + 1, bad) }
    if confirmed and bad == 2 and hunt.fork then
      return {
        change = row.change,
        confirmed = true,
        next_range = hunt.fork .. ".." .. hunt.commits[1],
        reason = "the good end owes the difference to its own branch",
      }
    elseif confirmed and bad == good + 1 then
      local commit = revision_at(hunt, bad).commit
      return {
        commit = commit.sha,
        subject = commit.subject,
        next_range = commit.parents[2] and commit.parents[1] .. ".." .. commit.parents[2],
        change = row.change,
        confirmed = true,
        reason = row.reason,
      }
    elseif confirmed then
      findings.reason = "the change lies among commits that cannot be built or run"
      return findings
    end
    findings.reason = "no single commit differs from its parent by the threshold; the change may be spread over several"
    if answers[bad] then
      break
    end
    answers[bad] = true
    log.info("%s does not differ from its parent; searching again", result.short_commit(hunt.commits[bad]))
  end
  return findings
end

---Narrows a suite with `discover` down to one of the bad end's benchmarks.
---@param hunt bench.Hunt
local function pick_benchmark(hunt)
  local job = hunt.job
  local build = work.build(job, revision_at(hunt, #hunt.commits), hunt.variant)
  local found = not build.failure and suite.discover(hunt.case, build, job.store_dir)
  if found then
    hunt.name = one_of(tables.pluck(found, "name"), job.options.k)
    hunt.case = tables.index(found, "name")[hunt.name]
  end
end

---@param job bench.Work
---@param case bench.Case
---@param variant bench.Variant
---@param range string
---@return bench.Bisection
function bisect.run(job, case, variant, range)
  local hunt = tables.merge(
    candidates.of(job.source, range),
    { job = job, case = case, name = case.name, variant = variant, skipped = {}, metric = job.options.metric }
  )
  job.in_history = false
  if hunt.metric then
    table.insert(job.rules, { metric = { hunt.metric }, watch = true, ignore = false })
  end
  if case.workload.discover then
    pick_benchmark(hunt)
  end
  local rows = compare(hunt, 1, #hunt.commits)
  local name = hunt.name
  if #rows == 0 and job.report:status() < errors.FAILED then
    local head = job.report.results[#job.report.results]
    local metrics = tables.keys((tables.index(head.cases, "name")[name] or {}).metrics or {})
    if hunt.metric and not tables.contains(metrics, hunt.metric) then
      errors.usage('%s has no metric "%s"%s', name, hunt.metric, text.suggest(hunt.metric, metrics))
    end
  end
  local moved = tables.filter(rows, has_moved)
  table.sort(moved, judge.is_worse)
  local findings = { confirmed = false }
  if #rows == 0 then
    findings.reason, job.report.failed = "one of the two ends cannot be built or run", true
  elseif not moved[1] then
    local row = rows[#rows]
    local change = row.change and units.percent(row.change) .. ", " or ""
    hunt.metric, findings.reason =
      row.metric, ("the two ends do not differ (%s%s: %s)"):format(change, row.verdict, row.reason)
  else
    hunt.metric = moved[1].metric
    findings = search(hunt, moved[1])
  end
  local skipped = tables.map(tables.keys(hunt.skipped), function(index)
    return hunt.commits[index]
  end)
  return tables.merge(findings, { case = name, metric = hunt.metric, skipped = skipped })
end

return bisect
