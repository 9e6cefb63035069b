-- Criterion's terminal output. Of the three figures in brackets, the middle one is the estimate.
local bench = require "bench"

local text, units = bench.text, bench.units

local TIME = "^(.-)%s*time:%s+%[([%d.]+ %S+) ([%d.]+ %S+) ([%d.]+ [^%s%]]+)%]"

local MULTIPLES = { K = 1e3, M = 1e6, G = 1e9 }

---A measurement of the user's own, such as cycles, also stands after "time:".
---@param spelt string
---@return number? value
---@return string? unit
local function amount_of(spelt)
  local value, unit = units.parse(spelt)
  local multiple, plain = (unit or ""):match "^([KMG])(%l%l%l+)$"
  return value and value * (MULTIPLES[multiple] or 1), plain or unit
end

bench.format {
  name = "criterion",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "time:%s+%[[%d.]+ %S+ [%d.]+ %S+ [%d.]+ %S+%]"
  end,
  read = function(input, out)
    local cargo, above = bench.cargo_log.new(), ""
    for number, line in input:lines() do
      local name, low, middle, high = (line:find("time:", 1, true) and line or ""):match(TIME)
      local started = line:match "^Benchmarking (.*): Warming up"
      if started then
        cargo:start(started)
      elseif name then
        -- A long name has a line to itself.
        name = text.trim(name) ~= "" and text.trim(name) or above
        local value, unit = amount_of(middle)
        if not value or name == "" then
          input:fail(number, "expected a benchmark's name and a time")
        end
        local error = ((amount_of(high) or 0) - (amount_of(low) or 0)) / (2 * 1.96)
        cargo:finish { name = name, value = value, unit = unit, error = error }
      elseif line:find "%f[%w]time:%s+%[%d" then -- that of a change has a sign
        out:leave_out(number, line)
      end
      cargo:follow(line)
      above = line:find "%S" and text.trim(line) or above
    end
    cargo:add_to(out)
  end,
}
