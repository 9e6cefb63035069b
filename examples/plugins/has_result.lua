-- GET /api/has/ID on `bench serve`: whether the store has a result.
local bench = require "bench"

bench.endpoint {
  name = "has-result",
  method = "GET",
  path = "^/api/has/(%x+)$",
  answer = function(request, id)
    return { stored = request.has_result(id) }
  end,
}
