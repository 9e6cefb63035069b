-- Narrows open findings down to their commits, for as long as the budget lasts.
--
-- A search bisects on a finding's worst row. Then all the finding's cases are compared across the commit
-- that it found, and across the two ranges beside that. The findings follow from these comparisons, so
-- whatever moved in one of those ranges is a finding of its own, and gets the next search.
local Report = require "bench.report"
local bisect = require "bench.triage.bisect"
local candidates = require "bench.triage.candidates"
local case_list = require "bench.recipe.cases"
local errors = require "bench.util.errors"
local layouts = require "bench.run.layouts"
local log = require "bench.util.log"
local measure_commit = require "bench.run.measure_commit"
local process = require "bench.process"
local result = require "bench.core.result"
local searches = require "bench.store.searches"
local tables = require "bench.util.tables"

local triage = {}

local MOST_SEARCHES = 3 -- of one range, each on another row

---A comparison that a search has yet to make.
---@class bench.TriageCheck
---@field range string[]
---@field variant string
---@field cases string[]

---@class bench.TriageSearch
---@field id string
---@field finding string its id
---@field origin string the commit at which the regression was found
---@field row bench.FindingRow that it bisects on
---@field others bench.FindingRow[] that moved in the same range
---@field progress bench.BisectProgress
---@field checks? bench.TriageCheck[] once the bisection has ended
---@field is_done? boolean

---@class bench.Triage
---@field workspace bench.Workspace
---@field cases bench.Case[]
---@field variants table<string, bench.Variant>
---@field report bench.Report
---@field goes_on fun(): boolean

---A step is not begun if one as long as the last would pass the budget. The first always is.
---@param budget number seconds
---@param limit bench.TimeLimit of the whole run, which holds for the first step too
---@return fun(): boolean goes_on to be asked before each step
local function clock_of(budget, limit)
  local began, asked, step = process.now(), nil, 0
  return function()
    local now, is_first = process.now(), not asked
    step, asked = math.max(step, asked and now - asked or 0), now
    return (is_first or now - began + step <= budget) and step < limit:left()
  end
end

---@param self bench.Triage
---@param row bench.FindingRow
---@return boolean
local function can_measure(self, row)
  return row.environment == self.workspace.settings.environment
    and self.variants[row.variant] ~= nil
    and case_list.holding(self.cases, row.case) ~= nil
end

---@param self bench.Triage
---@param finding bench.Finding
---@param known bench.TriageSearch[]
---@return bench.TriageSearch? search on its worst row that has had none
local function new_search(self, finding, known)
  local rows = tables.filter(finding.rows, function(row)
    local is_compared = row.kind == "compared" or row.within ~= nil
    return is_compared and row.found_at ~= nil and row.state == "open" and can_measure(self, row)
  end)
  local range, origins = table.concat(finding.range, ".."), tables.index(rows, "found_at")
  -- What a search measured is dropped with its origin, as by a rebase.
  known = tables.filter(known, function(search)
    return origins[search.origin]
  end)
  local taken = tables.index(known, "id")
  local tries = #tables.filter(known, function(search)
    return table.concat(search.row.range, "..") == range
  end)
  for _, row in tables.each(tries < MOST_SEARCHES and rows) do
    local id = table.concat({ finding.project, row.variant, row.environment, row.case, row.metric, range }, " ")
    -- A limit can be breached without any move that could be searched for.
    local has_moved = row.difference and row.difference ~= 0 and (row.difference > 0) == (row.better ~= "higher")
    if has_moved and not taken[id] then
      local progress = { skipped = {}, tried = {} }
      return {
        id = id,
        finding = finding.id,
        origin = row.found_at,
        row = row,
        others = rows,
        progress = progress,
      }
    end
  end
end

