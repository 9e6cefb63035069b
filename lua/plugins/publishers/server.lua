-- Uploads results and their artifacts to `bench serve`.
local bench = require "bench"

bench.publisher {
  name = "server",
  token_env = "BENCH_TOKEN",
  options = { url = "string" },
  required = { "url" },
  each = true,
  ancestry = true,
  send = function(report, options, context)
    ---@param method string
    ---@param path string
    ---@param body? string
    ---@return string? problem
    local function send(method, path, body)
      local headers = {
        Authorization = "Bearer " .. context.token,
        ["Content-Type"] = method == "POST" and "application/json" or "application/octet-stream",
      }
      local url = options.url:gsub("/+$", "") .. "/api/" .. path
      return (select(2, bench.http.send { method = method, url = url, headers = headers, body = body, timeout = 300 }))
    end
    if not context.token then
      return options.token_env .. " is not set"
    end
    local fields =
      bench.tables.merge(bench.document.fields(report), { ancestry = context.ancestry and { context.ancestry } })
    local problem = send("POST", "results", bench.document.encode(fields))
    for _, owner in ipairs(bench.tables.flatten(report.results[#report.results].cases, report:explanations())) do
      for _, path in ipairs(owner.artifacts or {}) do
        local file = context.artifact(path)
        problem = problem or file and send("PUT", path:gsub("[^/]+", bench.http.escape), bench.fs.read(file))
      end
    end
    return problem
  end,
}
