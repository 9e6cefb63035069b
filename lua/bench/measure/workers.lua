-- Keeps a harness's processes running, so that a pair costs two short turns and no start-up.
--
-- Each process has its own luck, such as its addresses. So the rounds go through several teams of them,
-- with one process for each side, and a team is replaced once its start has paid off.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local sandbox = require "bench.sandbox"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local workers = {}

local MOST_TEAMS, MOST_MEMORY = 8, 2 << 30
local PAYOFF = 8 -- how many times as long as its start a team works
local START_ALLOWANCE = 30 -- seconds, beyond which more teams start only as the others work
-- In a confirmation a team serves one round; or, if it is slow to start, one for each so many seconds of that.
local SECONDS_FOR_A_ROUND, MOST_ROUNDS = 2, 4
local LEAST_SET_UP, ROUNDS_IN_DOUBT = 0.005, 3 -- seconds that are worth staying for; rounds, if the sides differ
local LOAD_TIMEOUT = 600
local GRACE = 30 -- seconds in which a worker that is stopped takes its fixtures down

-- These count on a process that starts with each run.
local NEED_A_PROCESS = text.words "setup before_each service parse stdin events cache sync"

---@class bench.WorkerOrder
---@field command bench.Command
---@field options bench.ProcessOptions
---@field key string of both
---@field benchmark? string
---@field forks? boolean
---@field store_dir string

---@class bench.Team
---@field [integer] bench.Worker
---@field starting number seconds spent on that
---@field working number
---@field measurement? table the last that it served, of those that confirm
---@field rounds? integer that it has served there
---@field rounds_in_a_row? integer

---@class bench.WorkerPool
---@field key? string
---@field teams bench.Team[]
---@field at integer

---@class bench.Worker
---@field folder string
---@field log string
---@field team bench.Team
---@field package job bench.Job
---@field package requests file*
---@field package replies file*
---@field package loaded? string the benchmark that it was last asked to load
---@field package turns { sum: number, [integer]: number } the seconds of each since then
---@field package failure? table
---@field package peak_rss integer
---@field package reply? string its last
local Worker = {}
Worker.__index = Worker

-- A confirmation has other processes than the first measurement.
---@type table<string, bench.WorkerPool>
local pools = {}
local shared_folders = {}
local staying = {} ---@type table<bench.Worker, boolean> those that wait for a turn with their benchmark set up
local clashing = {} ---@type table<string, boolean> the benchmarks that two workers cannot have set up at once

---@param workload bench.Workload
---@return boolean
function workers.suit(workload)
  if sandbox.active and workload.dir then
    return false -- a worker's rights cannot grow to the scratch folders of later cases
  end
  return workload.worker and not tables.filter(NEED_A_PROCESS, function(field)
    return workload[field]
  end)[1] or false
end

---@param store_dir string
---@return string folder that a worker can write to, also one that is running already
function workers.new_folder(store_dir)
  local parent = sandbox.work_dir(store_dir) .. "/tmp"
  errors.must(fs.mkdir(parent))
  return errors.must(fs.temporary_folder(parent))
end

---@param store_dir string
---@param build bench.Build
---@return string folder for what the benchmarks of a build prepare together
function workers.shared_folder(store_dir, build)
  local key = build.is_traced and build or build.dir -- what is prepared must be seen being prepared
  shared_folders[key] = shared_folders[key] or workers.new_folder(store_dir)
  return shared_folders[key]
end

---@param orders bench.WorkerOrder[]
---@return bench.Team
local function start_team(orders)
  local team, seed = { starting = 0, working = 0 }, math.random(1, 1 << 31)
  for index, order in ipairs(orders) do
    local folder = workers.new_folder(order.store_dir)
    errors.must(process.output { "mkfifo", folder .. "/requests", folder .. "/replies" })
    -- Where the order of Python's sets matters, both sides then have the same luck.
    local env = tables.merge({ PYTHONHASHSEED = seed }, order.options.env)
    env.BENCH_TURNS, env.BENCH_METRICS = folder, folder .. "/metrics"
    env.BENCH_STOPPED = folder .. "/stopped"
    local log = folder .. "/log"
    local own = { env = env, stdout = log, stderr = log, grace = GRACE, stopped_file = env.BENCH_STOPPED }
    local job = process.start(order.command, tables.merge(order.options, own))
    local worker = setmetatable({ folder = folder, log = log, team = team, job = job, peak_rss = 0 }, Worker)
    -- Opened both ways, a named pipe neither waits for the other end nor ends with it.
    worker.requests = errors.must(io.open(folder .. "/requests", "r+"))
    worker.replies = errors.must(io.open(folder .. "/replies", "r+"))
    team[index] = worker
  end
  return team
