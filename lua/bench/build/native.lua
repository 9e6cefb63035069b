-- Finds the native programs and shared libraries of a build.
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local native = {}

---@param path string
---@return boolean
function native.is_program(path)
  local status = fs.stat(path)
  local may_be = status and status.type == "file" and (status.mode & 0x49 ~= 0 or path:find "%.so%f[.%z]")
  -- The ELF types 2 and 3 are programs and shared libraries.
  return may_be and (fs.read(path, 18) or ""):find "^\127ELF............[\2\3]" ~= nil or false
end

---Linkers put the names of the sections, and the table of them, at a file's end.
---@param path string of a program
---@return boolean
function native.has_debug_information(path)
  local ending = fs.tail(path, 1 << 16)
  return ending:find "%.z?debug_info%z" ~= nil or ending:find "%.gnu_debuglink%z" ~= nil
end

---@param folder string
---@return string[] paths
function native.programs(folder)
  local found = {}
  fs.walk(folder, function(path, status)
    tables.append(found, status.type == "file" and native.is_program(path) and path)
    return fs.name(path) ~= ".git"
  end)
  return found
end

local listed = setmetatable({}, { __mode = "k" })

---@param build bench.Build
---@return string[] paths
function native.of_build(build)
  listed[build] = listed[build] or native.programs(build.dir)
  return listed[build]
end

local LOAD, NOTE = 1, 4 -- types of segments

---Debugging information and symbols are never loaded. The build id is, but nothing runs it.
---@param content string of an ELF file
---@return string code the whole file, unless it has 64 bits in little-endian order
local function loaded_part(content)
  if #content < 64 or not content:find "^\127ELF\2\1" then
    return content
  end
  local table_at, entry_size, count = ("<I8 xxxxxxxx xxxx xx I2 I2"):unpack(content, 33)
  local loads, notes, start = {}, {}, table_at + entry_size * count
  for at = table_at + 1, math.min(start, #content - 55), math.max(entry_size, 56) do
    local kind, offset, address, size, memory = ("<I4 xxxx I8 I8 xxxxxxxx I8 I8"):unpack(content, at)
    if kind == LOAD then
      -- The first has the file's header, which says where its symbols lie.
      table.insert(loads, ("%d %d "):format(address, memory) .. content:sub(math.max(offset, 64) + 1, offset + size))
    elseif kind == NOTE and size > 0 then
      table.insert(notes, content:sub(offset + 1, offset + size))
    end
  end
  local code = table.concat(loads)
  for _, note in ipairs(notes) do
    local first, last = code:find(note, 1, true)
    code = first and code:sub(1, first - 1) .. code:sub(last + 1) or code
  end
  return code
end

local MONTHS = text.words "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
local LONGEST_BUILD = 3600 -- seconds

---Takes out C's __DATE__ and __TIME__. Any other date or time stays, since it may be data.
---@param code string
---@param linked integer the file's time
---@return string
local function without_dates(code, linked)
  local now, is_dated = os.date("*t", linked), false
  for _, moment in ipairs { linked, linked - LONGEST_BUILD } do
    local day = os.date("*t", moment)
    local date = ("%s %2d %d"):format(MONTHS[day.month], day.day, day.year)
    if code:find(date, 1, true) then
      code, is_dated = code:gsub(date, "{date}"), true
    end
  end
  if not is_dated and not code:find(("%02d:"):format(now.hour), 1, true) then
    return code
  end
  return (
    code:gsub("([012]%d):([0-5]%d):([0-5]%d)", function(hour, minute, second)
      local earlier = ((now.hour - hour) * 3600 + (now.min - minute) * 60 + now.sec - second) % 86400
      return earlier <= LONGEST_BUILD and "{time}" or nil
    end)
  )
end

local digests = {}

---@param path string of a program
---@param folder string that it was built in, whose name may stand in it
---@return string digest the same for programs that load the same code and data
function native.digest(path, folder)
  local status = fs.stat(path) or {}
  local key = ("%s %s %s"):format(path, status.size, status.modified)
  if not digests[key] then
    local code = loaded_part(fs.read(path) or "")
    code = code:find(folder, 1, true) and code:gsub(text.escape_pattern(folder), "") or code
    digests[key] = text.sha256(without_dates(code, math.floor(status.modified or 0)))
  end
  return digests[key]
end

---@param base bench.Build
---@param head bench.Build
---@return "differs"|"same"|nil code whether the head's native code is the base's; nil if it has none
function native.compare(base, head)
  local programs = native.of_build(head)
  for _, path in ipairs(programs) do
    if native.digest(path, head.dir) ~= native.digest(base.dir .. path:sub(#head.dir + 1), base.dir) then
      return "differs"
    end
  end
  return programs[1] and "same" or nil
end

return native
