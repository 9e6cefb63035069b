-- Calls every C primitive with arguments of every kind. An error is fine; a crash is not.
-- Run it in an empty folder: the only paths among the arguments lie there.
local tables = require "bench.util.tables"

local seed, effort = tonumber(arg[1]), tonumber(arg[2])
math.randomseed(seed)
require("bench.process").run { "git", "init", "-q", "repo" }
local circle = {}
circle[1] = circle
local trap = setmetatable({}, { __index = error, __len = error, __tostring = error })
local values = {
  false,
  true,
  0,
  -1,
  1,
  3,
  0.5,
  math.mininteger,
  math.maxinteger,
  math.huge,
  0 / 0,
  "",
  "x",
  "a\0b",
  "\255",
  "%s%n",
  ("y"):rep(5000),
  "SELECT ?",
  "HEAD",
  {},
  { 1, 2, 3, 4, 5, 6 },
  { 1, "x" },
  { 0 / 0, math.huge },
  { [true] = 1 },
  circle,
  trap,
  print,
  coroutine.create(print),
  io.tmpfile(),
}
local closed = io.tmpfile()
closed:close()
table.insert(values, closed)

-- These would wait, serve, or use the network or the disk for as long as they are told to.
local WAITING = {
  sleep = true,
  ready = true,
  receive = true,
  serve = true,
  drive_disk = true,
  port_is_open = true,
  set_interrupted = true,
}
local makers = {
  db = function(host)
    return host.open ":memory:"
  end,
  git = function(host)
    return host.open "repo/.git"
  end,
  process = function(host)
    return host.spawner {}
  end,
}

local calls = 0
local function misuse(name, callback, make)
  print(name)
  io.stdout:flush()
  for round = 1, 300 * effort do
    local arguments, count = {}, math.random(0, 6)
    for index = 1, count do
      arguments[index] = values[math.random(#values + 1)]
    end
    if make and round % 4 == 0 then
      arguments[1] = make()
    elseif WAITING[name] or name == "request" then -- only with a first argument that must be refused
      arguments[1], count = print, math.max(count, 1)
    end
    pcall(callback, table.unpack(arguments, 1, count))
    calls = calls + 1
  end
  collectgarbage()
end

for module in ("counters db fs git http json process server stats system text"):gmatch "%S+" do
  local host = require("bench.host." .. module)
  for name, callback in tables.sorted(host) do
    if type(callback) == "function" then
      misuse(name, callback)
    end
  end
  for name, method in tables.sorted(makers[module] and getmetatable(makers[module](host)) or {}) do
    if type(method) == "function" then
      misuse(name, method, not WAITING[name] and function()
        return makers[module](host)
      end)
    end
  end
end
print(calls .. " calls")
