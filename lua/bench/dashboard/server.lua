-- `bench serve`. This process only reads requests and sends answers. Whatever needs the database is done
-- in a process of its own, so that nothing slow holds the others up, and its answer is kept until the store changes.
local Jobs = require "bench.dashboard.jobs"
local Store = require "bench.store"
local access = require "bench.dashboard.access"
local answers = require "bench.dashboard.answers"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local host = require "bench.host.server"
local json = require "bench.json"
local log = require "bench.util.log"
local snapshots = require "bench.dashboard.snapshot"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tokens = require "bench.store.tokens"

---@class bench.ServerRequest
---@field method string
---@field path string
---@field headers table<string, string> with names in lower case
---@field query table<string, string>
---@field ticket? lightuserdata once its body is in
---@field body_size integer so far
---@field body_descriptor? integer of a file with the body
---@field body_problem? string why that could not be written

---@class bench.Server
---@field dir string of the store
---@field store bench.Store open only in the process of a request
---@field rules bench.Rule[]
---@field options table
---@field snapshot bench.Snapshot
---@field overviews table<string, bench.Overview> by the digest of their project
---@field package listener any
---@field package readers bench.Jobs
---@field package writers bench.Jobs
---@field package cache { size: integer, answers: table<string, bench.Answer>, waiting: table<string, bench.ServerRequest[]> }
local Server = {}
Server.__index = Server

local MOST_READERS, MOST_CACHED = 8, 64 << 20
-- SQLite has one writer at a time. It gives way to readers, and waits out a long import.
local WRITER_NICENESS, WRITER_PATIENCE = 10, 240

---@package
---@param patience number seconds to wait for a write that is under way
function Server:look_at_store(patience)
  local last = self.snapshot
  self.snapshot = snapshots.renew(self.dir, last, patience)
  if self.snapshot.version ~= last.version then
    local overviews = {}
    for _, state in pairs(self.snapshot.projects) do
      overviews[state] = self.overviews[state]
    end
    self.overviews, self.cache = overviews, { size = 0, answers = {}, waiting = {} }
  end
end

---@param request bench.ServerRequest
---@return string
local function body_of(request)
  if not request.body_descriptor then
    return ""
  end
  local file <close> = errors.must(io.open("/proc/self/fd/" .. request.body_descriptor, "rb"))
  local size = file:seek "end"
  file:seek "set"
  return errors.must(file:read(size))
end