end

---@param team? bench.Team
local function stop_team(team)
  for _, worker in tables.each(team) do
    staying[worker] = nil
    worker.job:stop()
    worker.requests:close()
    worker.replies:close()
    fs.remove(worker.folder)
  end
end

---@package
---@param request table
function Worker:ask(request)
  staying[self] = nil
  self.requests:write(json.encode(request), "\n"):flush()
end

---@package
---@param timeout number for the whole answer
---@param seconds? number to wait now, if that is not all that is left of it
---@param spent? number of it so far
---@return bench.Outcome? outcome as if of a process; nil if it is still to come
function Worker:answer(timeout, seconds, spent)
  local left = timeout - (spent or 0)
  local line = self.job:read_line(self.replies, math.min(seconds or left, left))
  self.reply = line or ""
  self.peak_rss = math.tointeger(tonumber(self.reply:match "^%d+" or "")) or self.peak_rss
  staying[self] = self.reply:find "stays" and true or nil
  local ended = not line and self.job:wait(0)
  if ended then
    self.failure = self.failure or { problem = ended.problem or "it ended before its turn was over" }
  elseif not line and seconds and seconds < left then
    return nil
  elseif not line then
    self.failure = { outcome = "timeout", problem = "timed out after " .. units.format(timeout, "s") }
    self.job:stop()
  end
  return self.failure or { code = 0, unpaired_marks = 0 }
end

---Has every worker take down what it has kept set up between its turns.
function workers.end_stays()
  for worker in pairs(tables.merge(staying)) do
    worker:ask { benchmark = worker.loaded }
    worker:answer(LOAD_TIMEOUT)
    worker.turns = { sum = 0 }
  end
end

