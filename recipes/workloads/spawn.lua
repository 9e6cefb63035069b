-- Measures a command that does nothing, so that bench's own cost for each run is what is left.
local counters = require "bench.counters"

for _ = 1, tonumber((...)) do
  assert(counters.measure { "true" })
end
