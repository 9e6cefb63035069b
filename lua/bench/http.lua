-- bench.http: requests through libcurl. TLS is always verified, and a redirect is followed only
-- within its origin, so that no token goes anywhere else.
local host = require "bench.host.http"
local json = require "bench.json"
local log = require "bench.util.log"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.http
local http = {}

local TIMEOUT, REDIRECTS, ATTEMPTS, LONGEST_PAUSE = 60, 5, 5, 300

---@class bench.Request
---@field url string
---@field method? string GET, or POST if there is a body
---@field headers? table<string, string>
---@field body? string
---@field json? any a body to encode
---@field timeout? number seconds; 60 by default

---@class bench.Response
---@field status integer
---@field ok boolean the status is 2xx
---@field headers table<string, string> with names in lower case
---@field body string
---@field json? any if the body is JSON
---@field location? string
---@field retry_after integer seconds, or 0

---"unreached" and "refused" mean that nothing was sent; after "unanswered", the server may have acted.
---@alias bench.HttpFault "unreached"|"refused"|"unanswered"

---@param url string
---@return string origin without credentials. A path can be a secret, so messages show only this
function http.origin(url)
  return text.redact(url:match "^%a+://[^/?#]*" or "the URL"):lower()
end

---@param value any
---@return string value as one segment of a path
function http.escape(value)
  return (tostring(value):gsub("[^%w._~-]", function(byte)
    return ("%%%02X"):format(byte:byte())
  end))
end

---@param request bench.Request
---@return string[]
local function header_lines(request)
  local lines = {}
  for name, value in
    tables.sorted(
      tables.merge({ ["Content-Type"] = request.json ~= nil and "application/json" or nil }, request.headers)
    )
  do
    if not name:find "^[%w_-]+$" or tostring(value):find "%c" then
      error(("the header %q has a line break or another control character"):format(text.one_line(name)), 0)
    end
    lines[#lines + 1] = name .. ": " .. value
  end
  return lines
end

---One attempt.
---@param request bench.Request
---@return bench.Response? response whatever its status
---@return string? problem
---@return bench.HttpFault? fault
function http.request(request)
  local body, url = request.json ~= nil and json.encode(request.json) or request.body, request.url
  local method, lines = request.method or body and "POST" or "GET", header_lines(request)
  if type(url) ~= "string" or not method:find "^%u+$" then
    error("a request needs a url, and a method in capitals", 0)
  end
  for _ = 0, REDIRECTS do
    local response, problem, fault =
      host.request(method, url, lines, body, request.timeout or TIMEOUT, os.getenv "SSL_CERT_FILE")
    process.check_interrupt()
    if not response then
      return nil, ("%s: %s"):format(http.origin(url), problem), fault
    end
    local block = response.headers
    response.ok, response.headers, response.json = response.status // 100 == 2, {}, json.decode(response.body)
    for name, value in block:gmatch "\n([%w_-]+):([^\r\n]*)" do
      response.headers[name:lower()] = text.trim(value)
    end
    -- Other redirects would turn a POST into a GET, which looks like success.
    if not response.location or method ~= "GET" and response.status ~= 307 and response.status ~= 308 then
      return response
    elseif http.origin(response.location) ~= http.origin(url) then
      return nil,
        ("%s redirects to %s, where bench does not follow"):format(http.origin(url), http.origin(response.location)),
        "refused"
    end
    url = response.location
  end
  return nil, http.origin(url) .. " redirects in a circle", "refused"
end

---@param response bench.Response
---@return string reason the status, and the server's own words
function http.reason(response)
  local said = type(response.json) == "table" and response.json or {}
  local words = said.message or said.detail or said.error or response.body
  words = (type(words) == "string" and words or json.encode(words))
    .. (said.errors and " " .. json.encode(said.errors) or "")
  return ("HTTP %d: %s"):format(response.status, text.shorten(text.redact(text.trim(words)), 500))
end

---@param response bench.Response
---@param count integer of attempts so far
---@return number? seconds that the server wants; 0 if it does not say. nil if trying again is no use
local function wanted_pause(response, count)
  local headers, status = response.headers, response.status
  -- GitHub tells of its rate limits with 403 too.
  local reset = headers["x-ratelimit-remaining"] == "0" and tonumber(headers["x-ratelimit-reset"] or "")
  local is_limit = status == 429
    or status == 403 and (headers["retry-after"] or reset or response.body:find "rate limit")
  if not is_limit and (status < 500 or status == 501) then
    return nil
  end
  -- After a limit that names no time, GitHub asks for a minute, and for ever longer if it is hit again.
  return headers["retry-after"] and response.retry_after
    or is_limit and reset and reset + 1 - os.time()
    or is_limit and 60 * 2 ^ (count - 1)
    or 0
end

---Tries again, ever more slowly, after a 5xx, a rate limit or a lost connection.
---@param attempt fun(): bench.Response?, string?, bench.HttpFault?
---@param at_most_once? boolean do not repeat what the server may have got
---@return bench.Response? response
---@return string? problem also for a response that is not 2xx
function http.retry(attempt, at_most_once)
  local count = 0
  while true do
    count = count + 1
    local response, problem, fault = attempt()
    problem = response and not response.ok and http.reason(response) or problem
    local may_pass = fault == "unreached" or fault == "unanswered" and not at_most_once
    local pause = response and wanted_pause(response, count) or may_pass and 0
    if not pause or count == ATTEMPTS then
      return response, problem
    elseif pause > LONGEST_PAUSE then
      return response, ("%s (it asks for a pause of %d s)"):format(problem, pause // 1)
    end
    pause = math.max(pause, 2 ^ (count - 2) * (1 + math.random() / 2))
    log.info("%s; trying again in %.1f s", problem, pause)
    process.sleep(pause)
    process.check_interrupt()
  end
end

---A request that may be repeated, with retries.
---@param request bench.Request
---@param at_most_once? boolean
---@return bench.Response? response
---@return string? problem also for a response that is not 2xx
function http.send(request, at_most_once)
  return http.retry(function()
    return http.request(request)
  end, at_most_once)
end

return http
