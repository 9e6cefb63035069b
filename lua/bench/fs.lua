-- bench.fs: files and folders. A function that fails returns nil and a message.
local host = require "bench.host.fs"
local sandbox = require "bench.sandbox"
local system = require "bench.host.system"
local tables = require "bench.util.tables"

---@class bench.fs
local fs = {}

---@class bench.FileStatus
---@field type "file"|"folder"|"link"|"other"
---@field size integer
---@field allocated integer bytes on disk
---@field mode integer
---@field inode integer
---@field major integer of the device
---@field minor integer
---@field modified number seconds since 1970
---@field accessed number likewise

---@type fun(path: string): bench.FileStatus?, string?, integer?
fs.stat = host.stat
---@type fun(path: string): bench.FileStatus?, string?, integer? does not follow a link
fs.lstat = host.lstat
---@type fun(path: string): string?, string?
fs.realpath = host.realpath
---@type fun(path: string): string?, string?
fs.readlink = host.readlink
---@type fun(target: string, path: string): boolean?, string?
fs.symlink = host.symlink
---@type fun(path: string): boolean?, string?
fs.touch = host.touch
---@type fun(path: string): integer?, string?
fs.free_space = host.free_space
---@type fun(path: string): string?, string?
fs.sha256 = require("bench.host.text").sha256_file

local NO_SUCH_FILE, EXISTS = 2, 17

---@param path string
---@param mode "rb"|"wb"|"ab"
---@return file*? file
---@return string? problem
local function open(path, mode)
  local refusal = sandbox.refusal(path, mode == "rb" and "read" or "write")
  if refusal then
    return nil, refusal
  end
  return io.open(path, mode)
end

---@param path string
---@param mode integer
---@return boolean? ok
---@return string? problem
function fs.chmod(path, mode)
  local refusal = sandbox.refusal(path, "write")
  if refusal then
    return nil, refusal
  end
  return host.chmod(path, mode)
end

---@param path string
---@return boolean
function fs.exists(path)
  return host.stat(path) ~= nil
end

---@param path string
---@return boolean
function fs.is_folder(path)
  local status = host.stat(path)
  return status ~= nil and status.type == "folder"
end

---@param path string
---@return string
function fs.parent(path)
  local parent = path:match "^(.*)/[^/]+/*$"
  return parent == "" and "/" or parent or path:find "^/" and "/" or "."
end

---@param path string
---@return string
function fs.name(path)
  return path:match "([^/]+)/*$" or path
end

---@param path string
---@return string extension in lower case, without its dot; "" if there is none
function fs.extension(path)
  return (path:match "%.(%w+)$" or ""):lower()
end

---@param path string
---@param from? string the folder that a relative path starts in; the current one by default
---@return string
function fs.absolute(path, from)
  if path:sub(1, 1) ~= "/" then
    path = (from or host.realpath "." or "") .. "/" .. path
  end
  local real = not sandbox.refusal(path, "read") and host.realpath(path)
  return real or (path:gsub("/%./", "/"):gsub("//+", "/"):gsub("(.)/$", "%1"))
end

---@param path string
---@return string[]? names in order
---@return string? problem
function fs.list(path)
  local names, problem = host.list(path)
  if names then
    table.sort(names)
  end
  return names, problem
end

---Calls `visit` for everything below a folder, in order. It does not follow links.
---@param folder string
---@param visit fun(path: string, status: bench.FileStatus): boolean? false skips a folder's content
function fs.walk(folder, visit)
  for _, name in ipairs(fs.list(folder) or {}) do
    local path = folder .. "/" .. name
    local status = host.lstat(path)
    if status and visit(path, status) ~= false and status.type == "folder" then
      fs.walk(path, visit)
    end
  end
end

---@param folder string
---@return integer bytes on disk
function fs.size(folder)
  local total = 0
  fs.walk(folder, function(_, status)
    total = total + status.allocated
  end)
  return total
end