---@param search bench.TriageSearch
---@param parent string
---@param culprit string
---@return bench.TriageCheck[]
local function checks_around(search, parent, culprit)
  local good, bad, checks = search.row.range[1], search.row.range[2], {}
  for index, range in ipairs { { parent, culprit }, { good, parent }, { culprit, bad } } do
    local rows = tables.filter(range[1] ~= range[2] and search.others or {}, function(row)
      return index > 1 or row.case ~= search.row.case or row.variant ~= search.row.variant
    end)
    for _, same in
      ipairs(tables.group(rows, function(row)
        return row.variant
      end))
    do
      checks[#checks + 1] =
        { range = range, variant = same[1].variant, cases = tables.keys(tables.index(same, "case")) }
    end
  end
  return checks
end

---@param self bench.Triage
---@param search bench.TriageSearch gains its checks, unless the budget ends first
---@param goes_on fun(): boolean
local function find_commit(self, search, goes_on)
  local workspace, row = self.workspace, search.row
  local first_look = result.case(workspace:stored(row.result) --[[@as bench.Result]], row.case) or {}
  local variant = self.variants[row.variant]
  local bisection = tables.merge(candidates.of(workspace.source, table.concat(row.range, "..")), {
    workspace = workspace,
    report = Report.new(),
    case = case_list.holding(self.cases, row.case),
    name = row.case,
    metric = row.metric,
    variant = variant,
    varies_layouts = layouts.mode(workspace.settings, variant) == "always" or (first_look.confirmation or {}).layouts,
    progress = search.progress,
    triage = search.origin,
    goes_on = goes_on,
  })
  if bisection.case.workload.discover then
    bisect.pick_benchmark(bisection)
  end
  local answer = bisect.find_commit(bisection, row)
  if answer and answer.commit then
    search.checks = checks_around(search, bisection.commits[search.progress.good or 1], answer.commit)
  elseif answer then
    search.checks = {}
    self.report:say("triage of %s %s found no single commit: %s", row.case, row.metric, answer.reason)
  end
end

---@param self bench.Triage
---@param check bench.TriageCheck
---@param origin string
local function make_check(self, check, origin)
  ---@param cases bench.Case[]
  ---@return bench.Case[]
  local function wanted(cases)
    return tables.filter(cases, function(case)
      return tables.filter(check.cases, function(name)
        return case_list.holding(cases, name) == case
      end)[1]
    end)
  end
  local source, variant, cases = self.workspace.source, self.variants[check.variant], wanted(self.cases)
  if variant and cases[1] then
    self.workspace:release_builds()
    local base, head = source:revision(check.range[1]), source:revision(check.range[2])
    local task = { revision = head, base = base, variant = variant, cases = cases, narrow = wanted, triage = origin }
    local outcome = measure_commit(self.workspace, tables.merge(task, { measures_all = true }))
    if outcome.raised then
      error(outcome.raised)
    end
  end
end

---@param self bench.Triage
---@param search bench.TriageSearch
local function pursue(self, search)
  local function goes_on()
    searches.save(self.workspace.store, self.workspace.settings.project, search)
    return self.goes_on()
  end
  if not search.checks then
    find_commit(self, search, goes_on)
  end
  while search.checks and search.checks[1] and goes_on() do
    make_check(self, search.checks[1], search.origin)
    table.remove(search.checks, 1)
  end
  search.is_done = search.checks and not search.checks[1] or nil
end

---@param self bench.Triage
---@param found bench.Finding[]
---@return bench.TriageSearch? search one that was begun, or else a new one
local function next_search(self, found)
  local known = searches.list(self.workspace.store, self.workspace.settings.project)
  local ranges = tables.filter(found, function(finding)
    return finding.state == "open" and not finding.commit
  end)
  for _, search in ipairs(known) do
    local is_wanted = search.checks or tables.index(ranges, "id")[search.finding]
    if not search.is_done and is_wanted and can_measure(self, search.row) then
      return search
    end
  end
  for _, finding in ipairs(ranges) do
    local search = new_search(self, finding, known)
    if search then
      return search
    end
  end
end

---@param workspace bench.Workspace
---@param cases bench.Case[] those that were picked
---@param news bench.News
---@param report bench.Report gains a word on each search that named no commit
function triage.run(workspace, cases, news, report)
  local settings = workspace.settings
  local self =
    { workspace = workspace, cases = cases, variants = tables.index(settings.variants, "name"), report = report }
  self.goes_on = clock_of(settings.triage_budget --[[@as number]], workspace.time_limit)
  local search = next_search(self, news:findings())
  while search do
    local row = search.row
    log.info(
      "triage: %s %s in %s..%s",
      row.case,
      row.metric,
      result.short_commit(row.range[1]),
      result.short_commit(row.range[2])
    )
    local ok, raised = errors.catch(pursue, self, search)
    if not ok and raised.status > errors.FAILED then
      error(raised)
    elseif not ok then -- such as commits that the repository no longer has
      search.is_done = true
      report:say("triage of %s %s has ended: %s", row.case, row.metric, raised.message)
    end
    searches.save(workspace.store, settings.project, search)
    if not search.is_done then
      report:say "triage has used its budget; the next run goes on with it"
      break
    end
    search = next_search(self, news:findings())
  end
end

return triage
