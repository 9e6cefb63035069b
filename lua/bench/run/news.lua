-- What some heads changed about a project's findings, ready for the terminal or a publisher.
local findings = require "bench.history.findings"
local process = require "bench.process"
local remembered = require "bench.store.findings"
local results = require "bench.store.results"
local stored = require "bench.report.stored"
local stored_gaps = require "bench.store.gaps"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.News
---@field project string
---@field private store bench.Store
---@field private rules bench.Rule[]
---@field private repository? bench.Repository
---@field private last? { state: string, key: string, found: bench.Finding[] } the terminal and the publishers mostly ask the same
local News = {}
News.__index = News

local MOST_COMMITS = 500

---@param store bench.Store
---@param project string
---@param rules bench.Rule[]
---@param repository? bench.Repository to list the commits of a range
---@return bench.News
function News.new(store, project, rules, repository)
  return setmetatable({ store = store, project = project, rules = rules, repository = repository }, News)
end

---@param repository bench.Repository
---@param range string[]
---@return bench.FindingCommit[]? commits nil if the repository lacks them, or they are too many to keep
local function commits_of(repository, range)
  local command =
    { "log", "--first-parent", "--reverse", "--format=%H%x00%an%x00%s", "--max-count=" .. MOST_COMMITS + 1 }
  local log = (range[1] .. range[2]):find "^%x+$"
    and repository:run(tables.extend(command, { range[1] .. ".." .. range[2], "--" }))
  local commits = {}
  for commit, author, subject in text.decode(log or ""):gmatch "(%x+)%z([^%z\n]*)%z([^\n]*)" do
    commits[#commits + 1] = { commit = commit, author = author, subject = text.shorten(subject, 200) }
  end
  return commits[1] and #commits <= MOST_COMMITS and commits or nil
end

---@param ids? string[] of heads; what they changed is marked as news
---@return bench.Finding[] findings all of the project's
function News:findings(ids)
  local store, untold, query = self.store, {}, { project = self.project }
  for _, id in tables.each(ids) do
    untold[id] = true
  end
  local key = table.concat(tables.keys(untold), " ")
  if not (self.last and self.last.state == results.state(store) and (self.last.key == key or not ids)) then
    local found = findings.of(store, query, self.rules, { untold = untold })
    for _, finding in tables.each(self.repository and found) do
      if finding.state == "open" and not finding.commit and not finding.commits then
        finding.commits = process.despite_interrupt(commits_of, self.repository, finding.range)
      end
    end
    remembered.save(store, found)
    self.last = { state = results.state(store), key = key, found = found }
  end
  return self.last.found
end

---Call it when a stored comparison has changed.
function News:forget()
  self.last = nil
end

---@private
---@param finding bench.Finding
---@return bench.Finding finding whose compared rows say what moved with them
function News:with_related(finding)
  local parts = {}
  return tables.merge(finding, {
    rows = tables.map(finding.rows, function(row)
      parts[row.result] = parts[row.result]
        or row.kind == "compared" and summary.parts(stored.report(self.store, { row.result }))
      for _, part in tables.each(parts[row.result]) do
        for _, own in tables.each(part.by_case[row.case]) do
          row = own.metric == row.metric
              and own.change == row.change
              and tables.merge(row, { related = summary.related(part, own) })
            or row
        end
      end
      return row
    end),
  })
end

---@param report bench.Report gains the findings that the heads touch, and the gaps that stand
---@param ids string[] of heads
function News:add_to(report, ids)
  local heads = tables.map(ids, function(id)
    return results.header(self.store, id)
  end)
  local by_id = tables.index(heads, "id")
  report.findings = tables.map(self:findings(ids), function(finding)
    local is_touched = tables.filter(finding.results, function(id)
      return by_id[id]
    end)[1]
    return finding.news and self:with_related(finding) or is_touched and finding or nil
  end)
  local open = tables.filter(self:findings(ids), function(finding)
    return finding.state == "open" and not finding.news
  end)
  if open[1] then
    local count = text.count(#open, "earlier finding is", "earlier findings are")
    report:say("%s: %s still open; bench findings lists %s", self.project, count, open[2] and "them" or "it")
  end
  report.gaps = stored_gaps.list(self.store, { project = self.project })
  for _, gap in ipairs(report.gaps) do
    gap.news = tables.filter(gap.told_with, function(id)
      return by_id[id]
    end)[1] and true
    if gap.news and gap.advice then
      local fields = { case = gap.case, metric = gap.metric, variant = gap.variant, range = gap.range }
      table.insert(
        report.undecidable,
        tables.merge(fields, { tries = gap.tries, reason = gap.reason, advice = gap.advice })
      )
    end
  end
end

---Triage's own measurements are only in a report that has no others, and only if they brought news.
---@param ids string[] of heads
---@return bench.Report? report
function News:report(ids)
  local own = tables.filter(ids, function(id)
    return not results.header(self.store, id).triage
  end)
  local report = stored.report(self.store, own)
  self:add_to(report, ids)
  if not own[1] then
    local shown = {}
    for _, finding in ipairs(report:news()) do
      tables.append(shown, tables.contains(ids, finding.rows[1].result) and finding.rows[1].result)
    end
    report:absorb(stored.report(self.store, shown))
  end
  return (own[1] or report:news()[1]) and report or nil
end

return News
