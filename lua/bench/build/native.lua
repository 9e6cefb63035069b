-- Finds the native programs and shared libraries of a build.
local fs = require "bench.fs"
local tables = require "bench.util.tables"

local native = {}

---@param path string
---@return boolean
function native.is_program(path)
  local status = fs.stat(path)
  local may_be = status and status.type == "file" and (status.mode & 0x49 ~= 0 or path:find "%.so%f[.%z]")
  -- The ELF types 2 and 3 are programs and shared libraries.
  return may_be and (fs.read(path, 18) or ""):find "^\127ELF............[\2\3]" ~= nil or false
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

---@param base string a build's folder
---@param head string
---@return "differs"|"same"|nil code whether the head's native code is the base's, byte for byte; nil if it has none
function native.compare(base, head)
  local programs = native.programs(head)
  for _, path in ipairs(programs) do
    if fs.sha256(path) ~= fs.sha256(base .. path:sub(#head + 1)) then
      return "differs"
    end
  end
  return programs[1] and "same" or nil
end

return native
