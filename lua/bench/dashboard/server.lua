-- `bench serve`: decides who may ask what, and turns errors into answers.
local api = require "bench.dashboard.api"
local endpoints = require "bench.dashboard.endpoints"
local errors = require "bench.util.errors"
local host = require "bench.host.server"
local json = require "bench.json"
local log = require "bench.util.log"
local pages = require "bench.dashboard.pages"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tokens = require "bench.store.tokens"
local units = require "bench.util.units"

local serve = {}

---@class bench.Server
---@field store bench.Store
---@field rules bench.Rule[]
---@field options table

---@class bench.Call
---@field query table<string, string>
---@field body string

---A method, a pattern for the path, and a function that gives the answer: a table for JSON, or a
---string with its headers. nil means that there is no such thing.
---@alias bench.Route { [1]: string, [2]: string, [3]: fun(server: bench.Server, call: bench.Call, ...: string): any, table? }

local HEADERS = {
  ["Content-Type"] = "application/json",
  ["Content-Security-Policy"] = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
  ["X-Content-Type-Options"] = "nosniff",
  ["Cross-Origin-Resource-Policy"] = "same-origin",
  ["Cache-Control"] = "no-cache",
}

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---A program sends its token as a bearer; a browser, as the password of basic authentication.
---@param header string
---@return string
local function token_of(header)
  local scheme, credentials = header:match "^%s*(%a+)%s+(%S+)"
  if (scheme or ""):lower() ~= "basic" then
    return credentials or ""
  end
  local bits, count = 0, 0
  local decoded = credentials:gsub("[^%w+/]", ""):gsub(".", function(letter)
    bits, count = (bits << 6 | BASE64:find(letter, 1, true) - 1) & 0xffff, count % 8 + 6
    return count >= 8 and string.char(bits >> count - 8 & 255) or ""
  end)
  return decoded:match ":(.*)$" or ""
end

---@param status integer
---@param detail string
---@param headers? table
---@return integer status
---@return table headers
---@return string body
local function refusal(status, detail, headers)
  return status, tables.merge(HEADERS, headers), json.encode { detail = detail } .. "\n"
end

---Called when the headers are in, so that a refused body is never read.
---@param server bench.Server
---@param method string
---@param headers table<string, string>
---@return integer? status
---@return table? headers
---@return string? body
local function admit(server, method, headers)
  local named, is_reading = {}, method == "GET" or method == "HEAD"
  for name, value in pairs(headers) do
    named[name:lower()] = value
  end
  local right = named.authorization and tokens.right_of(server.store, token_of(named.authorization))
  if not right and (server.options.private or not is_reading) then
    return refusal(401, "this needs a token from bench token add", { ["WWW-Authenticate"] = 'Basic realm="bench"' })
  elseif not is_reading and right ~= "write" then
    return refusal(403, "this token may only read")
  elseif is_reading and (named["transfer-encoding"] or (named["content-length"] or "0") ~= "0") then
    return refusal(400, "a GET has no body")
  elseif (tonumber(named["content-length"] or "") or 0) > server.options.max_body then
    return refusal(413, "the body is larger than " .. units.format(server.options.max_body, "B"))
  end
end

---@param server bench.Server
---@param method string
---@param path string
---@param call bench.Call
---@return integer status
---@return table headers
---@return string body
local function route(server, method, path, call)
  for _, one in ipairs(tables.flatten(api, endpoints.routes(), pages)) do
    if one[1] == (method == "HEAD" and "GET" or method) and path:find(one[2]) then
      local answer, headers = one[3](server, call, path:match(one[2]))
      if answer then
        return 200, tables.merge(HEADERS, headers), type(answer) == "table" and json.encode(answer) .. "\n" or answer
      end
      break
    end
  end
  return refusal(404, ("there is no %s %s"):format(method, text.shorten(path, 200)))
end

---Returns when bench is interrupted.
---@param server bench.Server
---@param on_listening fun(port: integer)
function serve.run(server, on_listening)
  local options = server.options
  local function handle(method, path, headers, query, body)
    local answer = body and { errors.catch(route, server, method, path, { query = query, body = body }) }
      or { errors.catch(admit, server, method, headers) }
    if not answer[1] then
      local raised = answer[2]
      -- An error's status may be HTTP's own.
      local status = raised.status >= 400 and raised.status
        or raised.status == errors.USAGE and not raised.is_unexpected and 400
        or 500
      if status == 500 then
        log.error("%s %s: %s", method, path, raised.message)
      end
      answer = { false, refusal(status, status == 500 and "the server failed; its log says why" or raised.message) }
    end
    if answer[2] then
      log.detail("%d %s %s", answer[2], method, text.shorten(path, 200))
    end
    return table.unpack(answer, 2, 4)
  end
  local ok, problem =
    host.serve(options.host, tostring(options.port), math.floor(options.max_body), on_listening, handle)
  if not ok then
    errors.usage("cannot listen on %s port %d: %s", options.host, options.port, problem)
  end
end

return serve
