-- Reads what strace saw of a case: the files that it used, and what its Pythons said of their functions.
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local tracing = require "bench.build.tracing"

local trace = {}

-- With a filter on their status, strace prints each call on one line.
trace.FLAGS = text.words [[-e status=!detached
  -e trace=%file,?getdents,getdents64,fchdir,connect,bind,sendto,?io_uring_setup,clone,?clone3]]

---@class bench.Seen each set is by absolute path
---@field looked table<string, boolean> at, or for in vain
---@field read table<string, boolean> or run
---@field imported table<string, boolean> Python's sources
---@field ran table<string, table<integer, boolean>> the first lines of their code that ran; 0 for the module
---@field listed table<string, boolean>
---@field searched table<string, boolean> listed by Python, for modules
---@field written table<string, boolean>
---@field python? string an interpreter that has spoken
---@field reads_docstrings? boolean
---@field misses_functions? boolean
---@field doubt? string why its files do not tell all

local MESSAGE = "/bench-footprint/"
local TAKES_AWAY = { unlink = true, unlinkat = true, rmdir = true }

---@param rest string a call's arguments
---@return { path: string, from?: string }[] paths each with the folder that it is relative to, if the call names one
local function paths_in(rest)
  local found, plain = {}, rest:gsub("\\\\", "\\134"):gsub('\\"', "\\042")
  for before, shown in plain:gmatch '([^"]*)"([^"]*)"' do
    local from = before:match "<(/.*)>, $"
    table.insert(found, { path = tracing.unescaped(shown), from = from and tracing.unescaped(from) })
  end
  return found
end

---@param rest string the arguments of a call that takes a descriptor
---@return string
local function folder_in(rest)
  return tracing.unescaped(rest:match "^%d+<(.-)>[,)]" or "/")
end

---@param path string
---@return string source of Python's compiled copy of a module; else the path itself
local function source_of(path)
  return (path:gsub("/__pycache__/([^/.]+)%.[^/]+%.pyc$", "/%1.py"))
end

---@class bench.TraceReader
---@field seen bench.Seen since the last reading
---@field folders table<string, boolean> every current one so far
---@field announced table<string, string> by thread: what Python says its next open is for
---@field loading table<string, boolean> by thread: whether it is loading an extension module
---@field bound table<string, boolean> addresses
---@field called table<string, boolean> likewise
---@field unwatched_threads integer
---@field is_by_thread? boolean a Python sees only the threads that it starts

---@param reader bench.TraceReader
---@param thread string
---@param message string
local function take_message(reader, thread, message)
  local seen, kind, rest = reader.seen, message:match "^(%S*) ?(.*)$"
  if kind == "ran" then
    local line, path = rest:match "^(%d+) (.*)$"
    seen.ran[path] = seen.ran[path] or {}
    seen.ran[path][tonumber(line)] = true
  elseif kind == "import" or kind == "search" then
    reader.announced[thread] = kind
  elseif kind == "loading" or kind == "loaded" then
    reader.loading[thread] = kind == "loading"
  elseif kind == "python" then
    seen.python = seen.python or rest
  elseif kind == "docstrings" then
    seen.reads_docstrings = true
  elseif kind == "by-thread" then
    reader.is_by_thread = true
  elseif kind == "thread" then
    reader.unwatched_threads = reader.unwatched_threads - 1
  else
    seen.misses_functions = true
  end
end

---Which process is in which folder is not followed, so a bare name stands for that file in each of them.
---@param reader bench.TraceReader
---@param named { path: string, from?: string }
---@return string[] paths
local function meanings_of(reader, named)
  local is_absolute = named.path:find "^/"
  return tables.map(
    is_absolute and { "" } or named.from and { named.from } or tables.keys(reader.folders),
    function(from)
      return ((from .. "/" .. named.path .. "/"):gsub("/%.%f[/]", ""):gsub("//+", "/"):gsub("(.)/$", "%1"))
    end
  )
end

---@param reader bench.TraceReader
---@param name string
---@param rest string
local function take_socket(reader, name, rest)
  local address = rest:match "sin6?_port=htons%((%d+)%)" or rest:match "sun_path=([^}]*)"
  local is_local = rest:find "sun_path=" or rest:find '"127%.' or rest:find '"::1"' or rest:find '"0%.0%.0%.0"'
  if address and name == "bind" then
    reader.bound[address] = true
  elseif address and not rest:find "= %-1 ENOENT" then
    reader.called[is_local and address or "remote"] = true
  end