---Makes a folder, with its parents.
---@param path string
---@return boolean? ok
---@return string? problem
function fs.mkdir(path)
  local refusal = sandbox.refusal(path, "write")
  if refusal then
    return nil, refusal
  end
  local ok, problem, code = host.mkdir(path)
  if code == NO_SUCH_FILE and fs.parent(path) ~= path then
    ok, problem = fs.mkdir(fs.parent(path))
    if ok then
      ok, problem, code = host.mkdir(path)
    end
  end
  if ok or code == EXISTS and fs.is_folder(path) then
    return true
  end
  return nil, problem
end

---Makes a new folder that only this user can enter.
---@param parent? string $TMPDIR or /tmp by default
---@return string? path
---@return string? problem
function fs.temporary_folder(parent)
  local unique = string.unpack("I4", system.random_bytes(4))
  local path = ("%s/bench-%08x"):format(fs.absolute(parent or os.getenv "TMPDIR" or "/tmp"), unique)
  local ok, problem = host.mkdir(path, tonumber("700", 8))
  sandbox.allow(path)
  return ok and path, problem
end

---Removes what a folder holds, and makes the folder if it is missing.
---@param folder string
---@return boolean? ok
---@return string? problem
function fs.clear(folder)
  local refusal = sandbox.refusal(folder, "write")
  if refusal then
    return nil, refusal
  end
  local names, unlisted, code = host.list(folder)
  if code == NO_SUCH_FILE then
    return fs.mkdir(folder)
  elseif not names then
    return nil, unlisted
  end
  for _, name in ipairs(names) do
    local ok, problem = fs.remove(folder .. "/" .. name)
    if not ok then
      return nil, problem
    end
  end
  return true
end

---Removes a file, or a folder with all it holds. What is not there counts as removed.
---@param path string
---@return boolean? ok
---@return string? problem
function fs.remove(path)
  local status, refusal = host.lstat(path), sandbox.active and sandbox.refusal(fs.parent(path), "write")
  if not status then
    return true
  elseif refusal then
    return nil, refusal
  elseif status.type == "folder" then
    host.chmod(path, tonumber("700", 8)) -- some tools, such as Go, leave folders read-only
    local ok, problem = fs.clear(path)
    if not ok then
      return nil, problem
    end
  end
  return os.remove(path)
end

