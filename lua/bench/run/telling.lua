-- What the terminal is owed. A head stays owed until a report with it has been printed.
--
-- That is after the store's lock is released, so a second lock keeps a run that waited from telling it too.
local Store = require "bench.store"
local errors = require "bench.util.errors"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local owed = require "bench.store.owed"
local results = require "bench.store.results"
local stored = require "bench.report.stored"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Telling
---@field private debts { dir: string, ids: string[], lock?: file* }[]
local Telling = {}
Telling.__index = Telling

---@return bench.Telling
function Telling.new()
  return setmetatable({ debts = {} }, Telling)
end

---@param workspace bench.Workspace
---@return string[] ids of the heads that are judged, and not told
local function untold(workspace)
  return tables.map(owed.list(workspace.store, workspace.settings.project), function(debt)
    return not debt.matches and debt.id or nil
  end)
end

---@param workspace bench.Workspace
---@return table<string, boolean> ids of the heads that another run is about to print
function Telling.of_others(workspace)
  local ids = {}
  for _, id in tables.each(lock.is_held(workspace.store.path .. ".telling") and untold(workspace)) do
    ids[id] = true
  end
  return ids
end

---@param workspace bench.Workspace
---@param news bench.News
---@param report bench.Report gains what earlier runs did not tell, and the findings
---@param of_others table<string, boolean> from before anything was measured
function Telling:add(workspace, news, report, of_others)
  local store, present = workspace.store, tables.index(report:heads(), "id")
  local has_company = workspace:has_company()
  local ids = tables.filter(untold(workspace), function(id)
    return not of_others[id] and (present[id] or not has_company)
  end)
  local earlier = stored.report(
    store,
    tables.filter(ids, function(id)
      return not present[id] and not results.header(store, id).triage
    end)
  )
  if earlier.results[1] then
    report:say("with %s that an earlier run measured and did not report", text.count(#earlier:heads(), "result"))
    earlier:absorb(report)
    report.results, report.comparisons = earlier.results, earlier.comparisons
  end
  news:add_to(report, ids)
  tables.append(
    self.debts,
    ids[1] and { dir = store.dir, ids = ids, lock = lock.take(store.path .. ".telling", "the store", true) }
  )
end

---Call it once the report is printed. If this fails, the next run only tells the same again.
function Telling:settle()
  for _, debt in ipairs(self.debts) do
    local _ <close> = debt.lock
    local ok, raised = errors.catch(function()
      local store <close> = Store.open(debt.dir)
      owed.settle(store, debt.ids)
    end)
    if not ok then
      log.alert("the next run will report this again: %s", raised.message)
    end
  end
end

return Telling
