-- Finds a request's route, and turns what that gives or raises into an answer.
local access = require "bench.dashboard.access"
local api = require "bench.dashboard.api"
local endpoints = require "bench.dashboard.endpoints"
local errors = require "bench.util.errors"
local json = require "bench.json"
local log = require "bench.util.log"
local pages = require "bench.dashboard.pages"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local answers = {}

---@class bench.Call
---@field query table<string, string>
---@field body string
---@field by? string the name of its token

---A method, a pattern for the path, and a function that gives the answer: a table for JSON, or a
---string with its headers. nil means that there is no such thing.
---@class bench.Route
---@field [1] string
---@field [2] string
---@field [3] fun(server: bench.Server, call: bench.Call, ...: string): any, table?
---@field is_instant? boolean it needs no database
---@field cached_by? "path"|"query" what its answer depends on, besides the store

---@class bench.Answer
---@field status integer
---@field headers table<string, string>
---@field body string

local HEADERS = {
  ["Content-Type"] = "application/json",
  ["Content-Security-Policy"] = "default-src 'none'; script-src 'self'; connect-src 'self'; frame-src 'self'; "
    .. "style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
  ["X-Content-Type-Options"] = "nosniff",
  ["Cross-Origin-Resource-Policy"] = "same-origin",
  ["Cache-Control"] = "no-cache",
}

local STATUSES = { missing = 404, conflict = 409 }

local REFUSAL_PAGE = [[<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>bench</title><style>:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; margin: 1rem }</style>
<h1>%s</h1><p role="alert">%s.</p><p><a href="/">%s</a></p>
]]

---@param status integer
---@param detail string
---@return string html for a person who has come with a browser
local function refusal_page(status, detail)
  local heading, advice = "This cannot be shown", "Go to the front page"
  if status == 401 then
    heading, advice = "You are not signed in", "Sign in again"
  end
  return REFUSAL_PAGE:format(heading, text.escape_xml((detail:gsub("%.$", ""):gsub("^%l", string.upper))), advice)
end

---@param request bench.ServerRequest
---@param raised bench.Error its status may be HTTP's own
---@return bench.Answer
function answers.refusal(request, raised)
  local status = raised.status >= 400 and raised.status
    or STATUSES[raised.cause]
    or raised.status == errors.USAGE and not raised.is_unexpected and 400
    or 500
  if status == 500 then
    log.error("%s %s: %s", request.method, text.shorten(request.path, 200), raised.message)
  end
  local detail = status == 500 and "the server failed; its log says why" or raised.message
  local headers = tables.merge(HEADERS, { ["WWW-Authenticate"] = status == 401 and access.challenge(request) or nil })
  if (request.headers.accept or ""):find "^text/html" then
    headers["Content-Type"] = "text/html; charset=utf-8"
    return { status = status, headers = headers, body = refusal_page(status, detail) }
  end
  return { status = status, headers = headers, body = json.encode { detail = detail } .. "\n" }
end

local routes

---@param request bench.ServerRequest
---@return bench.Route?
function answers.route(request)
  routes = routes or tables.flatten(api, endpoints.routes(), pages)
  for _, route in ipairs(routes) do
    if route[1] == (request.method == "HEAD" and "GET" or request.method) and request.path:find(route[2]) then
      return route
    end
  end
end

---@param server bench.Server
---@param request bench.ServerRequest
---@param route? bench.Route
---@param given { body: string, by?: string }
---@return bench.Answer
function answers.of(server, request, route, given)
  local content, headers
  if route then
    content, headers = route[3](server, tables.merge(given, { query = request.query }), request.path:match(route[2]))
  end
  content = content or errors.raise(404, "there is no %s %s", request.method, text.shorten(request.path, 200))
  return {
    status = 200,
    headers = tables.merge(HEADERS, headers),
    body = type(content) == "table" and json.encode(content) .. "\n" or content,
  }
end

return answers
