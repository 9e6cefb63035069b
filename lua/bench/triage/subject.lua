-- What kind of profile can explain a row.
local case_list = require "bench.recipe.cases"
local fs = require "bench.fs"
local native = require "bench.build.native"
local process = require "bench.process"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local subject = {}

-- A rise in wall time is work if this share of it is CPU time. A busy machine stretches all work alike,
-- so a smaller share will do where the CPU time grew in proportion.
local WORKING_SHARE, STRETCHED_SHARE = 1 / 3, 1 / 10

---@param wall bench.Row
---@param cpu bench.Row
---@return boolean
local function is_more_work(wall, cpu)
  local is_in_proportion = (cpu.change or 0) >= (wall.change or 0) / 2
  return cpu.difference / wall.difference >= (is_in_proportion and STRETCHED_SHARE or WORKING_SHARE)
end

---@param wall bench.Row
---@param counter? bench.Row
---@return number rise in seconds; 0 unless it surely rose, and by enough to matter
local function sure_rise(wall, counter)
  local has_risen = counter and counter.verdict == "regressed" and counter.difference
  return has_risen and has_risen >= (wall.difference or 0) * STRETCHED_SHARE and has_risen or 0
end

---Page faults are time in the kernel too, but no system call shows them.
---@param wall bench.Row
---@param others table<string, bench.Row>
---@return "cpu"|"wait"
local function cause_of_wall_time(wall, others)
  local user, system, cpu = sure_rise(wall, others.user_time), sure_rise(wall, others.system_time), others.cpu_time
  local has_faults = (others.page_faults or {}).verdict == "regressed"
  if system > user and not has_faults and system >= (wall.difference or 0) * WORKING_SHARE then
    return "wait"
  elseif user > 0 or wall.duet or not (cpu and cpu.difference and wall.difference) then
    return "cpu"
  end
  local is_waiting = cpu.base < wall.base / 2 or wall.verdict ~= "inconclusive" and wall.verdict ~= "unchanged"
  return is_waiting and not is_more_work(wall, cpu) and "wait" or "cpu"
end

---@param row bench.Row
---@param others table<string, bench.Row> those of its case, by metric
---@return string wants
local function wants(row, others)
  local metric = row.metric or ""
  if row.source == "valgrind" or metric == "instructions" or metric == "cycles" then
    return "instructions"
  elseif not row.reported and (metric:find "read" or metric:find "write") then
    return "io"
  elseif
    row.unit == "B" and (metric:find "memory" or metric:find "rss" or metric:find "alloc" or metric:find "heap")
    or metric:find "page_faults"
  then
    return "memory"
  elseif row.unit == "B" or metric:find "size" then
    return "size"
  elseif others.service_cpu_time and row.unit == "s" and row.source ~= "client" and metric ~= "service_cpu_time" then
    -- A service that is slower without working more is waiting.
    local cpu = others.service_cpu_time
    return row.verdict == "regressed" and (cpu.change or 0) < math.min((row.change or 0) / 10, 0.25) and "wait" or "cpu"
  elseif metric == "wall_time" and not row.reported then
    return cause_of_wall_time(row, others)
  end
  return metric == "system_time" and "wait" or (row.unit == "s" or row.unit:find "/s$") and "cpu" or "counts"
end

---@param program string
---@return string? language
local function language_of(program)
  local name = fs.name(program)
  local first_line = (fs.read(program, 200) or ""):match "^#![^\n]*" or ""
  return (name:find "^python[%d.]*$" or first_line:find "python") and "python"
    or (name:find "^lua[%d.]*$" or first_line:find "%f[%w]lua") and "lua"
    or (name == "node" or first_line:find "%f[%w]node") and "node"
    or name == "java" and "java"
    or nil
end

---@param side bench.Side the head's
---@param of_service boolean
---@return string? language of an interpreter that its command names. One that the project builds is native code
---@return boolean is_direct its command is the project's own native program
local function kind_of_command(side, of_service)
  local workload, build = side.case.workload, side.build
  if workload.run and not of_service then
    return "lua", false
  end
  local command = of_service and workload.service.command or workload.command
  local values = tables.merge(side.case.values, side.case.params, { build = build.dir, recipe_dir = build.recipe_dir })
  if type(command) == "function" then
    command = select(2, pcall(command, case_list.context(side.case, values)))
  end
  local words = type(command) == "table" and tables.map(command, tostring)
    or text.words((tostring(command):gsub("[;&|()'\"]", " ")))
  local search_path = step.environment(values, build.env).PATH
  for index, word in ipairs(words) do
    word = word:gsub("{([%w_]+)}", function(name)
      return values[name] and tostring(values[name])
    end)
    local program = word:find "/" and fs.absolute(word, build.dir) or process.which(word, search_path)
    local status = program and fs.stat(program)
    -- A virtual environment in the build links to an interpreter elsewhere.
    if program and status and status.type == "file" and status.mode & 0x49 ~= 0 then
      local is_own = program:find(build.dir .. "/", 1, true) == 1 and native.is_program(program)
      local is_borrowed = fs.exists(fs.parent(fs.parent(program)) .. "/pyvenv.cfg")
      if is_own and not is_borrowed then
        return nil, index == 1 and type(command) == "table"
      elseif language_of(program) then
        return language_of(program), false
      end
    end
  end
  return nil, false
end

---@param row bench.Row
---@param others table<string, bench.Row> those of its case, by metric
---@param side bench.Side the head's
---@return bench.ProfileSubject
function subject.of(row, others, side)
  local of_service = side.case.workload.service ~= nil and row.source ~= "client"
  local language, is_direct = kind_of_command(side, of_service)
  return {
    name = row.case,
    metric = row.metric,
    unit = row.unit,
    wants = wants(row, others),
    language = language,
    is_direct = is_direct,
    of_service = of_service,
    format = not of_service and side.case.workload.format or nil,
    seconds = (others[of_service and "service_cpu_time" or "cpu_time"] or {}).head or 0.1,
  }
end

return subject
