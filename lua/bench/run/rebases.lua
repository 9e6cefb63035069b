-- What was told or accepted of commits that a rebase has since put between a base and a head.
local coverage = require "bench.store.coverage"
local decisions = require "bench.core.decision"
local owed = require "bench.store.owed"
local result = require "bench.core.result"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local verdicts = require "bench.store.verdicts"

---@class bench.Rebases
---@field private store bench.Store
---@field private repository bench.Repository
---@field private scope bench.Scope
---@field private base bench.Result
---@field private head bench.Result
---@field private abandoned? string[] commits
---@field private listed table<string, table<string, boolean>> signatures, by range
local Rebases = {}
Rebases.__index = Rebases

local MOST_COMMITS = 1000 -- in a range

---@param workspace bench.Workspace with a store and a repository
---@param base bench.Result of a commit
---@param head bench.Result likewise
---@return bench.Rebases
function Rebases.new(workspace, base, head)
  local self = { store = workspace.store, repository = workspace.source.repository, base = base, head = head }
  self.scope, self.listed = workspace:scope { name = head.variant }, {}
  return setmetatable(self, Rebases)
end

---@param info bench.CommitInfo
---@return string signature that a rebase keeps
local function signature_of(info)
  return info.author .. "\n" .. info.subject
end

---@private
---@param from string
---@param to string
---@param option? string of git rev-list
---@return table<string, boolean> signatures none if the repository no longer has the commits
function Rebases:signatures(from, to, option)
  local words = tables.flatten("rev-list", "--max-count=" .. MOST_COMMITS, option, from .. ".." .. to, "--")
  local key = table.concat(words, " ")
  if not self.listed[key] then
    self.listed[key] = {}
    for sha in (self.repository:run(words) or ""):gmatch "%x+" do
      self.listed[key][signature_of(assert(self.repository:commit(sha)))] = true
    end
  end
  return self.listed[key]
end

---@private
---@param old bench.ResultHeader
---@return boolean has_left it was part of the head's branch, and is no longer
function Rebases:has_left(old)
  local head, repository = self.head, self.repository
  if not (old.commit and old.commit_info) or old.branch ~= head.branch then
    return false
  end
  self.abandoned = self.abandoned or coverage.marked(self.store, head.project, "abandoned")
  local is_abandoned = tables.contains(self.abandoned, result.found_at(old))
  if repository:is_ancestor(old.commit, head.commit) then
    -- What triage measured goes with the commit that set it off, even where the rebase spared its own.
    return is_abandoned and not repository:is_ancestor(old.commit, self.base.commit)
  end
  return (is_abandoned or head.branch ~= nil) and not repository:is_ancestor(head.commit, old.commit)
end

---@private
---@param old bench.ResultHeader
---@return boolean
function Rebases:has_namesake(old)
  return old.commit_info ~= nil
    and self:signatures(self.base.commit, self.head.commit)[signature_of(old.commit_info)] ~= nil
end

---@param part table<string, boolean>
---@param whole table<string, boolean>
---@return boolean
local function is_part(part, whole)
  for signature in pairs(part) do
    if not whole[signature] then
      return false
    end
  end
  return next(part) ~= nil
end

---@param acceptance bench.Acceptance
---@return boolean carries its range, as it is after a rebase, lies between the two sides or holds them
function Rebases:carry(acceptance)
  local old = tables.map(results.of_commit(self.store, self.scope, acceptance.point), function(listing)
    local header = results.header(self.store, listing.id)
    return self:has_left(header) and header or nil
  end)[1]
  if not old then
    return false
  end
  local base, head = assert(self.base.commit), assert(self.head.commit)
  local range = acceptance.from and self:signatures(acceptance.from.point, acceptance.point, "--first-parent") or {}
  if not next(range) then
    return self:has_namesake(old)
  end
  return is_part(range, self:signatures(base, head))
    or not acceptance.except and is_part(self:signatures(base, head, "--first-parent"), range)
end

---@param case bench.CaseResult
---@param metric string
---@return bench.Rewritten[] changes that reports told of
function Rebases:reported(case, metric)
  local store, latest = self.store, {}
  for _, verdict in ipairs(verdicts.of_series(store, self.scope, case.name, metric)) do
    local old = decisions.is_own_change(verdict.row) and results.header(store, verdict.result)
    local is_rebased = old and self:has_namesake(old) and self:has_left(old)
    -- If the branch was seen without the commit, its finding was withdrawn, and its return is news.
    if
      old
      and is_rebased
      and owed.was_told(store, old.id)
      and not owed.was_told_after(store, self.base.commit, old.id)
    then
      local name = signature_of(old.commit_info) .. (old.triage and " by triage" or "")
      -- A later comparison of the same commit was made by hand, and overlaps the others.
      if not latest[name] or latest[name].head.commit ~= old.commit then
        latest[name] = { row = verdict.row, head = old, base_result = verdict.base_result }
      end
    end
  end
  return tables.map(tables.keys(latest), function(name)
    return latest[name]
  end)
end

return Rebases
