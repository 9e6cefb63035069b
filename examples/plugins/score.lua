-- Reads lines such as "SCORE render 93.5".
local bench = require "bench"

bench.format {
  name = "score",
  detect = function(input)
    return input.text:find "^SCORE "
  end,
  read = function(input, out)
    for name, value in input.text:gmatch "SCORE (%S+) (%S+)" do
      out:add(name, "score", tonumber(value) or value, { better = "higher" })
    end
  end,
}
