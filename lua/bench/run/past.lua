-- What the judge is told of earlier runs.
local Rebases = require "bench.run.rebases"
local confirmations = require "bench.judge.confirmation"
local decisions = require "bench.core.decision"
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
    local rebases = Rebases.new(workspace, base, head)
    function past.is_rebased(acceptance)
      return rebases:carry(acceptance)
    end
    if not workspace.settings.is_explicit then
      function past.rewritten(case, metric)
        return rebases:reported(case, metric)
      end
    end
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
