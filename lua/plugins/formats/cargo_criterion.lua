-- cargo-criterion's --message-format=json: an object on each line, among Cargo's own.
local bench = require "bench"

local json = bench.json

local COMPLETE = '"reason"%s*:%s*"benchmark%-complete"'

bench.format {
  name = "cargo-criterion",
  detect = function(input)
    return input.text:find(COMPLETE)
  end,
  read = function(input, out)
    local number = 0
    -- A line holds all the samples, so it is longer than input:lines() allows.
    for line in input.text:gmatch "[^\n]*" do
      number = number + 1
      if line:find(COMPLETE) then
        local message, problem = json.decode(line)
        input.place = number
        if not message then
          input:fail(number, "not valid JSON: %s", tostring(problem):gsub("^line 1, ", ""))
        end
        local values, counts = {}, message.iteration_count
        for index, total in ipairs(message.measured_values) do
          values[index] = total / counts[index]
        end
        local is_time = bench.units.base(message.unit) == "s"
        local reading = { unit = message.unit, summary = message.typical.estimate }
        out:add(out:unique(message.id), is_time and "wall_time" or message.unit:lower(), values, reading)
      end
    end
  end,
}
