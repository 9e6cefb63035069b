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
---@field share number of the run for which it was counted, from 0 to 1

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
    local whole, hundredths = (tail or ""):match("%d" .. separator .. "(%d+)[.,](%d%d)")
    if whole then
      local fields = { value = value, unit = unit, event = event, place = place or "", separator = separator }
      return tables.merge(fields, { time = time and tonumber(time), share = tonumber(whole .. hundredths) / 1e4 })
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
---@field parts table<string, { count: number, share: number }> by interval and place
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
    run = { time = fields.time, places = {}, parts = {} }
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
          or input:fail(number, '"%s" is not a number', text.shorten(fields.value, 40))
        run.sum = (run.sum or 0) + count
        run.parts[(fields.time or "") .. " " .. fields.place] = { count = count, share = fields.share }
      end
      events[fields.event], current[fields.event], separator = event, run, fields.separator
    end
  end
  return events
end

---On a CPU with two kinds of core, perf counts an event on each, and scales each count up as if the whole run
---had been there. The counts are scaled back and added.
---@param kinds { runs: bench.PerfRun[] }[] one event on each kind of core
---@return number[] totals of the runs
local function across_cores(kinds)
  local totals = {}
  for index in ipairs(kinds[1].runs) do
    local counts, shares, total = {}, {}, nil
    for _, kind in ipairs(kinds) do
      for key, part in pairs((kind.runs[index] or { parts = {} }).parts) do
        counts[key], shares[key] = (counts[key] or 0) + part.count * part.share, (shares[key] or 0) + part.share
      end
    end
    for key, share in tables.sorted(shares) do
      -- Shares that add up to more are of cores that were each counted all the time.
      total = (total or 0) + (share > 0 and counts[key] / math.min(share, 1) or 0)
    end
    tables.append(totals, total and math.floor(total + 0.5))
  end
  return totals
end

---@param spelt string
---@return string name of the metric. perf adds ":u" by itself for a user with few rights
local function name_of(spelt)
  local plain = spelt:gsub("-", "_"):gsub(":u$", "")
  return NAMES[plain] or plain
end

---@param spelt string such as "cpu_core/instructions/u"
---@return string? event without its kind of core
local function without_core(spelt)
  local unit, event, modifier = spelt:match "^([%w_]+)/([%a:_-]+)/(%a*)$"
  local is_core = unit and (unit:find "^cpu" or unit:find "^armv%d" or unit:find "^apple_")
  return is_core and event .. (modifier ~= "" and ":" .. modifier or "") or nil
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
    local absent, taken, by_core = {}, {}, {}
    for spelt, event in tables.sorted(read_events(input, out)) do
      local name, sums, whole = name_of(spelt), tables.pluck(event.runs, "sum"), without_core(spelt)
      name = taken[name] and spelt or name
      taken[name], absent[name] = true, not sums[1] and event.absent or nil
      out:add("", name, sums, { unit = event.unit, explains = not WATCHED[name] })
      if whole then
        by_core[name_of(whole)] = tables.extend(by_core[name_of(whole)] or {}, { event })
      end
    end
    for name, kinds in tables.sorted(by_core) do
      if not taken[name] then
        out:add("", name, across_cores(kinds), { unit = kinds[1].unit, explains = not WATCHED[name] })
      end
    end
    out:case("").absent = next(absent) and absent or nil
  end,
}
