-- A worker of the CPython memory tracker asks whether its binary and environment are registered.
-- Here any is.
local bench = require "bench"

for _, kind in ipairs { "binaries", "environments" } do
  bench.endpoint {
    name = "memory-tracker-" .. kind,
    method = "GET",
    path = "^/api/" .. kind .. "/([^/]+)$",
    answer = function(_, id)
      return { id = id, name = id, flags = {}, description = "" }
    end,
  }
end
