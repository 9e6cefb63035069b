-- A count that is the same in every run: its change has no error.
local bench = require "bench"

bench.estimator {
  name = "exact",
  estimate = function(evidence)
    local base, head, scale = evidence.base, evidence.head, evidence.scale
    local shift = not evidence.relative and evidence.difference or scale(head) - scale(base)
    return { shift = shift, shift_interval = { shift, shift }, reason = "exact count" }
  end,
}
