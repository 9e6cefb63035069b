-- Uploads results and their artifacts to `bench serve`, and exchanges acceptances with it.
local bench = require "bench"

local document, http, tables = bench.document, bench.http, bench.tables

---@param options table
---@param context bench.PublishContext
---@param method string
---@param path string
---@param body? string
---@return bench.Request
local function request_of(options, context, method, path, body)
  local headers = {
    Authorization = context.token and "Bearer " .. context.token,
    ["Content-Type"] = body and (method == "POST" and "application/json" or "application/octet-stream"),
  }
  local url = options.url:gsub("/+$", "") .. "/api/" .. path
  return { method = method, url = url, headers = headers, body = body, timeout = 300 }
end

bench.publisher {
  name = "server",
  token_env = "BENCH_TOKEN",
  options = { url = "string" },
  required = { "url" },
  each = true,
  ancestry = true,
  send = function(report, options, context)
    ---@param ... string
    ---@return string? problem
    local function send(...)
      return (select(2, http.send(request_of(options, context, ...))))
    end
    if not context.token then
      return options.token_env .. " is not set"
    end
    local fields = tables.merge(document.fields(report), { ancestry = context.ancestry and { context.ancestry } })
    local problem = send("POST", "results", document.encode(fields))
    for _, owner in ipairs(tables.flatten(report.results[#report.results].cases, report:explanations())) do
      for _, path in ipairs(owner.artifacts or {}) do
        local file = context.artifact(path)
        problem = problem or file and send("PUT", path:gsub("[^/]+", http.escape), bench.fs.read(file))
      end
    end
    return problem
  end,
  exchange = function(own, options, context)
    local ask = context.token and http.send or http.request
    local response, problem =
      ask(request_of(options, context, "GET", "acceptances?project=" .. http.escape(context.project)))
    local theirs = response and response.ok and type(response.json) == "table" and response.json.acceptances
    if not theirs then
      -- A job that has no token, as for a fork, does without them.
      return context.token and bench.fail("%s", problem or "the answer has no acceptances") or {}
    end
    local by_id = tables.index(theirs, "id")
    local lacking = tables.filter(context.token and own or {}, function(one)
      return not by_id[one.id] or one.withdrawal and not by_id[one.id].withdrawal
    end)
    if lacking[1] then
      local body = document.encode { results = {}, acceptances = lacking }
      problem = select(2, http.send(request_of(options, context, "POST", "results", body)))
    end
    return problem and bench.fail("%s", problem) or theirs
  end,
}
