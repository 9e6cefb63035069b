-- Folded stacks, as flame graph tools and py-spy write them: "main;parse;lex 120".
local bench = require "bench"

bench.profiler {
  name = "folded",
  order = 90, -- many other files have a line that ends in a number
  detect = function(input)
    local first = ("\n" .. input.text:sub(1, 100000)):match "\n%s*([^#%s][^\n]*)"
    return first and first:find "%s[%d.]+%s*$"
  end,
  read = function(input)
    local stacks, number = {}, 0
    for line in input.text:gmatch "[^\n]*" do
      number, line = number + 1, bench.text.trim(line)
      if line ~= "" and not line:find "^#" then
        local stack, weight = (" " .. line):match "^(.*)%s(%S+)$"
        weight = weight:find "^[%d.]" and tonumber(weight)
        if not bench.units.is_finite(weight) then
          input:fail(number, "a line of folded stacks must end in a count")
        end
        stack = stack:find "%S" and bench.text.trim(stack) or "[unknown]"
        stacks[stack] = (stacks[stack] or 0) + weight
      end
    end
    return stacks, { metric = "samples" }
  end,
}
