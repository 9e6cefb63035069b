-- The routes that plugins add to `bench serve`.
local Input = require "bench.read.input"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local plugins = require "bench.core.plugins"
local reader = require "bench.read"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local endpoints = {}

---@class bench.Endpoint
---@field name string
---@field method "GET"|"POST"|"PUT"
---@field path string a Lua pattern, whose captures follow the request
---@field answer fun(request: bench.EndpointRequest, ...: string): table?, integer?, string? JSON; or nil, a status and why

---@class bench.EndpointRequest: bench.Call
---@field input fun(): bench.Input the body, as a format would see it
---@field read fun(format: string, name: string, content: string): table[] the results in a text
---@field has_result fun(id: string): boolean
---@field save fun(subject: bench.Result, artifacts?: table<string, string>) with their content by path

---@param store bench.Store
---@param call bench.Call
---@return bench.EndpointRequest
local function request_of(store, call)
  return tables.merge(call, {
    input = function()
      return Input.from_text("the body", call.body)
    end,
    read = function(format, name, content)
      local input = Input.from_text(name, content)
      return reader.read_input(input, reader.format_of(input, format) --[[@as bench.Format]]).results
    end,
    has_result = function(id)
      return results.has(store, id)
    end,
    save = function(subject, artifacts)
      for path, content in pairs(artifacts or {}) do
        errors.must(fs.write(store.dir .. "/" .. path, content, true))
      end
      results.save(store, { subject })
    end,
  })
end

---@param endpoint bench.Endpoint
---@return bench.Route
local function route_of(endpoint)
  local function handle(server, call, ...)
    local answer, status, detail = errors.call(endpoint.answer, request_of(server.store, call), ...)
    if answer == nil and math.type(status) == "integer" and status >= 400 and status < 500 then
      errors.raise(status, "%s", detail or "refused")
    elseif answer ~= nil and type(answer) ~= "table" or status ~= nil then
      errors.fatal(
        '%s: the endpoint "%s" must return a table, or nil and a 4xx status',
        errors.place_of(endpoint.answer),
        endpoint.name
      )
    end
    return answer
  end
  return { endpoint.method, endpoint.path, handle }
end

---@return bench.Route[]
function endpoints.routes()
  return tables.map(plugins.list "endpoint", route_of)
end

return endpoints