---@param request { benchmark?: string, iterations: integer, seconds?: number, output: string, memory?: boolean, stay?: boolean }
---@param timeout number
---@return bench.Run
function Worker:begin(request, timeout)
  local spent = 0
  request.stay = not clashing[self.loaded] and request.stay or nil
  self:ask(request)
  return {
    job = self.job,
    wait = function(seconds)
      local began = process.now()
      local outcome = self:answer(timeout, seconds, spent)
      if request.stay and self.reply == "again" then
        clashing[self.loaded], request.stay = true, nil
        workers.end_stays()
        self:ask(request)
        outcome = self:answer(timeout, seconds, spent)
      end
      local took = process.now() - began
      spent, self.team.working = spent + took, self.team.working + took
      if outcome then
        self.turns[#self.turns + 1], self.turns.sum = spent, self.turns.sum + spent
      end
      return outcome
    end,
    abandon = function()
      self.job:resume()
    end,
  }
end

---@return table<string, number> values that it has measured besides its output
function Worker:values()
  return { peak_rss = self.peak_rss > 0 and self.peak_rss or nil }
end

---Stops the worker, so that its log is whole.
---@return string log
function Worker:last_words()
  self.job:stop()
  return self.log
end

---@param teams bench.Team[]
---@return number bytes
local function memory_of(teams)
  local sum = 0
  for _, worker in ipairs(tables.flatten(table.unpack(teams))) do
    sum = sum + worker.peak_rss
  end
  return sum
end

---@param team bench.Team
---@return boolean
local function is_spent(team)
  return team.working > PAYOFF * team.starting
    or tables.filter(team, function(worker)
      return worker.job:wait(0)
    end)[1] ~= nil
end

---@param teams bench.Team[]
---@param is_confirming boolean
---@return boolean
local function may_grow(teams, is_confirming)
  local allowance = START_ALLOWANCE
  for _, team in ipairs(teams) do
    allowance = allowance + team.working / 2 - team.starting
  end
  return not teams[1]
    or #teams < MOST_TEAMS
      and memory_of(teams) * (1 + 1 / #teams) <= MOST_MEMORY
      and (is_confirming or allowance > teams[1].starting)
end

---@param pool bench.WorkerPool
---@param orders bench.WorkerOrder[]
---@param confirming? bench.Confirming
---@param before_start? fun()
---@return bench.Team
local function next_team(pool, orders, confirming, before_start)
  local teams, last = pool.teams, pool.teams[pool.at]
  local is_own = confirming and not confirming.needs_new_code and last and last.measurement == confirming
  if is_own and last.rounds < math.min(last.starting // SECONDS_FOR_A_ROUND, MOST_ROUNDS) and not is_spent(last) then
    last.rounds = last.rounds + 1
    return last
  end
  while teams[2] and memory_of(teams) > MOST_MEMORY do
    stop_team(table.remove(teams))
  end
  local needs_new_code = confirming and confirming.needs_new_code
  local goes_on = pool.at < #teams or pool.at == #teams and may_grow(teams, confirming ~= nil)
  pool.at = goes_on and not needs_new_code and pool.at + 1 or 1
  local team = teams[pool.at]
  if not team or is_spent(team) or needs_new_code or confirming and team.measurement == confirming then
    stop_team(team)
    if before_start then
      before_start()
    end
    team = start_team(orders)
  end
  teams[pool.at], team.measurement, team.rounds, team.rounds_in_a_row = team, confirming, 1, 0
  return team
end

---A benchmark's first turn pays for its set-up, where a worker forks or keeps that. The team goes on until it has paid off.
---@param team bench.Team that served the last round
---@param orders bench.WorkerOrder[]
---@param wish bench.TeamWish
---@return boolean
local function may_stay(team, orders, wish)
  local set_up, since, is_any_team = 0, 0, wish.is_traced or wish.is_screening
  for index, worker in ipairs(team) do
    if worker.job:wait(0) or not is_any_team and worker.loaded ~= (orders[index].benchmark or "") then
      return false
    end
    local turns = worker.turns
    if turns[1] then
      set_up, since = set_up + turns[1] - (turns[2] and turns[#turns] or 0), since + (turns.sum - turns[1])
    end
  end
  if is_any_team then
    return true
  end
  local is_worth_it = (orders[1].forks or staying[team[1]] or false)
    and set_up > LEAST_SET_UP
    and since < set_up
    and team.working <= PAYOFF * team.starting
  return is_worth_it and not (team.rounds_in_a_row >= ROUNDS_IN_DOUBT and wish.looks_changed and wish.looks_changed())
end

---@param pool? bench.WorkerPool
local function stop_pool(pool)
  for _, team in tables.each(pool and pool.teams) do
    stop_team(team)
  end
end

---One measurement whose rounds must not share their processes' luck.
---@class bench.Confirming
---@field needs_new_code? boolean its programs are linked anew for each round

---@class bench.TeamWish
---@field confirming? bench.Confirming the same table in all its rounds
---@field before_start? fun() called before a team is started
---@field is_traced? boolean the team is for a footprint, so its luck does not matter
---@field is_screening? boolean its few rounds decide nothing, so one team will do for all cases
---@field looks_changed? fun(): boolean whether the sides differ so far, which may be one team's luck

---The workers of one round. They load their benchmarks at the same time, and are idle when this returns.
---@param orders bench.WorkerOrder[] one for each side
---@param wish bench.TeamWish
---@return bench.Team
function workers.for_round(orders, wish)
  local key, began, confirming = table.concat(tables.pluck(orders, "key"), "\n"), process.now(), wish.confirming
  local kind = confirming and "confirming" or wish.is_traced and "traced" or "first"
  if (pools[kind] or {}).key ~= key then
    stop_pool(pools[kind])
    pools[kind] = { key = key, teams = {}, at = 0 }
  end
  local pool, loading = pools[kind], {}
  -- A confirmation begins with the teams that are there already.
  pool.at = confirming and (pool.teams[pool.at] or {}).measurement ~= confirming and 0 or pool.at
  local team = pool.teams[pool.at]
  if confirming or not (team and may_stay(team, orders, wish)) then
    workers.end_stays()
    team = next_team(pool, orders, confirming, wish.before_start)
  end
  team.rounds_in_a_row = (team.rounds_in_a_row or 0) + 1
  for index, worker in ipairs(team) do
    local benchmark = orders[index].benchmark or ""
    if worker.loaded ~= benchmark then
      worker:ask { benchmark = benchmark }
      worker.turns = { sum = 0 }
      table.insert(loading, worker)
    end
    worker.loaded = benchmark
  end
  for _, worker in ipairs(loading) do
    worker:answer(LOAD_TIMEOUT) -- a failure shows in its turn
  end
  team.starting = team.starting + (next(loading) and process.now() - began or 0)
  return team
end

---@return boolean
function workers.has_traced()
  return pools.traced ~= nil
end

function workers.stop_traced()
  stop_pool(pools.traced)
  pools.traced = nil
end

---@param build bench.Build whose traced runs are over
function workers.release_traced(build)
  workers.stop_traced()
  fs.remove(shared_folders[build] or "")
  shared_folders[build] = nil
end

---Ends all workers, and removes what their benchmarks prepared.
function workers.release()
  stop_pool(pools.traced)
  stop_pool(pools.first)
  stop_pool(pools.confirming)
  for _, folder in pairs(shared_folders) do
    fs.remove(folder)
  end
  pools, shared_folders = {}, {}
end

return workers
