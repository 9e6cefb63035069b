-- Why CPython specialized less: the misses and failures of an opcode, or else of all of them.
local bench = require "bench"

bench.profiler {
  name = "pystats",
  order = 10,
  exact = true,
  suits = function(case)
    return case.format == "pystats" and case.wants == "counts"
  end,
  profile = function(_, case)
    local stacks, family = {}, case.metric:match "^(.+%])%."
    for metric, count in pairs(case.metrics) do
      local opcode, kind = metric:match "^(.+%])%.specialization%.(.*)$"
      if opcode and (family or opcode) == opcode and (kind == "miss" or kind == "deopt" or kind:find "^failure_") then
        stacks[opcode .. " " .. kind] = count
      end
    end
    return stacks, { unit = "count" }
  end,
}
