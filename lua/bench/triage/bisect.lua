-- Finds the commit behind a change by paired measurements.
--
-- Each commit in the middle runs beside both ends. The change lies in the half whose ends differ
-- more. The answer is then checked against its parent, and a wrong turn starts the search anew.
local Progress = require "bench.measure.progress"
local Selection = require "bench.run.selection"
local States = require "bench.footprint.states"
local candidates = require "bench.triage.candidates"
local cases = require "bench.recipe.cases"
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local footprints = require "bench.footprint"
local judged_rows = require "bench.judge.rows"
local layouts = require "bench.run.layouts"
local log = require "bench.util.log"
local measure_commit = require "bench.run.measure_commit"
local picks = require "bench.recipe.picks"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local side_by_side = require "bench.measure.side_by_side"
local standings = require "bench.judge.standing"
local stats = require "bench.stats"
local stopping = require "bench.judge.stopping"
local suite = require "bench.measure.suite"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tuning = require "default_tuning"
local units = require "bench.util.units"

local bisect = {}

---@class bench.Bisection
---@field commit? string the one that did it
---@field subject? string
---@field case string
---@field metric? string
---@field change? number against its parent
---@field confirmed boolean
---@field undecided? boolean the measurements were too noisy to say
---@field candidates? string[] where commits that could not be measured hide the answer
---@field next_range? string a branch off the first parents in which the search can go on
---@field skipped string[]
---@field reason string

---All that it takes to go on later. The numbers are indexes of the search's commits.
---@class bench.BisectProgress
---@field good? integer
---@field bad? integer
---@field skipped integer[]
---@field tried integer[] the answers that did not hold

---@class bench.BisectSearch: bench.Candidates
---@field workspace bench.Workspace
---@field report bench.Report
---@field case bench.Case
---@field name string of the case that is judged; a suite has several
---@field variant bench.Variant
---@field progress bench.BisectProgress
---@field goes_on? fun(): boolean is asked before each step
---@field triage? string what its results say they were measured for
---@field metric? string
---@field varies_layouts? boolean the difference of the ends took that to confirm

---@param search bench.BisectSearch
---@param index integer
---@return bench.Revision
local function revision_at(search, index)
  return search.workspace.source:revision(search.commits[index]) --[[@as bench.Revision]]
end

---@param names string[]
---@param globs string[]
---@return string name of the one benchmark of a suite that was asked for
local function one_of(names, globs)
  local picked = tables.filter(names, function(name)
    return picks.includes(globs, name)
  end)
  return #picked == 1 and picked[1]
    or errors.usage("bisect needs one case. Pick it with -k from %s", text.some(picked[1] and picked or names, 8))
end

---An ordinary measurement, which is stored but stays out of the history.
---@param search bench.BisectSearch
---@param before integer
---@param after integer
---@param limits? bench.Limits
---@return bench.Row[]
local function measure(search, before, after, limits)
  local task = {
    limits = limits,
    revision = revision_at(search, after),
    base = revision_at(search, before),
    variant = search.variant,
    cases = { search.case },
    triage = search.triage,
    measures_all = true,
  }
  local outcome = measure_commit(search.workspace, task)
  search.report:absorb(outcome.report)
  local head = outcome.head or error(outcome.raised)
  if #head.cases > 1 and search.name == search.case.name and not search.triage then -- a harness that reports several
    search.name = one_of(tables.pluck(tables.slice(head.cases, 2), "name"), search.workspace.settings.globs)
  end
  local measured = result.case(head, search.name) or {}
  search.varies_layouts = search.varies_layouts or (measured.confirmation or measured).layouts
  return tables.filter((outcome.report.comparisons[1] or {}).rows or {}, function(row)
    return row.case == search.name
      and row.base
      and row.head
      and (row.metric == search.metric or not search.metric and row.watched)
  end)
end

---@param row? bench.Row
---@return boolean
local function has_moved(row)
  return row ~= nil and decisions.has_moved(row)
end

---@param row? bench.Row
---@return boolean
local function is_undecided(row)
  return row ~= nil and row.verdict == "inconclusive" and not decisions.note(row, "refuted")
end

---@param search bench.BisectSearch
---@return bench.Limits
local function longer_limits(search)
  local settings = search.workspace.settings
  local usual = stopping.limits(side_by_side.effort(settings, search.case.workload), settings.flags.fast)
  return stopping.more_than(usual, 0, tuning.bisect.more_effort)
end

---Measures two commits, and once more at length if that decides nothing.
---@param search bench.BisectSearch
---@param before integer
---@param after integer
---@return bench.Row[]
local function compare(search, before, after)
  local rows = measure(search, before, after)
  if
    tables.filter(rows, has_moved)[1]
    or not tables.filter(rows, is_undecided)[1]
    or search.case.workload.timing == false
  then
    return rows
  end
  log.info("%s is undecided; measuring on", result.short_commit(search.commits[after]))
  return measure(search, before, after, longer_limits(search))
end

