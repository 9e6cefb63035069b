-- `bench try`: measures the working tree against the last edit that was tried, and against HEAD.
local Edits = require "bench.try.edits"
local Measurement = require "bench.run.measurement"
local Report = require "bench.report"
local Runner = require "bench.measure.runner"
local Selection = require "bench.run.selection"
local Workspace = require "bench.run.workspace"
local errors = require "bench.util.errors"
local explaining = require "bench.triage.explaining"
local judge = require "bench.judge"
local layouts = require "bench.run.layouts"
local links = require "bench.build.links"
local log = require "bench.util.log"
local prepare_head = require "bench.run.head"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local run_rounds = require "bench.try.rounds"
local snapshot = require "bench.try.snapshot"
local tables = require "bench.util.tables"

---What the working tree is compared with.
---@class bench.Reference
---@field revision bench.Revision
---@field edit? bench.Edit unless it is HEAD
---@field build bench.Build
---@field result bench.Result
---@field unaffected table<string, boolean> cases
---@field comparison bench.Comparison

---@class bench.EditTry
---@field report bench.Report
---@field commit bench.Commit HEAD
---@field edit? bench.Edit unless the working tree is clean
---@field references bench.Reference[] HEAD, and then the last edit; less any that has the same files
---@field measurement bench.Measurement
---@field carried bench.Row[] against HEAD, of the cases that have not changed since the last edit
---@field ranked bench.RankedEdit[]
---@field ranked_by integer benchmarks
---@field raised? bench.Error that has cut it short
---@field private workspace bench.Workspace
---@field private edits bench.Edits
---@field private owners table<string, string> the case that reports each benchmark
local Try = {}
Try.__index = Try

local MOST_EXPLAINED = 3

---@param source bench.Source
---@param edit bench.Edit
---@return bench.Revision
local function revision_of(source, edit)
  return tables.merge(source:revision(edit.commit), { name = "edit " .. edit.number, is_edit = true })
end

---@param workspace bench.Workspace
---@return bench.EditTry
local function new_try(workspace)
  local source = workspace.source
  local tree = Workspace.tree_of(workspace.settings, source)
  local head, sha = tables.merge(source:revision(tree.sha), { name = "HEAD" }), snapshot(source, tree)
  local edits = Edits.of(workspace, head.sha)
  local edit, last = sha ~= head.sha and edits:find(sha) or nil, table.remove(edits:other_than(sha))
  local self = { workspace = workspace, edits = edits, edit = edit, commit = head.commit, carried = {}, owners = {} }
  self.references =
    tables.flatten(edit and { { revision = head } }, last and { { revision = revision_of(source, last), edit = last } })
  local task = { revision = edit and revision_of(source, edit) or head, variant = workspace.settings.variants[1] }
  task.is_try = true
  self.measurement, self.report = Measurement.new(workspace, task), Report.new()
  return setmetatable(self, Try)
end

---The references come first, so that the working tree is not built over one of them. A second build for each edit would
---double the wait, so the one that can be relinked does for all, if HEAD can be built so.
---@private
function Try:build()
  local measurement, task = self.measurement, self.measurement.task
  local head = self.references[1] and self.edit and self.references[1].revision or task.revision
  local may_relink = layouts.may_relink(self.workspace.settings, task.variant)
  task.builds_once = may_relink and not measurement:obtain(head, task.variant, true).failure or nil
  for _, reference in ipairs(self.references) do
    reference.build = measurement:obtain(reference.revision, task.variant)
    reference.result = measurement:new_result("base", reference.revision, reference.build)
    reference.result.label, reference.unaffected = reference.revision.name, {}
  end
end

---@private
---@param case bench.Case
---@return string
function Try:fingerprint(case)
  return (self.workspace:fingerprint(case, self.measurement.task.variant))
end

---@private
---@param case bench.Case
---@param selection? bench.Selection
---@return bench.Reference[]? references that it must be run beside; nil if it need not be run
function Try:references_for(case, selection)
  local wanted = tables.filter(self.references, function(reference)
    if reference.build.failure then
      return false
    end
    local reason = not selection
      or selection:why_measure(case, reference.revision, function()
        return reference.build
      end)
    reference.unaffected[case.name] = not reason or nil
    return reason
  end)
  local last = self.references[2]
  local figure = last and last.unaffected[case.name] and Edits.figure_of(last.edit, case.name, self:fingerprint(case))
  if figure and wanted[1] then
    self.edit.figures[case.name] = figure
    tables.extend(self.carried, figure.rows)
    return nil
  end
  return (wanted[1] or not self.references[1]) and wanted or nil
end

