-- A POST of JSON to any URL: the report, or what the recipe's `body` makes of it.
local bench = require "bench"

local document, tables, text = bench.document, bench.tables, bench.text

bench.publisher {
  name = "webhook",
  options = { url = "string", url_env = "string", body = "function", headers = "table", timeout = "number" },
  send = function(report, options, context)
    local url = options.url or options.url_env and bench.secret(options.url_env)
    if not url then
      return options.url_env and options.url_env .. " is not set" or "it needs a url or a url_env"
    elseif options.token_env and not context.token then
      return options.token_env .. " is not set"
    end
    local headers = tables.merge({
      Authorization = context.token and "Bearer " .. context.token,
      ["Idempotency-Key"] = text.sha256(table.concat(tables.pluck(report.results, "id"))),
    }, options.headers)
    local body = (options.body or document.fields)(report)
    local request = { url = url, headers = headers, json = body, timeout = options.timeout }
    -- There is no way to ask whether it arrived, so one without an answer is not sent again.
    return body and select(2, bench.http.send(request, true))
  end,
}
