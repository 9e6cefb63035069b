-- Runs functions side by side. Each is a coroutine that gives way while it waits for a command.
local errors = require "bench.util.errors"
local process = require "bench.process"
local system = require "bench.host.system"
local tables = require "bench.util.tables"

local parallel = {}

---Calls `work` for each item, at most `most` at a time. After an error or an interruption no more
---are started, and those under way come to their end before it is raised.
---@generic T
---@param items T[]
---@param most integer
---@param work fun(item: T)
function parallel.each(items, most, work)
  local waiting, started, raised = {}, 0, nil
  ---@param thread thread
  ---@param ... any
  local function resume(thread, ...)
    system.set_running(thread)
    local _, job, problem = assert(coroutine.resume(thread, ...))
    system.set_running((coroutine.running()))
    if coroutine.status(thread) == "suspended" then
      waiting[#waiting + 1] = { thread = thread, job = job }
    elseif not job then
      raised = raised or problem
    end
  end
  while #waiting > 0 or started < #items and not raised do
    if started < #items and #waiting < most and not raised then
      local thread = coroutine.create(errors.catch)
      process.giving_way[thread], started = true, started + 1
      resume(thread, work, items[started])
    else
      -- After an interruption, each finds out for itself as it goes on waiting.
      local ok, index = errors.catch(process.wait_any, tables.pluck(waiting, "job"))
      resume(table.remove(waiting, ok and index or 1).thread)
    end
  end
  if raised then
    error(raised)
  end
end

return parallel
