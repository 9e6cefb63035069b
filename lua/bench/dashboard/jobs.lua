-- Work that is done in processes of its own, a few at a time, so that the server goes on answering.
local fork = require "bench.host.fork"
local log = require "bench.util.log"
local tables = require "bench.util.tables"

---@class bench.ServerJob
---@field work fun(): string is called in the new process
---@field finish fun(answer: string?) is called in this one; with nil if the process failed
---@field pid? integer
---@field descriptor? integer

---@class bench.Jobs
---@field private most integer at a time
---@field private niceness integer
---@field private running bench.ServerJob[]
---@field private waiting bench.ServerJob[]
local Jobs = {}
Jobs.__index = Jobs

---@param most integer
---@param niceness integer
---@return bench.Jobs jobs hold them in a `<close>` variable
function Jobs.new(most, niceness)
  return setmetatable({ most = most, niceness = niceness, running = {}, waiting = {} }, Jobs)
end

---@param job bench.ServerJob
function Jobs:add(job)
  table.insert(self.waiting, job)
end

---@return integer[] descriptors of which one is readable once a job has ended
function Jobs:descriptors()
  return tables.pluck(self.running, "descriptor")
end

---Finishes the jobs that have ended, and starts others in their place.
---@param is_readable table<integer, boolean> by descriptor
function Jobs:advance(is_readable)
  for index = #self.running, 1, -1 do
    if is_readable[self.running[index].descriptor] then
      local job = table.remove(self.running, index)
      job.finish(fork.finish(job.pid, job.descriptor))
    end
  end
  while self.waiting[1] and #self.running < self.most do
    local job = table.remove(self.waiting, 1)
    local pid, descriptor = fork.start(job.work, self.niceness)
    if pid then
      job.pid, job.descriptor = pid, descriptor
      table.insert(self.running, job)
    else
      log.error("cannot start a process: %s", descriptor)
      job.finish(nil)
    end
  end
end

function Jobs:__close()
  for _, job in ipairs(self.running) do
    fork.finish(job.pid, job.descriptor, true)
  end
end

return Jobs