---Runs in a process of its own.
---@package
---@param request bench.ServerRequest
---@param route bench.Route
---@return string packed the answer, and the overviews that were made for it
function Server:work(request, route)
  local known, is_reading = self.overviews, access.is_reading(request)
  self.overviews, log.live = setmetatable({}, { __index = known }), false
  local ok, answer = errors.catch(function()
    local store <close> = Store.open(self.dir, false, not is_reading and WRITER_PATIENCE or nil)
    self.store = store
    -- The token may have been revoked while the request waited.
    local by = access.check(request, tokens.hashes(store), self.options)
    local body = body_of(request)
    collectgarbage()
    collectgarbage("incremental", #body > 1 << 20 and 130 or 200)
    return answers.of(self, request, route, { body = body, by = by })
  end)
  answer = ok and answer or answers.refusal(request, answer)
  local made = {}
  for state, overview in pairs(self.overviews) do
    made[state] = not known[state] and overview or nil
  end
  return string.pack("s4s4", json.encode { answer.status, answer.headers, made }, answer.body)
end

---@param request bench.ServerRequest
---@param answer bench.Answer
---@return integer status
---@return table headers
---@return string body
local function logged(request, answer)
  if log.level > 1 then
    log.detail("%d %s %s", answer.status, request.method, text.shorten(request.path, 200))
  end
  return answer.status, answer.headers, answer.body
end

---@package
---@param request bench.ServerRequest
---@param packed? string
---@return bench.Answer
function Server:unpack(request, packed)
  if not packed then
    return answers.refusal(request, { status = errors.FATAL, message = "the process that was to answer has ended" })
  end
  local about, body = string.unpack("s4s4", packed)
  local status, headers, overviews = table.unpack((json.decode(about)))
  self.overviews = tables.merge(self.overviews, overviews)
  return { status = status, headers = headers, body = body }
end

---Requests for the same thing share one process.
---@package
---@param request bench.ServerRequest
---@param route bench.Route
---@return bench.Answer? answer nil if it comes later
function Server:answer_from_store(request, route)
  local cache, is_reading = self.cache, access.is_reading(request)
  local key = route.cached_by and request.path .. (route.cached_by == "query" and json.encode(request.query) or "")
  if key and cache.answers[key] then
    return cache.answers[key]
  elseif key and cache.waiting[key] then
    return table.insert(cache.waiting[key], request)
  end
  local waiting, jobs = { request }, is_reading and self.readers or self.writers
  if key then
    cache.waiting[key] = waiting
  end
  jobs:add {
    work = function()
      return self:work(request, route)
    end,
    finish = function(packed)
      local answer = self:unpack(request, packed)
      self:look_at_store(0)
      if key then
        if cache.size + #answer.body > MOST_CACHED then
          cache.size, cache.answers = 0, {}
        end
        cache.size = cache.size + #key + #answer.body
        cache.waiting[key], cache.answers[key] = nil, answer.status == 200 and answer or nil
      end
      for _, one in ipairs(waiting) do
        self.listener:answer(one.ticket, logged(one, answer))
      end
    end,
  }
end

---Is called when a request's headers are in, and again when its body is.
---@package
---@param request bench.ServerRequest
---@return bench.Answer? answer nil to read on, or to answer later
function Server:handle(request)
  local headers = {}
  for name, value in pairs(request.headers) do
    headers[name:lower()] = value
  end
  request.headers = headers
  -- A token that is not known yet may be in the very write that is under way.
  self:look_at_store(headers.authorization and not access.token(request, self.snapshot.tokens) and 5 or 0)
  access.check(request, self.snapshot.tokens, self.options)
  if not request.ticket then
    return nil
  elseif request.body_problem then
    errors.raise(507, "the server has no room for the body: %s", request.body_problem)
  end
  local route = answers.route(request)
  if route and not route.is_instant then
    return self:answer_from_store(request, route)
  end
  return answers.of(self, request, route, { body = "" })
end

---@param options table
---@return any listener
---@return integer port
local function listen(options)
  local certificate, key = table.unpack(tables.map({ options.tls_cert, options.tls_key }, function(path)
    local content, problem = fs.read(path, 1 << 20)
    return content or errors.usage("cannot read %s", problem)
  end))
  local listener, port =
    host.listen(options.host, tostring(options.port), math.floor(options.max_body), certificate, key)
  if not listener and not port then
    local message =
      "cannot use %s with %s. Both must be in PEM, and the key must be the certificate's, with no passphrase"
    errors.usage(message, options.tls_cert, options.tls_key)
  end
  return listener or errors.usage("cannot listen on %s port %d: %s", options.host, options.port, port), port
end

local serve = {}

---Returns when bench is interrupted.
---@param dir string of the store, which is made if need be
---@param rules bench.Rule[]
---@param options table
---@param on_listening fun(port: integer)
function serve.run(dir, rules, options, on_listening)
  local snapshot = snapshots.take(dir)
  local listener <close>, port = listen(options)
  local readers <close>, writers = Jobs.new(MOST_READERS, 0), Jobs.new(1, WRITER_NICENESS)
  local _ <close> = writers
  local server = setmetatable({
    dir = dir,
    rules = rules,
    options = options,
    snapshot = snapshot,
    overviews = {},
    listener = listener,
    readers = readers,
    writers = writers,
    cache = { size = 0, answers = {}, waiting = {} },
  }, Server)
  ---@param request bench.ServerRequest
  ---@return integer? status
  ---@return table? headers
  ---@return string? body
  local function handle(request)
    local ok, answer = errors.catch(server.handle, server, request)
    if answer then
      return logged(request, ok and answer or answers.refusal(request, answer))
    end
  end
  on_listening(port)
  while not system.interrupted() do
    local is_readable = errors.must(listener:run(handle, tables.extend(readers:descriptors(), writers:descriptors())))
    server:look_at_store(0)
    readers:advance(is_readable)
    writers:advance(is_readable)
  end
end

return serve
