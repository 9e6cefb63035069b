-- Notes which files some commands open and run, with strace.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local tracing = {}

---@class bench.Use files by absolute path
---@field read table<string, boolean> both as they were named, and where that led
---@field run table<string, boolean>
---@field written table<string, boolean> by real path

-- With -D the command is not strace's child, so a daemon that it leaves does not hold it up.
local FLAGS = text.words "-D -f -qq -y -A --seccomp-bpf -e signal=none"
local OF_A_BUILD = text.words "-z -e trace=/^(open|openat2?|creat|execve)$"
local ESCAPES = { n = "\n", t = "\t", r = "\r", f = "\f", v = "\v" }
local SET_ID = tonumber("6000", 8)

local strace ---@type string|false|nil

---Where bench is itself being traced, or tracing is forbidden, strace starts the command and sees nothing.
---@param path string of a file to try it on
---@return string|false program
local function find_strace(path)
  if strace == nil then
    local program = process.which "strace"
    local outcome = program
      and process.run(tables.flatten(program, FLAGS, OF_A_BUILD, { "-o", path, "/bin/sh", "-c", ":" }))
    strace = outcome and outcome.ok and (fs.read(path) or ""):find "execve" and program or false
    fs.remove(path)
  end
  return strace
end

---@param shown string as strace writes a path
---@return string path
function tracing.unescaped(shown)
  return (
    shown:gsub("\\(.)([0-7]?[0-7]?)", function(first, digits)
      if first:find "[0-7]" then
        return string.char(tonumber(first .. digits, 8) & 255)
      end
      return (ESCAPES[first] or first) .. digits
    end)
  )
end

local unescaped = tracing.unescaped

---@param path string of strace's output
---@return bench.Use
local function read_trace(path)
  local use, seen = { read = {}, run = {}, written = {} }, {}
  for line in fs.read(path, 1) and io.lines(path) or function() end do
    local call = line:match "^%d+ +(.*)" or ""
    if not seen[call] then
      seen[call] = true
      -- A quote within a path has a backslash before it.
      local named, rest = call:gsub("^openat2?%([%w_]+%b<>", ""):match '"(.-[^\\])", (.*)$'
      local opened = rest and rest:match "= %d+<(/.*)>$"
      named = named and named:find "^/" and unescaped(named)
      if call:find "^execve" then
        use.run[named or "/"] = named and true or nil
      elseif opened and (call:find "^creat" or rest:find "^{?%a*=?O_WRONLY" or rest:find "^{?%a*=?O_RDWR") then
        use.written[unescaped(opened)] = true
      elseif opened then
        use.read[unescaped(opened)], use.read[named or unescaped(opened)] = true, true
      end
    end
  end
  return use
end

---@param use bench.Use
---@return boolean is_hindered a program such as sudo does not work while it is traced
function tracing.is_hindered(use)
  for path in pairs(use.run) do
    if (fs.stat(path) or { mode = 0 }).mode & SET_ID ~= 0 then
      return true
    end
  end
  return false
end

---Has strace follow every command that is started, until what this returns is closed.
---@param path string of a file to append the trace to
---@param calls string[] strace's flags that choose them
---@param adjust? fun(words: string[], options: bench.ProcessOptions) sees each command, and may change its variables
---@return any following nil if commands cannot be traced here
function tracing.follow(path, calls, adjust)
  if not find_strace(path) then
    return nil
  end
  local thread = coroutine.running()
  process.wrappers[thread] = function(words, options)
    local program = tostring(words[1])
    local found = program:find "/" and fs.absolute(program, options.cwd)
      or process.which(program, options.env.PATH --[[@as string]])
    if options.is_trusted or not fs.exists(found or "") then
      return words -- the spawner says best what is missing
    elseif adjust then
      adjust(words, options)
    end
    -- The leak checker of a sanitized tool refuses to run under a tracer.
    options.env.LSAN_OPTIONS = table.concat(tables.flatten(options.env.LSAN_OPTIONS or nil, "detect_leaks=0"), ":")
    return tables.flatten(strace, FLAGS, calls, { "-o", path, "--" }, tables.slice(words, 1))
  end
  return errors.finally(function()
    process.wrappers[thread] = nil
  end)
end

---@param path string of a file for the trace
---@param work fun() that builds
---@return bench.Use? use nil if it cannot be traced here; the work is done all the same
function tracing.during(path, work)
  local _ <close> = errors.finally(function()
    fs.remove(path)
  end)
  fs.remove(path)
  local following <close> = tracing.follow(path, OF_A_BUILD)
  work()
  return following and read_trace(path)
end

return tracing
