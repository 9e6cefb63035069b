-- `perf stat -x SEPARATOR`: a value, its unit, the event, and how long it was counted.
-- The intervals and CPUs of one run add up. Runs that were appended to one file are samples.
local bench = require "bench"

local tables, text = bench.tables, bench.text

local NAMES = { task_clock = "cpu_time", duration_time = "wall_time", cpu_cycles = "cycles" }
local WATCHED = { cpu_time = true, wall_time = true, instructions = true }

---@class bench.PerfLine
---@field value string
---@field unit string
---@field event string
---@field time? number the end of its interval, with -I
---@field place string its CPU, core or socket; "" for all
---@field separator string

---@param line string
---@param separator string
---@return bench.PerfLine?
local function fields_of(line, separator)
  local other = "[^" .. separator .. "]"
  local time, timed = line:match("^%s*(%d+%.%d%d%d%d%d%d%d%d%d)" .. separator .. "(.*)$")
  line = timed or line
  -- A core or socket is followed by how many CPUs it has.
  local place = line:match("^CPU%d+" .. separator) or line:match("^[SN]%d[%w-]*" .. separator .. "%d+" .. separator)
  -- The terms of a raw event hold commas, and so may the value in some locales.
  for _, name in ipairs { "(%a[%w_]*/[^/]*/%a*)", "(%a" .. other .. "*)" } do
    local pattern = table.concat({ "^([%d<]" .. other .. "-[.,]?%d*)", "(%a*)", name, "(.*)$" }, separator)
    local value, unit, event, tail = line:match(pattern, #(place or "") + 1)
    if value and tail:find("%d" .. separator .. "%d+[.,]%d%d") then
      time = time and tonumber(time)
      return { value = value, unit = unit, event = event, time = time, place = place or "", separator = separator }
    end
  end
end

---@param line string
---@return bench.PerfLine?
local function parse(line)
  for separator in (#line > 10 and #line < 1000 and ";\t|:," or ""):gmatch "." do
    local fields = fields_of(line, separator)
    if fields then
      return fields
    end
  end
end

---@class bench.PerfRun one event's count in one run
---@field sum? number
---@field time? number of its last interval
---@field places table<string, boolean> those seen in that interval

---The run that a line belongs to: the event's current one, or a new one that joins the list.
---@param fields bench.PerfLine
---@param run? bench.PerfRun
---@param runs bench.PerfRun[]
---@return bench.PerfRun
local function run_of(fields, run, runs)
  if run and (fields.time or 0) > (run.time or math.huge) then
    run.time, run.places = fields.time, {}
  elseif not run or fields.time ~= run.time or run.places[fields.place] then
    run = { time = fields.time, places = {} }
    table.insert(runs, run)
  end
  run.places[fields.place] = true
  return run
end

---@param input bench.Input
---@param out bench.Collection
---@return table<string, { runs: bench.PerfRun[], unit: string, absent?: string }> events
local function read_events(input, out)
  local events, current, separator = {}, {}, nil
  for number, line in input:lines() do
    local fields = parse(line)
    local last = fields and current[fields.event]
    if line:find "^# started on" then
      current = {}
    elseif not fields and separator and line:find("^[%d<].*" .. separator .. ".*" .. separator .. "%a") then
      out:warn('line %d is left out, since perf does not write such a one: "%s"', number, text.shorten(line, 60))
    elseif fields and not (last and last.time and not fields.time) then -- that would be --summary's total
      local event = events[fields.event] or { runs = {}, unit = fields.unit ~= "" and fields.unit or "count" }
      local run = run_of(fields, last, event.runs)
      if fields.value:find "^<" then
        event.absent = "perf says " .. fields.value
      else
        local count = tonumber((fields.value:gsub(",", ".")))
        run.sum = (run.sum or 0) + (count or input:fail(number, '"%s" is not a number', text.shorten(fields.value, 40)))
      end
      events[fields.event], current[fields.event], separator = event, run, fields.separator
    end
  end
  return events
end

bench.format {
  name = "perf-stat",
  log = true,
  detect = function(input)
    for number, line in input:lines() do
      if input.json or number > 200 or parse(line) then
        return not input.json and number <= 200
      end
    end
  end,
  read = function(input, out)
    local absent, taken = {}, {}
    for spelt, event in tables.sorted(read_events(input, out)) do
      -- perf adds ":u" by itself for a user with few rights.
      local plain = spelt:gsub("-", "_"):gsub(":u$", "")
      local name, sums = NAMES[plain] or plain, tables.pluck(event.runs, "sum")
      name = taken[name] and spelt or name
      taken[name], absent[name] = true, not sums[1] and event.absent or nil
      out:add("", name, sums, { unit = event.unit, explains = not WATCHED[name] })
    end
    out:case("").absent = next(absent) and absent or nil
  end,
}
