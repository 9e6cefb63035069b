-- What the judge is told of earlier runs.
local confirmations = require "bench.judge.confirmation"
local decisions = require "bench.core.decision"
local result = require "bench.core.result"
local results = require "bench.store.results"
local retries = require "bench.run.retries"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local verdicts = require "bench.store.verdicts"

---@param workspace bench.Workspace
---@param verdict bench.StoredVerdict
---@param head bench.Result
---@return boolean leads_to its head is this one's commit or an ancestor, and not on some other branch
local function leads_to(workspace, verdict, head)
  if not (workspace.source and verdict.commit and head.commit) then
    return verdict.commit == head.commit
  end
  return workspace.source.repository:merge_base(verdict.commit, head.commit) == verdict.commit
end

---@param workspace bench.Workspace
---@param verdict bench.StoredVerdict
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
  if base then
    asked.by_base[base.id] = asked.by_base[base.id] or series.past(store, base, head)
  end
  local past = tables.merge(base and asked.by_base[base.id])
  if workspace.settings.is_explicit or not head.in_history then
    return past
  end
  function past.tries(case)
    local list = {}
    for _, try in ipairs(base and retries.tries(store, head, case.name, result.point(base)) or {}) do
      if leads_to(workspace, try, head) then
        tables.extend(list, pairs_of(workspace, try, head, case))
      end
    end
    return list
  end
  local by_case = {}
  function past.reported(case, metric)
    by_case[case.name] = by_case[case.name] or base and verdicts.against(store, head, case.name, result.point(base))
    local last
    for _, verdict in ipairs(by_case[case.name] or {}) do
      local row = verdict.row
      if row.metric == metric and not verdict.undecided and leads_to(workspace, verdict, head) then
        if row.status == "new" then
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
