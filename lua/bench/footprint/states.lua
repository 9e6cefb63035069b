-- What a build has for each entry of a footprint. Two builds with the same states are the same to the case.
--
-- An entry is a kind and a path, which starts with "./" inside the build:
--   file PATH         its content, or that it is a folder or missing
--   folder PATH       the names in it
--   modules PATH      those of them that Python could import, and its packages' metadata
--   module PATH       a Python file, without the bodies of its functions
--   def NAME PATH     one such body
--   docstrings PATH   all of a Python file's
--   glob PATTERN      the files that match
local Outlines = require "bench.footprint.outlines"
local fs = require "bench.fs"
local native = require "bench.build.native"
local packaging = require "bench.footprint.packaging"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.States
---@field private build bench.Build
---@field private outlines bench.Outlines
---@field private contents table<string, string> by path
---@field private known table<string, string> by entry
---@field private commit_readers table<string, boolean> by path
local States = {}
States.__index = States

local LARGE = 256 << 20 -- bytes, beyond which a file is not read into memory
local LARGE_OUTSIDE, ENDS = 1 << 20, 64 << 10 -- bytes, beyond which only so many at each end are
local SIZE_STEP = 0.002 -- of a program's file, whose symbols are no part of its digest
-- Runs leave these behind, and do the same without them.
States.LEFTOVERS = { __pycache__ = true, [".pytest_cache"] = true, [".hypothesis"] = true, [".benchmarks"] = true }

---@param build bench.Build
---@param outlines bench.Outlines
---@return bench.States
function States.new(build, outlines)
  return setmetatable({ build = build, outlines = outlines, contents = {}, known = {}, commit_readers = {} }, States)
end

---@param name string as an entry has it
---@return string path
function States:path_of(name)
  if name == "." or name:find "^%./" then
    return packaging.path_named(self.build.dir .. name:sub(2))
  end
  return name:find "^{recipe_dir}" and self.build.recipe_dir .. name:sub(#"{recipe_dir}" + 1) or name
end

---@param path string
---@return string name for an entry, which holds in any build
function States:name_of(path)
  if text.starts_with(path .. "/", self.build.dir .. "/") then
    return "." .. packaging.lasting_name(path:sub(#self.build.dir + 1))
  elseif text.starts_with(path .. "/", self.build.recipe_dir .. "/") then
    return "{recipe_dir}" .. path:sub(#self.build.recipe_dir + 1)
  end
  return path
end

---@param words string
---@return string
local function digest(words)
  return text.sha256(words):sub(1, 12)
end

---@param words string a script or a command
---@return boolean
function States.mentions_commit(words)
  return words:find("BENCH_COMMIT", 1, true) ~= nil or words:find("ASV_COMMIT", 1, true) ~= nil
end

---@private
---@param path string of a file
---@param size integer
---@return string
function States:digest_file(path, size)
  local is_inside = text.starts_with(path, self.build.dir .. "/")
  if not is_inside and size > LARGE_OUTSIDE then -- both sides have it, and a new release of a library differs in these
    return digest(size .. (fs.read(path, ENDS) or "") .. fs.tail(path, ENDS))
  elseif size > LARGE then
    return fs.sha256(path) or "unreadable"
  end
  local content = fs.read(path) or ""
  local is_recipe = fs.extension(path) == "lua"
  self.commit_readers[path] = States.mentions_commit(content) or is_recipe and content:find "%.commit%f[^%w_]" ~= nil
  if is_inside and native.is_program(path) then
    return digest(native.digest(path, self.build.dir) .. math.log(size) // SIZE_STEP)
  elseif is_inside then
    content = packaging.lasting_content(path, content)
  end
  local has_folder = content:find(self.build.dir, 1, true)
  return digest(has_folder and content:gsub(text.escape_pattern(self.build.dir), "{build}") or content)
end

---@private
---@param path string
---@return string
function States:content(path)
  if not self.contents[path] then
    local status = fs.stat(path)
    local state = status and status.type or "missing"
    if status and state == "file" then
      state = self:digest_file(path, status.size) .. (status.mode & 0x40 ~= 0 and "x" or "")
    end
    local target = fs.readlink(path)
    self.contents[path] = target and state .. " " .. self:name_of(target) or state
  end
  return self.contents[path]
end

---@param path string
---@return boolean
function States:may_read_commit(path)
  self:content(path)
  return self.commit_readers[path] and true or false
end

---@param path string
---@param only_modules boolean
---@return string
local function listing(path, only_modules)
  local names = tables.filter(fs.list(path) or {}, function(name)
    local may_be_module = name:find "%.pyc?$"
      or name:find "%.so$"
      or name:find "%.dist%-info$"
      or name:find "%.egg%-info$"
      or not name:find "%." and fs.is_folder(path .. "/" .. name)
    return not States.LEFTOVERS[name] and (may_be_module or not only_modules)
  end)
  return digest(packaging.lasting_name(table.concat(names, "/")))
end

---@private
---@param pattern string
---@return string
function States:matching(pattern)
  local found, top = {}, self.build.dir
  fs.walk(top, function(path, status)
    local name = path:sub(#top + 2)
    local is_wanted = text.matches(pattern, name) or text.matches(pattern:gsub("/$", "") .. "/*", name)
    tables.append(found, is_wanted and status.type ~= "folder" and name .. "\0" .. self:content(path))
    return name ~= ".git" and not States.LEFTOVERS[fs.name(path)]
  end)
  return digest(table.concat(found, "\0"))
end

---Parses those that are not known yet, all in one go.
---@param names string[] of Python files
---@param python string
function States:outline_all(names, python)
  local paths = {}
  for _, name in ipairs(names) do
    paths[self:content(self:path_of(name))] = self:path_of(name)
  end
  self.outlines:add(paths, self:path_of(python))
end

---@param name string of a Python file that outline_all was given
---@return bench.Outline? outline nil if it cannot be parsed
function States:outline(name)
  return self.outlines:of(self:content(self:path_of(name)))
end

---@private
---@param kind string
---@param name string
---@return string
function States:work_out(kind, name)
  if kind == "folder" or kind == "modules" then
    return listing(self:path_of(name), kind == "modules")
  elseif kind == "glob" then
    return self:matching(name)
  end
  local wanted, file = name:match(kind == "def" and "^(%S+) (.*)$" or "^()(.*)$")
  local outline = kind ~= "file" and self:outline(file)
  if not outline then
    return self:content(self:path_of(file))
  elseif kind == "def" then
    return Outlines.digest_of(outline, wanted)
  end
  return kind == "docstrings" and outline.docstrings or outline.rest
end

---@param entry string
---@return string state
function States:of(entry)
  self.known[entry] = self.known[entry] or self:work_out(entry:match "^(%S+) (.*)$")
  return self.known[entry]
end

---For files that a run has written.
---@param paths table<string, any>
function States:forget(paths)
  for path in pairs(paths) do
    if self.contents[path] then
      self.contents[path], self.known["file " .. self:name_of(path)] = nil, nil
    end
  end
end

return States
