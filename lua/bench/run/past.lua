-- What the judge is told of earlier runs.
local confirmations = require "bench.judge.confirmation"
local coverage = require "bench.store.coverage"
local decisions = require "bench.core.decision"
local owed = require "bench.store.owed"
local result = require "bench.core.result"
local results = require "bench.store.results"
local series = require "bench.store.series"
local spans = require "bench.store.spans"
local tables = require "bench.util.tables"
local verdicts = require "bench.store.verdicts"

---@param workspace bench.Workspace
---@param verdict { commit?: string }
---@param head bench.Result
---@return boolean leads_to its head is this one's commit or an ancestor, and not on some other branch
local function leads_to(workspace, verdict, head)
  if not (workspace.source and verdict.commit and head.commit) then
    return verdict.commit == head.commit
  end
  return workspace.source.repository:is_ancestor(verdict.commit, head.commit)
end

---@param workspace bench.Workspace
---@param verdict { result: string, commit?: string, base_result: string }
---@param head bench.Result
---@param case bench.CaseResult the head's
---@return bench.Try[] tries its first measurement, and its confirmation
local function pairs_of(workspace, verdict, head, case)
  local before = result.case(workspace:stored(verdict.base_result) --[[@as bench.Result]], case.name)
  local after = result.case(workspace:stored(verdict.result) --[[@as bench.Result]], case.name)
  if not (before and after and result.are_paired(before, after) and after.fingerprint == case.fingerprint) then
    return {}
  end
  local is_same_commit = verdict.commit == head.commit
  local list = { { base = before, head = after, is_same_commit = is_same_commit } }
  if after.confirmation and after.confirmation.base then
    before, after = confirmations.sides(before, after, after.confirmation)
    list[2] = { base = before, head = after, is_same_commit = is_same_commit }
  end
  return list
end

local MOST_REBASED = 1000 -- commits between a base and a head

---@param info bench.CommitInfo
---@return string signature that a rebase keeps
local function signature_of(info)
  return info.author .. "\n" .. info.subject
end

---@param workspace bench.Workspace
---@param base bench.Result
---@param head bench.Result
---@return fun(old: bench.ResultHeader): boolean is_rewritten a rebase has put its commit between the two
local function rebases_between(workspace, base, head)
  local store, repository, signatures = workspace.store, workspace.source.repository, nil
  return function(old)
    if not signatures then
      signatures = {}
      local listing =
        repository:run { "rev-list", "--max-count=" .. MOST_REBASED, base.commit .. ".." .. head.commit, "--" }
      for sha in (listing or ""):gmatch "%x+" do
        signatures[signature_of(assert(repository:commit(sha)))] = true
      end
    end
    -- If the branch was seen without the commit, its finding was withdrawn, and its return is news.
    return old.commit_info ~= nil
      and signatures[signature_of(old.commit_info)]
      and old.branch == head.branch
      and (head.branch or tables.contains(coverage.marked(store, head.project, "abandoned"), old.triage or old.commit))
      and not (leads_to(workspace, old, head) or leads_to(workspace, head, old))
      and owed.was_told(store, old.id)
      and not owed.was_told_after(store, base.commit, old.id)
  end
end

---@param past bench.Past gains what it knows of rebased commits
---@param workspace bench.Workspace
---@param base bench.Result
---@param head bench.Result
local function add_rebases(past, workspace, base, head)
  local store, scope = workspace.store, workspace:scope { name = head.variant }
  local is_rewritten = rebases_between(workspace, base, head)
  function past.is_rebased(point)
    return tables.filter(results.of_commit(store, scope, point), function(listing)
      return is_rewritten(results.header(store, listing.id))
    end)[1] ~= nil
  end
  if workspace.settings.is_explicit then
    return
  end
  function past.rewritten(case, metric)
    local latest = {}
    for _, verdict in ipairs(verdicts.of_series(store, scope, case.name, metric)) do
      local old = decisions.is_own_change(verdict.row) and results.header(store, verdict.result)
      if old and is_rewritten(old) then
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
end

local asked = { by_base = {} } -- each case of a head asks about the same earlier results

---@param workspace bench.Workspace
---@param base? bench.Result
---@param head bench.Result
---@return bench.Past?
local function past_of(workspace, base, head)
  local store = workspace.store
  if not store or base == head then
    return nil
  end
  asked = asked.head == head and asked or { head = head, by_base = {} }
  local past = { wanted = head.closes and head.closes.cases }
  if base then
    asked.by_base[base.id] = asked.by_base[base.id] or series.past(store, base, head)
    past = tables.merge(past, asked.by_base[base.id])
  end
  local has_commits = workspace.source and base and base.commit and head.commit
  if has_commits then
    function past.reaches(a, b)
      return a.point == b.point or workspace.source.repository:is_ancestor(a.point, b.point)
    end
  end
  if base and has_commits and (head.in_history or head.triage) then
    add_rebases(past, workspace, base, head)
  end
  if workspace.settings.is_explicit or not head.in_history then
    return past
  end
  function past.tries(case)
    local list = {}
    for _, try in ipairs(base and spans.undecided(store, head, case.name, result.point(base)) or {}) do
      if leads_to(workspace, try, head) then
        tables.extend(list, pairs_of(workspace, try, head, case))
      end
    end
    return list
  end
  local by_case = {}
  function past.reported(case, metric)
    by_case[case.name] = by_case[case.name]
      or base and verdicts.against(store, workspace:scope { name = head.variant }, case.name, result.point(base))
    local last
    for _, verdict in ipairs(by_case[case.name] or {}) do
      local row = verdict.row
      if row.metric == metric and leads_to(workspace, verdict, head) then
        if decisions.is_own_change(row) then
          last = verdict
        elseif row.verdict == "unchanged" then
          last = nil
        end
      end
    end
    return last and { row = last.row, head = results.header(store, last.result) }
  end
  function past.was_breached(case, metric)
    local last = verdicts.last(store, head, case.name, metric)
    return last ~= nil and decisions.is_breach(last.row) and leads_to(workspace, last, head)
  end
  return past
end

return past_of