---@private
---@param case bench.Case
---@param references bench.Reference[]
function Try:measure_case(case, references)
  local measurement = self.measurement
  local sides = tables.map(references, function(reference)
    return measurement:side(case, "base", reference.revision, reference.build)
  end)
  table.insert(sides, measurement:side(case, "head", measurement.task.revision, measurement.build))
  local runners, raised = run_rounds(measurement, sides, tables.pluck(tables.pluck(references, "revision"), "name"))
  if runners then
    local runner = runners[#runners]
    measurement:keep(measurement.head, runner)
    for index, reference in ipairs(references) do
      measurement:keep(reference.result, runners[index])
    end
    for _, measured in ipairs(runner:results()) do
      self.owners[measured.name] = case.name
    end
  end
  for _, side in ipairs(sides) do
    links.restore(side.build.dir)
  end
  if raised then
    error(raised)
  end
end

---@private
---@param cases bench.Case[]
function Try:measure(cases)
  local measurement, selection, planned = self.measurement, Selection.new(self.measurement), {}
  do
    local _ <close> = errors.finally(function()
      if selection then
        selection:finish {}
      end
    end)
    for _, case in ipairs(cases) do
      local references = self:references_for(case, selection)
      tables.append(planned, references and { case = case, references = references })
    end
  end
  measurement.case_count = math.max(#planned, 1)
  measurement:expect(#planned)
  for _, work in ipairs(planned) do
    self.workspace:give_way()
    self:measure_case(work.case, work.references)
  end
end

---@private
---@param reference? bench.Reference
---@param cases bench.Case[]
---@return bench.Comparison
function Try:compare(reference, cases)
  local head, unaffected = self.measurement.head, reference and reference.unaffected or {}
  local own = tables.filter(head.cases, function(case)
    return not unaffected[self.owners[case.name]]
  end)
  for _, case in ipairs(cases) do
    if reference and unaffected[case.name] then
      local skipped = { status = "skipped", unaffected_since = reference.revision.sha }
      table.insert(own, tables.merge(Runner.blank_result(case), skipped))
    end
  end
  local given = { rules = self.workspace.settings.rules, cases = tables.index(own, "name") }
  return (judge.compare(reference and reference.result, tables.merge(head, { cases = own }), given))
end

---Notes how each case stands against HEAD.
---@private
---@param cases bench.Case[]
function Try:add_figures(cases)
  local by_owner, head = {}, self.references[1]
  local of_benchmarks = tables.group(head.comparison.rows, function(row)
    return row.case
  end)
  for _, row in ipairs(tables.map(of_benchmarks, rows.leading)) do
    local owner = self.owners[row.case]
    by_owner[owner] = tables.extend(by_owner[owner] or {}, { row.change and row })
  end
  for _, case in ipairs(cases) do
    local own = by_owner[case.name] or head.unaffected[case.name] and {}
    if own then
      self.edit.figures[case.name] = { fingerprint = self:fingerprint(case), rows = own }
    end
  end
end

---@private
---@param cases bench.Case[]
function Try:judge(cases)
  local head, report, fingerprints = self.measurement.head, self.report, {}
  head.label, head.interrupted = self.measurement.task.revision.name, self.raised and true
  report:add_results(tables.extend(tables.pluck(self.references, "result"), { head }))
  for _, subject in ipairs(report.results) do
    result.settle(subject)
  end
  for _, reference in ipairs(self.references) do
    reference.comparison = self:compare(reference, cases)
    table.insert(report.comparisons, reference.comparison)
  end
  report.comparisons[1] = report.comparisons[1] or self:compare(nil, cases)
  -- One that is broken would be of no use as the next one's reference.
  if self.edit and not result.has_failed(head) and (head.cases[1] or not self.raised) then
    self:add_figures(cases)
    self.edits:add(self.edit)
  end
  for _, case in ipairs(cases) do
    fingerprints[case.name] = self:fingerprint(case)
  end
  self.ranked, self.ranked_by = self.edits:ranked(fingerprints)
end

---Whatever stops the measuring, what is known by then is judged and kept.
---@param workspace bench.Workspace
---@param picked bench.Case[]
---@return bench.EditTry
function Try.run(workspace, picked)
  local self = new_try(workspace)
  self.measurement.task.cases = picked
  self:build()
  local cases = prepare_head(self.measurement)
  if cases then
    local ok, raised = errors.catch(self.measure, self, cases)
    self.raised = not ok and raised or nil
  end
  self:judge(cases or {})
  return self
end

---Profiles the rows that have moved most since the nearest reference from which any has.
---@return bench.Reference? reference whose comparison has gained the explanations
function Try:explain()
  for index = #self.references, 1, -1 do
    local reference = self.references[index]
    local moved = tables.filter(reference.comparison.rows, function(row)
      return row.status == "new" and row.difference
    end)
    table.sort(moved, rows.is_worse)
    if moved[1] then
      reference.comparison.explanations = tables.map(tables.slice(moved, 1, MOST_EXPLAINED), function(row)
        return explaining.of(self.workspace, reference.comparison, row, reference.result, self.measurement.head)
      end)
      return reference
    end
  end
end

---The next edit needs a third folder, beside this one's and HEAD's. It is best made while the user thinks.
function Try:prepare_next()
  local task = self.measurement.task
  if self.workspace.settings.recipe.project.incremental and self.edit and not self.references[2] then
    log.info "getting ready for the next edit, which Ctrl-C skips"
    self.workspace:build_spare(task.revision, task.variant, task.builds_once)
  end
end

return Try
