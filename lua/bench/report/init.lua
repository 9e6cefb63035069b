-- A report: results with their comparisons, ready to be written in any format.
local check = require "bench.core.check"
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local json = require "bench.json"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Report
---@field results bench.Result[]
---@field comparisons bench.Comparison[]
---@field messages string[] what there is to say besides
---@field findings? bench.Finding[] those that a run touched
---@field gaps? bench.Gap[] those that stand after a run
---@field undecidable bench.Undecidable[] the gaps that are news because their tries are used up
---@field summary? table<string, integer> commits found, measured, skipped and failed
---@field work? table[] what a dry run would measure
---@field picked? table<string, boolean> the cases that were asked for; the results stay whole
---@field operands? bench.Operand[] for `bench compare`, its two sides as they were given
---@field origins? table<string, bench.Sides> for stored results, those that each case comes from
---@field is_left_out? fun(name: string): any likewise, whether a case is in a broken file or was not asked for
---@field failed? boolean something failed that no result shows
local Report = {}
Report.__index = Report

---@return bench.Report
function Report.new()
  return setmetatable({ results = {}, comparisons = {}, messages = {}, undecidable = {} }, Report)
end

local ids = setmetatable({}, { __mode = "k" }) -- by list of results

---@param subjects bench.Result[]
function Report:add_results(subjects)
  local known = ids[self.results] or tables.index(self.results, "id")
  ids[self.results] = known
  for _, subject in ipairs(subjects) do
    if not known[subject.id] then
      self.results[#self.results + 1], known[subject.id] = subject, subject
    end
  end
end

---Reporters and hooks take the last result for the head, even where older commits were measured after it.
---@param head? bench.Result one of the report's
function Report:end_with(head)
  for index, subject in ipairs(self.results) do
    if subject == head then
      table.insert(self.results, table.remove(self.results, index))
      return
    end
  end
end

---@param other bench.Report
function Report:absorb(other)
  self:add_results(other.results)
  tables.extend(self.comparisons, other.comparisons)
  tables.extend(self.messages, other.messages)
  tables.extend(self.undecidable, other.undecidable)
  self.findings = other.findings and tables.extend(self.findings or {}, other.findings) or self.findings
  self.gaps = other.gaps and tables.extend(self.gaps or {}, other.gaps) or self.gaps
  self.failed = self.failed or other.failed
  self.work = other.work and tables.extend(self.work or {}, other.work) or self.work
  for name, count in pairs(other.summary or {}) do
    self.summary = self.summary or {}
    self.summary[name] = (self.summary[name] or 0) + count
  end
end

---@return bench.Result[] heads without the results that are only there as a base
function Report:heads()
  local as_head, as_base = tables.index(self.comparisons, "head"), {}
  for _, comparison in ipairs(self.comparisons) do
    as_base[comparison.base or ""] = true
  end
  return tables.filter(self.results, function(subject)
    return as_head[subject.id] or subject.role ~= "base" and not as_base[subject.id]
  end)
end

---@return bench.Finding[] findings that are new, narrowed or fixed
function Report:news()
  return tables.filter(self.findings or {}, function(finding)
    return finding.news
  end)
end

---@return bench.Gap[] gaps that this report tells of
function Report:new_gaps()
  return tables.filter(self.gaps or {}, function(gap)
    return gap.news
  end)
end

---@return bench.Explanation[] explanations of its comparisons, and of its findings' rows
function Report:explanations()
  local all, seen = {}, {}
  for _, finding in tables.each(self.findings) do
    tables.extend(all, tables.pluck(finding.rows, "explanation"))
  end
  for _, comparison in ipairs(self.comparisons) do
    tables.extend(all, comparison.explanations)
  end
  return tables.filter(all, function(explanation)
    local content = json.encode(explanation)
    seen[content] = (seen[content] or 0) + 1
    return seen[content] == 1
  end)
end

---@return boolean needs_attention it is worth a mail from cron, which an improvement alone is not
function Report:needs_attention()
  local states = tables.index(self:news(), "state")
  states.improved = nil
  return self:status() > 0 or self:has_row(decisions.suspects_regression) or next(states) ~= nil or #self:new_gaps() > 0
end

---@return boolean news something failed, changed in a way that is interesting, or is suspected of that
function Report:has_news()
  return self:needs_attention()
    or #self:news() > 0
    or self:has_row(function(row)
      return row.status == "new" or row.status == "suspected"
    end)
end

---@param wanted fun(row: bench.Row): boolean
---@return boolean
function Report:has_row(wanted)
  for _, comparison in ipairs(self.comparisons) do
    if tables.filter(comparison.rows, wanted)[1] then
      return true
    end
  end
  return false
end

---@param head bench.Result
---@return bench.Report report with only that result, its comparisons and their bases
function Report:about(head)
  local own, by_id = Report.new(), tables.index(self.results, "id")
  for _, comparison in ipairs(self.comparisons) do
    if comparison.head == head.id then
      own:add_results { by_id[comparison.base or ""] }
      table.insert(own.comparisons, comparison)
    end
  end
  own:add_results { head }
  return own
end

---@param format string
---@param ... any
function Report:say(format, ...)
  self.messages[#self.messages + 1] = format:format(...)
end

---@return integer status 0, 1 for an interesting regression, or 3 for a failure
function Report:status()
  local has_failed_case = self:has_row(function(row)
    return row.verdict == "failed"
  end)
  if self.failed or has_failed_case or tables.pluck(self.results, "failure")[1] then
    return errors.FAILED
  end
  return self:has_row(decisions.is_new_regression) and errors.REGRESSION or 0
end

---@param subject bench.Result
---@param name string
---@return bench.Failure? failure of a case, if it failed
function Report.failure_of(subject, name)
  local case = result.case(subject, name)
  return case and result.has_failed(case) and case.failure or nil
end

---@class bench.Style
---@field colour? boolean
---@field verbose? boolean
---@field store? string the folder that --store named, for the commands that a report suggests
---@field limit? number the most bytes of Markdown

---@class bench.Reporter
---@field name string
---@field render fun(report: bench.Report, style: bench.Style): string
---@field only_for? "compare"|"time" the one command whose reports it can show
---@field unjudged? boolean for `bench compare`: it gets no comparison, and a side may be an empty folder

---@param command? string
---@return string[] names of the reporters that the command can use
function Report.formats(command)
  return tables.filter(plugins.names "reporter", function(name)
    return (plugins.find("reporter", name).only_for or command) == command
  end)
end

---@param format string
---@param style? bench.Style
---@return string
function Report:render(format, style)
  local reporter, problem = plugins.find("reporter", format)
  local rendered = errors.call((reporter or errors.usage("%s", problem)).render, self, style or {})
  return type(rendered) == "string" and text.redact(rendered)
    or plugins.reject("reporter", reporter, reporter.render, "must return a string, not %s", check.shown(rendered))
end

return Report
