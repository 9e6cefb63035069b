-- A workload's `load`: HTTP requests from bench's own generator, and what their answers come to.
local errors = require "bench.util.errors"
local fields = require "bench.recipe.fields"
local fs = require "bench.fs"
local log = require "bench.util.log"
local placeholders = require "bench.recipe.placeholders"
local samples = require "bench.measure.sample"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.HttpLoad
---@field private definition bench.LoadSettings
---@field private name string of the case
---@field private requests string the generator's files
---@field private output string
---@field private behind integer turns in a row in which the generator fell behind
local HttpLoad = {}
HttpLoad.__index = HttpLoad

local GENERATOR = system.prefix .. "/libexec/bench/bench-load"
local DURATION, TIMEOUT, WARMUP_SHARE = 1, 10, 0.1
local CONNECTIONS, CONNECTIONS_ON_SCHEDULE = 16, 64
local LEAST_IDLE = 0.05 -- of a turn; with less, the generator is what limits it
local MOST_BEHIND = 3

local warned = {}

---The generator has the last core, if there is another for the service.
---@return integer? generator
---@return string? service a list for taskset
function HttpLoad.cores()
  local cpus = system.cpus()
  return cpus[2] and cpus[#cpus], cpus[2] and table.concat(cpus, ",", 1, #cpus - 1)
end

---@param load bench.LoadSettings
---@param request bench.LoadRequest
---@param url string
---@param values table<string, any> for placeholders
---@return string bytes as the generator reads them
local function packed(load, request, url, values)
  local body = request.body or load.body
  local origin = url:match "^%a+://[^/?#]*"
  local parts =
    { request.method or load.method or body and "POST" or "GET", request.path and origin .. request.path or url }
  -- libcurl would otherwise ask for leave to send a large body, which takes a second answer.
  local headers = { expect = "Expect:" }
  for _, given in ipairs { load.headers or {}, request.headers or {} } do
    for name, value in pairs(given) do
      headers[name:lower()] = ("%s: %s"):format(name, text.one_line(placeholders.fill(text.spell(value), values)))
    end
  end
  for _, line in tables.sorted(headers) do
    parts[#parts + 1] = line
  end
  return table.concat(tables.map(tables.extend(parts, { "", body and "+" .. body or "-" }), function(part)
    return string.pack("=s4", part) .. "\0"
  end))
end

---@param case bench.Case
---@param place bench.Place
---@return bench.HttpLoad
function HttpLoad.new(case, place)
  local load = case.workload.load --[[@as bench.LoadSettings]]
  local requests = load.requests or { {} }
  if type(requests) == "function" then
    local about = debug.getinfo(requests, "S")
    local where = { path = about.source:sub(2), line = about.linedefined }
    requests = fields.requests(errors.call(requests, place.context) or false, where, "requests")
  end
  if not requests[1] then
    errors.usage("%s: its load has no requests", case.name)
  end
  local url, path = placeholders.fill(load.url, place.values), place.log .. ".requests"
  errors.must(fs.write(
    path,
    table.concat(tables.map(requests --[[@as table]], function(request)
      return packed(load, request, url, place.values)
    end))
  ))
  local own = { definition = load, name = case.name, requests = path, output = place.log .. ".answers", behind = 0 }
  return setmetatable(own, HttpLoad)
end

---@param is_warmup? boolean
---@return number seconds
function HttpLoad:duration(is_warmup)
  local duration = self.definition.duration --[[@as number]] or DURATION
  return is_warmup and (
      self.definition.warmup --[[@as number]]
      or duration * WARMUP_SHARE
    ) or duration
end

---@param is_warmup? boolean
---@return string[] command
function HttpLoad:command(is_warmup)
  local load = self.definition
  local connections = load.connections or load.rate and CONNECTIONS_ON_SCHEDULE or CONNECTIONS
  local settings = {
    load.rate or 0,
    self:duration(is_warmup),
    connections,
    load.timeout or TIMEOUT,
    load.keep_alive == false and 0 or 1,
  }
  return tables.extend({ GENERATOR, self.requests, self.output }, tables.map(settings, text.spell))
end

---@param sample bench.Sample gains the turn's metrics
---@return string? problem
---@return "skipped"? status if it is no fault of the service
function HttpLoad:read(sample)
  local content, counts, rate = fs.read(self.output) or "", {}, self.definition.rate
  for name, value in content:gmatch "(%l+) ([%d.]+)\n" do
    counts[name] = counts[name] or tonumber(value)
  end
  local total, is_saturated = counts.answered + counts.failed, counts.idle < counts.elapsed * LEAST_IDLE
  self.behind = rate and is_saturated and counts.late > total / 10 and self.behind + 1 or 0
  if self.behind > 0 then
    sample.values = {} -- its latencies would be the generator's own
    local problem =
      "the load generator cannot send %.15g requests a second here, so there is no verdict. Lower the rate"
    return self.behind >= MOST_BEHIND and problem:format(rate) or nil, "skipped"
  elseif counts.answered == 0 then
    return "every request failed; the first: " .. text.one_line(content:match "\nproblem (.*)\n$" or "")
  elseif is_saturated and not rate and not warned[self.name] then
    warned[self.name] = true
    log.warn(
      "%s: the load generator had no time to spare, so the service may be faster than its throughput says",
      self.name
    )
  end
  local latency = samples.distribution(sample, "latency", { unit = "s", better = "lower", source = "load" }) or {}
  for mean, count in content:gmatch "bucket (%S+) (%d+)" do
    latency:add(tonumber(mean) or 0, math.tointeger(count))
  end
  latency.most = counts.most
  local own = { reported = true, source = "load" }
  sample.values.throughput = counts.answered / math.max(counts.elapsed, self:duration())
  sample.kinds.throughput = tables.merge(own, { unit = "ops/s", better = "higher", explains = rate and true })
  sample.values.error_rate = counts.failed / total
  sample.kinds.error_rate = tables.merge(own, { unit = "ratio", better = "lower" })
  -- Without a rate, a service that waits less does more in the same time.
  sample.kinds.service_cpu_time = { unit = "s", better = "lower", explains = not rate or nil }
end

return HttpLoad
