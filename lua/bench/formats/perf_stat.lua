-- `perf stat -x SEPARATOR`: a value, its unit, the event, and how long it was counted.
local bench = require "bench"
local text = require "bench.util.text"

local NAMES = { task_clock = "cpu_time", duration_time = "wall_time", cpu_cycles = "cycles" }
local WATCHED = { cpu_time = true, wall_time = true, instructions = true }

---@param line string
---@return string? value
---@return string unit
---@return string event
local function fields_of(line)
  for separator in (#line > 10 and #line < 1000 and ";\t|:," or ""):gmatch "." do
    local other = "[^" .. separator .. "]"
    -- With -I or -A, a time or a CPU comes first. A locale may put a comma into the value.
    local rest = line:gsub("^%s+%d+%.%d%d%d%d%d%d%d%d%d" .. separator, ""):gsub("^CPU%d+" .. separator, "")
    local value, unit, event, tail = rest:match(
      table.concat({ "^([%d<]" .. other .. "-[.,]?%d*)", "(%a*)", "(%a" .. other .. "*)", "(.*)$" }, separator)
    )
    if value and tail:find(table.concat({ "%d+", "%d+[.,]%d%d" }, separator)) then
      return value, unit, event
    end
  end
  return nil, "", ""
end

bench.format {
  name = "perf-stat",
  detect = function(input)
    for number, line in input:lines() do
      if input.json or number > 200 or fields_of(line) then
        return not input.json and number <= 200
      end
    end
  end,
  read = function(input, out)
    local sums, unit_of, absent = {}, {}, {}
    for number, line in input:lines() do
      local value, unit, event = fields_of(line)
      local name = event:gsub("-", "_"):gsub(":u$", "")
      name = NAMES[name] or name
      if value and value:find "^<" then
        absent[name] = "perf says " .. value
      elseif value then
        local count = tonumber((value:gsub(",", ".")))
          or input:fail(number, '"%s" is not a number', text.shorten(value, 40))
        sums[name], unit_of[name] = (sums[name] or 0) + count, unit ~= "" and unit or "count"
      end
    end
    for name, sum in pairs(sums) do
      out:add("", name, sum, { unit = unit_of[name], explains = not WATCHED[name] })
      absent[name] = nil
    end
    out:case("").absent = next(absent) and absent or nil
  end,
}