---How far the middle is from the good end, less how far from the bad one, in each round.
---@param search bench.BisectSearch
---@param runners bench.Runner[] the good end, the bad end, the middle
---@return number[]? leanings nil if the middle has no such metric
local function leanings(search, runners)
  local by_run = {}
  for side, runner in ipairs(runners) do
    local measured = tables.index(runner:results(), "name")[search.name]
    local metric = runner:is_ok() and measured and measured.metrics[search.metric]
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
    if good and bad and middle then
      -- A drift in the machine's speed changes no ratio.
      local is_positive = math.min(good, bad, middle) > 0
      return is_positive and math.log(middle / good) - math.log(bad / middle) or (middle - good) - (bad - middle) + 0.0
    end
  end)
end

---Whether the sign test can tell yet which end the middle is nearer to.
---@param values? number[] its leanings
---@param most? integer pairs
---@return bench.Standing
local function standing_of(values, most)
  local standing = standings.new()
  if values and values[1] and (#values < 2 or stats.deviation(values) > 0) then
    local estimate = plugins.find("estimator", "sign").estimate {
      base_values = tables.map(values, function()
        return 0
      end),
      head_values = values,
      paired = true,
      alpha = tuning.bisect.alpha,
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

---A rare stall does not show in most rounds, so the sides' own quantiles are set against each other.
---@param search bench.BisectSearch
---@param runners bench.Runner[] of the good end, the bad end and the middle
---@param quantile number
---@return boolean? is_bad nil if one cannot be measured
local function has_tail_of_bad(search, runners, quantile)
  local good, bad, middle = table.unpack(tables.map(runners, function(runner)
    local metric = (tables.index(runner:results(), "name")[search.name] or { metrics = {} }).metrics[search.metric]
    return metric and stats.quantile(metric.values, quantile)
  end))
  return middle and math.abs(middle - bad) < math.abs(middle - good)
end

---An answer that did not hold may have been a footprint's fault, so only the first attempt trusts them.
---@param search bench.BisectSearch
---@param builds bench.Build[] of the good end, the bad end and the middle
---@return boolean? is_bad nil unless the middle is the same to the case as just one of the ends
local function by_footprint(search, builds)
  local workspace, inputs = search.workspace, tables.listed(search.case.workload.inputs or {})
  if not workspace.settings.selects or search.progress.tried[1] or tables.contains(inputs, "any") then
    return nil
  end
  local outlines = Selection.outlines_of(workspace)
  local learner <close> = Selection.learner_on(workspace, builds[3], States.new(builds[3], outlines))
  local footprint = learner:learn(search.case)
  local function is_same(build)
    return not footprint.doubt and not next(footprints.changes(footprint, States.new(build, outlines)))
  end
  local is_good, is_bad = is_same(builds[1]), is_same(builds[2])
  if is_good ~= is_bad then
    log.detail(
      "%s is not measured, since it is the same to %s as an end",
      result.short_commit(assert(builds[3].commit)),
      search.name
    )
    return is_bad
  end
end

---@param search bench.BisectSearch
---@param places integer[] the good end, the bad end, the middle
---@param ends bench.Row
---@return boolean? is_bad nil if the middle cannot be measured
local function is_like_bad(search, places, ends)
  local workspace, sides, last = search.workspace, {}, revision_at(search, #search.commits)
  workspace:release_builds()
  for side, index in ipairs(places) do
    local function obtain(relinkable)
      return workspace:build(revision_at(search, index), search.variant, last, relinkable)
    end
    sides[side] = {
      case = search.case,
      build = obtain(),
      role = "head",
      variant = search.variant,
      relinkable = function()
        return obtain(true)
      end,
    }
    if sides[side].build.failure then
      return nil
    end
  end
  local is_bad = by_footprint(search, tables.pluck(sides, "build"))
  if is_bad ~= nil then
    return is_bad
  end
  local conditions = {
    pause = workspace.time_limit:is_set() and { ends = workspace.time_limit.ends } or nil,
    settings = workspace.settings,
    store_dir = workspace.dir,
    progress = Progress.new(1),
    pairing = { suite = 1 },
    standing = function(running, most)
      return standing_of(leanings(search, running), most)
    end,
  }
  local run = search.varies_layouts and ends.unit ~= "B" and layouts.run or side_by_side.run
  if ends.quantile then
    local limits = stopping.limits { runs = math.ceil(tuning.quantile.runs_beyond / (1 - ends.quantile)) }
    return has_tail_of_bad(search, run(tables.merge(conditions, { limits = limits }), sides).runners, ends.quantile)
  end
  local session = run(conditions, sides)
  if ends.method ~= "exact" and not standing_of(leanings(search, session.runners), session.limits.most).decided then
    session = run(tables.merge(conditions, { repeats = session, limits = longer_limits(search) }), sides)
  end
  workspace:prune_builds()
  local values = leanings(search, session.runners)
  if values and #values > 0 then
    return stats.median(values) * (ends.change or ends.difference) > 0
  end
end

---@param search bench.BisectSearch
---@param ends bench.Row
---@return integer? good nil if the search is to pause
---@return integer? bad neighbours, or with only skipped commits between them
local function narrow(search, ends)
  local progress = search.progress
  while not search.goes_on or search.goes_on() do
    local good, bad = progress.good or 1, progress.bad or #search.commits
    local middle = candidates.middle(search, good, bad, progress.skipped)
    if not middle then
      return good, bad
    end
    local is_bad = is_like_bad(search, { good, bad, middle }, ends)
    local verdict = is_bad == nil and "cannot be built or run, and is skipped" or is_bad and "is bad" or "is good"
    log.info("%s %s", result.short_commit(search.commits[middle]), verdict)
    tables.append(progress.skipped, is_bad == nil and middle)
    progress.good, progress.bad = is_bad == false and middle or good, is_bad and middle or bad
  end
end

---@param search bench.BisectSearch
---@param ends bench.Row
---@return table? answer nil if the search has paused
function bisect.find_commit(search, ends)
  local progress = search.progress
  while true do
    local good, bad = narrow(search, ends)
    if not (good and bad) then
      return nil
    end
    local row = good == 1 and bad == #search.commits and ends or compare(search, good, bad)[1]
    local confirmed = has_moved(row) and row.verdict == ends.verdict
    local answer =
      { confirmed = confirmed, change = row and row.change, candidates = tables.slice(search.commits, good + 1, bad) }
    if confirmed and bad == 2 and search.fork then
      return {
        change = row.change,
        confirmed = true,
        next_range = search.fork .. ".." .. search.commits[1],
        reason = "the good end owes the difference to its own branch",
      }
    elseif confirmed and bad == good + 1 then
      local commit = revision_at(search, bad).commit
      return {
        commit = commit.sha,
        subject = commit.subject,
        next_range = commit.parents[2] and commit.parents[1] .. ".." .. commit.parents[2],
        change = row.change,
        confirmed = true,
        reason = row.reason,
      }
    elseif confirmed then
      answer.reason = "the change lies among commits that cannot be built or run"
      return answer
    end
    answer.undecided = is_undecided(row) or nil
    answer.reason = answer.undecided
        and ("undecided: the last step could not be told from noise (%s)"):format(row.reason)
      or "no single commit differs from its parent by the threshold; the change may be spread over several"
    if tables.contains(progress.tried, bad) or #progress.tried + 1 >= tuning.bisect.attempts then
      return answer
    end
    table.insert(progress.tried, bad)
    progress.good, progress.bad = nil, nil
    log.info("%s is not shown to differ from its parent; searching again", result.short_commit(search.commits[bad]))
  end
end

---Narrows a suite with `discover` down to one of the bad end's benchmarks.
---@param search bench.BisectSearch
function bisect.pick_benchmark(search)
  local workspace = search.workspace
  local build = workspace:build(revision_at(search, #search.commits), search.variant)
  local found = not build.failure and suite.discover(search.case, build, workspace.dir)
  if found then
    search.name = search.triage and search.name or one_of(tables.pluck(found, "name"), workspace.settings.globs)
    search.case = cases.holding(found, search.name) or search.case
  end
end

---@param workspace bench.Workspace
---@param case bench.Case
---@param range string
---@param metric? string
---@param report bench.Report gains what is measured
---@return bench.Bisection
function bisect.run(workspace, case, range, metric, report)
  local search = tables.merge(candidates.of(workspace.source, range), {
    workspace = workspace,
    report = report,
    case = case,
    name = case.name,
    variant = workspace.settings.variants[1],
    progress = { skipped = {}, tried = {} },
    metric = metric,
  })
  search.varies_layouts = layouts.mode(workspace.settings, search.variant) == "always"
  if case.workload.discover then
    bisect.pick_benchmark(search)
  end
  local rows = compare(search, 1, #search.commits)
  local name = search.name
  if #rows == 0 and report:status() < errors.FAILED then
    local head = report.results[#report.results]
    local metrics = tables.keys((result.case(head, name) or {}).metrics or {})
    if search.metric and not tables.contains(metrics, search.metric) then
      errors.usage('%s has no metric "%s"%s', name, search.metric, text.suggest(search.metric, metrics))
    end
  end
  local moved = tables.filter(rows, has_moved)
  table.sort(moved, judged_rows.is_worse)
  local answer = { confirmed = false }
  if #rows == 0 then
    answer.reason, report.failed = "one of the two ends cannot be built or run", true
  elseif not moved[1] then
    local open = tables.filter(rows, is_undecided)
    local row = open[#open] or rows[#rows]
    local change = row.change and units.percent(row.change) .. ", " or ""
    local words = open[1] and "undecided: the two ends may differ (%s%s: %s). Raise --budget, or try a quieter machine"
      or "the two ends do not differ (%s%s: %s)"
    search.metric, answer.undecided = row.metric, open[1] and true
    answer.reason = words:format(change, row.verdict, row.reason)
  else
    search.metric = moved[1].metric
    answer = assert(bisect.find_commit(search, moved[1]))
  end
  table.sort(search.progress.skipped)
  local skipped = tables.map(search.progress.skipped, function(index)
    return search.commits[index]
  end)
  return tables.merge(answer, { case = name, metric = search.metric, skipped = skipped })
end

return bisect