end

---@param reader bench.TraceReader
---@param thread string
---@param path string
---@param rest string
local function take_open(reader, thread, path, rest)
  local seen, is_opened = reader.seen, rest:find "%) += %d+<"
  local starts_empty = rest:find "O_TRUNC" or rest:find "O_EXCL" or rest:find "O_TMPFILE"
  if is_opened and (rest:find "O_WRONLY" or rest:find "O_RDWR") then
    seen.read[path] = seen.read[path] or not starts_empty and not seen.written[path] or nil
    seen.written[path] = true
  elseif reader.announced[thread] == "import" then
    seen.imported[source_of(path)] = true
  elseif is_opened and not seen.written[path] then
    seen.read[source_of(path)] = true
  else
    seen.looked[path] = true
  end
end

---@param reader bench.TraceReader
---@param thread string
---@param name string of a call that takes a path
---@param rest string
local function take_file_call(reader, thread, name, rest)
  local seen, named = reader.seen, paths_in(rest)
  local is_done = not rest:find "%) += %-1 "
  if not named[1] or named[1].path == "" or name == "getcwd" then
    return
  elseif text.starts_with(named[1].path, MESSAGE) then
    take_message(reader, thread, named[1].path:sub(#MESSAGE + 1))
    return
  end
  for _, path in ipairs(meanings_of(reader, named[1])) do
    if name:find "^open" then
      take_open(reader, thread, path, rest)
    elseif name:find "^exec" and not seen.written[path] then
      seen[is_done and "read" or "looked"][path] = true
    elseif name == "creat" or name:find "^mkdir" and is_done or TAKES_AWAY[name] then
      seen.written[path] = true
    elseif name:find "^rename" or name:find "^link" then
      seen.read[path] = seen.read[path] or not seen.written[path] or nil
    else
      seen.looked[path] = true
    end
    if name == "chdir" and is_done then
      reader.folders[path] = true
    end
  end
  for _, path in tables.each(named[2] and (name:find "^rename" or name:find "link") and meanings_of(reader, named[2])) do
    seen.written[path] = seen.written[path] or not name:find "^readlink" or nil
  end
  -- The listing comes after the folder is opened.
  local is_search = reader.announced[thread] == "search" and name:find "^open"
  reader.announced[thread] = is_search and "searching" or nil
end

---@param cwd string in which the commands are started
---@return bench.TraceReader
function trace.reader(cwd)
  return {
    seen = {},
    folders = { [cwd] = true },
    announced = {},
    loading = {},
    bound = {},
    called = {},
    unwatched_threads = 0,
  }
end

---@param reader bench.TraceReader of processes that may still be running
---@param lines fun(): string? what strace has written since the last reading
---@return bench.Seen
function trace.read(reader, lines)
  local seen = { looked = {}, read = {}, imported = {}, ran = {}, listed = {}, searched = {}, written = {} }
  reader.seen, reader.called = seen, {}
  for line in lines do
    local thread, name, rest = line:match "^(%d+) +([%w_]+)%((.*)$"
    if name == "getdents64" or name == "getdents" then
      local listed = reader.announced[thread] == "searching" and seen.searched or seen.listed
      listed[folder_in(rest)] = true
    elseif name == "fchdir" then
      reader.folders[folder_in(rest)] = true
    elseif name == "connect" or name == "bind" or name == "sendto" then
      take_socket(reader, name, rest)
    elseif name == "clone" or name == "clone3" then
      -- The threads that a library such as OpenBLAS starts as it is loaded know nothing of Python.
      local is_thread = rest:find "CLONE_THREAD" and not rest:find "= %-1 " and not reader.loading[thread]
      reader.unwatched_threads = reader.unwatched_threads + (is_thread and 1 or 0)
    elseif name == "io_uring_setup" then
      seen.doubt = seen.doubt or not rest:find "= %-1 " and "it uses io_uring, which hides its files" or nil
    elseif name then
      take_file_call(reader, thread, name, rest)
    end
  end
  -- A service refuses connections until it is ready, so these may have come before its bind.
  for address in pairs(reader.called) do
    seen.doubt = not reader.bound[address] and "it talks to a service that bench did not start" or seen.doubt
  end
  seen.misses_functions = seen.misses_functions or reader.is_by_thread and reader.unwatched_threads > 0 or nil
  return seen
end

return trace