---@param path string
---@param most? integer
---@return string[]? pieces
---@return string|integer|nil problem or how many bytes they are
local function read_pieces(path, most)
  local file <close>, problem = open(path, "rb")
  if not file then
    return nil, problem
  end
  -- In pieces, since Lua sets aside all that a read asks for.
  local pieces, left = {}, most or math.maxinteger
  while left > 0 do
    local piece, cause = file:read(math.min(left, #pieces == 0 and 4096 or 1 << 20))
    if cause then
      return nil, path .. ": " .. cause
    elseif not piece then
      break
    end
    pieces[#pieces + 1], left = piece, left - #piece
  end
  return pieces, (most or math.maxinteger) - left
end

---@param path string
---@param most? integer read no more than this many bytes
---@return string? content
---@return string? problem
function fs.read(path, most)
  local pieces, problem = read_pieces(path, most)
  if not pieces then
    return nil, problem --[[@as string]]
  end
  return table.concat(pieces)
end

---A pipe has no size to ask for, and joining what it gave would take twice the memory again.
---@param path string
---@param limit integer
---@return string? content nil, with no problem, if it has more bytes than the limit
---@return string? problem
function fs.read_within(path, limit)
  if (fs.stat(path) or { size = 0 }).size > limit then
    return nil
  end
  local pieces, size = read_pieces(path, limit + 1)
  if not pieces then
    return nil, size --[[@as string]]
  end
  return size <= limit and table.concat(pieces) or nil
end

---@param path string
---@param size integer
---@return string content the file's last bytes, or ""
function fs.tail(path, size)
  local file <close> = open(path, "rb")
  if not file then
    return ""
  end
  file:seek("set", math.max(0, (file:seek "end" or 0) - size))
  return file:read(size) or ""
end

---@param path string
---@param mode "wb"|"ab"
---@param content string
---@param durable boolean
---@return boolean? ok
---@return string? problem
local function put(path, mode, content, durable)
  local file <close>, problem = open(path, mode)
  if not file then
    return nil, problem
  end
  local _, cause = file:write(content)
  if not cause then
    _, cause = (durable and host.sync or file.flush)(file)
  end
  return not cause or nil, cause and path .. ": " .. cause
end

---Replaces a file as a whole or not at all, and makes its folder if need be.
---@param path string
---@param content string
---@param durable? boolean also outlast a power cut
---@return boolean? ok
---@return string? problem
function fs.write(path, content, durable)
  local status = host.lstat(path)
  if status and status.type ~= "file" then -- such as /dev/stdout, which must not be replaced
    return put(path, "wb", content, false)
  end
  local partial = ("%s.%d.partial"):format(path, system.pid)
  local ok, problem = fs.mkdir(fs.parent(path))
  if ok then
    ok, problem = put(partial, "wb", content, durable or false)
  end
  if ok then
    host.chmod(partial, status and status.mode or host.stat(partial).mode)
    ok, problem = os.rename(partial, path)
  end
  if not ok then
    os.remove(partial)
  end
  return ok or nil, problem and problem:gsub("%.%d+%.partial:", ":")
end

---@param path string
---@param content string
---@return boolean? ok
---@return string? problem
function fs.append(path, content)
  return put(path, "ab", content, false)
end

---@param source file*
---@param to string
---@return boolean? ok
---@return string? problem
local function copy_bytes(source, to)
  local target <close>, unwritable = open(to, "wb")
  if not target then
    return nil, unwritable
  end
  for piece in source:lines(1 << 18) do
    local _, cause = target:write(piece)
    if cause then
      return nil, to .. ": " .. cause
    end
  end
  local _, cause = target:flush()
  return not cause or nil, cause and to .. ": " .. cause
end

---@param from string
---@param to string
---@return boolean? ok
---@return string? problem
local function copy_tree(from, to)
  local status, problem = host.lstat(from)
  if not status or status.type == "other" then
    return status and true, problem
  end
  -- What is at `to` goes only once the original is known to be readable.
  local content, unreadable = ({ file = io.open, folder = fs.list, link = host.readlink })[status.type](from)
  local _ <close> = status.type == "file" and content or nil --[[@as file*?]]
  if not content then
    return nil, unreadable
  end
  fs.remove(to)
  local ok
  ok, problem = fs.mkdir(status.type == "folder" and to or fs.parent(to))
  if ok and status.type == "link" then
    return host.symlink(content, to)
  elseif ok and status.type == "file" then
    ok, problem = copy_bytes(content, to)
  end
  for _, name in tables.each(status.type == "folder" and content) do
    if ok then
      ok, problem = copy_tree(from .. "/" .. name, to .. "/" .. name)
    end
  end
  return ok and host.chmod(to, status.mode), problem
end

---@param path string which need not exist
---@param follow? boolean also a link at its end
---@return string path with no link in it
local function resolved(path, follow)
  local status = host.lstat(path)
  local real = status and (follow or status.type ~= "link") and host.realpath(path)
  return real
    or fs.parent(path) == path and path
    or resolved(fs.parent(path), true):gsub("/$", "") .. "/" .. fs.name(path)
end

---Copies a file, link or folder, with its permissions, in place of whatever is at `to`. Neither may
---be the other or hold it, since that would destroy the original.
---@param from string
---@param to string
---@return boolean? ok
---@return string? problem
function fs.copy(from, to)
  ---@param outer string
  ---@param inner string
  ---@return boolean
  local function holds(outer, inner)
    return (inner .. "/"):sub(1, #outer + 1) == outer .. "/" or outer == "/"
  end
  local refusal = sandbox.refusal(from, "read") or sandbox.refusal(fs.parent(to), "write")
  if refusal then
    return nil, refusal
  end
  local source, target = resolved(from), resolved(to)
  if holds(source, target) or holds(target, source) or holds(target, resolved(from, true)) then
    return nil, ("cannot copy %s to %s: one is the other, or lies within it"):format(from, to)
  end
  return copy_tree(source, target)
end

return fs
