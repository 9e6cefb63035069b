-- Tells whether the diff between two builds' sources touches a function. A definition is taken to reach
-- as far as the lines below it are indented, which holds for formatted code in most languages.
local fs = require "bench.fs"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local LARGEST_SOURCE = 16 << 20

---@param line string
---@return integer? depth nil for a line that says nothing of where a block ends
local function depth_of(line)
  local space, rest = line:match "^([ \t]*)(.*)$"
  local is_neutral = rest == ""
    or rest:find "^[#{)]"
    or rest:find "^/[/*]"
    or rest:find "^%*"
    or rest:find "^%-%-"
    or rest:find "^[%w_]+:%s*$"
  return not is_neutral and #space:gsub("\t", "        ") or nil
end

---@param line string
---@param word string a pattern
---@return boolean
local function defines(line, word)
  local before, after = line:gsub("__attribute__ ?%b() *", ""):match("^(.-)" .. word .. "(.*)$")
  if not before or before:find "[=(,\"']" and not before:find "^func %(" or before:find "^%s*[#/*]" then
    return false
  elseif
    before:find "%f[%w]def $"
    or before:find "%f[%w]fn $"
    or before:find "%f[%w]function [%w_.:]*$"
    or before:find "^func "
  then
    return true
  elseif after:find "^%s*[[=]" then
    return before:find "^%a" ~= nil -- data at the top level
  end
  local is_statement = before:find "^%s*return%f[%W]" or before:find "^%s*else%f[%W]" or after:find ";%s*$"
  return after:find "^%s*[(<]" ~= nil and not is_statement and (not line:find "^%s" or line:find "{" ~= nil)
end

---@param lines string[]
---@param first integer
---@return integer last
local function end_of(lines, first)
  local depth, last = depth_of(lines[first]) or 0, first
  for number = first + 1, #lines do
    local own = depth_of(lines[number])
    if own and own <= depth then
      return (lines[number]:find "^%s*}" or lines[number]:find "^%s*end%f[%W]") and number or last
    end
    last = own and number or last
  end
  return last
end

---@param lines string[]
---@param name? string
---@param known? integer a line of the function, or of code that was inlined into it
---@return integer[] starts of the definitions that may be the function's
local function definitions(lines, name, known)
  local starts = {}
  for number, line in ipairs(name and lines or {}) do
    tables.append(
      starts,
      #line < 1000 and line:find(name or "", 1, true) and defines(line, "%f[%w_]" .. name .. "%f[^%w_]") and number
    )
  end
  local around
  for _, start in tables.each(known and starts) do
    local is_below_decorator = not around and start > known and start <= known + 3
    if is_below_decorator or start <= known and known <= end_of(lines, start) then
      around = start
    end
  end
  if around then
    return { around }
  end
  return starts[1] and starts or { known and lines[known] and known or nil }
end

---@param base string a file
---@param head string
---@return number[][] hunks the first and last line of each in the head; a deletion lies between two
local function hunks_of(base, head)
  local command = {
    "git",
    "diff",
    "--no-index",
    "--no-ext-diff",
    "--no-color",
    "--unified=0",
    "--",
    fs.exists(base) and base or "/dev/null",
    head,
  }
  local hunks = {}
  for from, length in (process.run(command, { cwd = "/" }).stdout or ""):gmatch "\n@@ %-%S+ %+(%d+),?(%d*)" do
    local first, count = tonumber(from), tonumber(length) or 1
    hunks[#hunks + 1] = count == 0 and { first + 0.5, first + 0.5 } or { first, first + count - 1 }
  end
  return hunks
end

---@param base_dir string
---@param head_dir string
---@param paths string[] of the files that differ
---@return fun(one: bench.Function): boolean is_touched which also gives a function the place of its definition
local function touched_by(base_dir, head_dir, paths)
  local sources, known = {}, {}
  ---@param path string
  ---@param one bench.Function
  ---@return boolean
  local function is_touched_in(path, one)
    sources[path] = sources[path] or { text = fs.read(head_dir .. "/" .. path, LARGEST_SOURCE) or "" }
    local source, name = sources[path], one.name:gsub("%b<>", ""):gsub("%b()$", ""):match "([%w_]+)$"
    if source.text:find("\0", 1, true) or not one.line and not (name and source.text:find(name, 1, true)) then
      return false
    end
    source.lines = source.lines or text.split(text.decode(source.text), "\n")
    source.hunks = source.hunks or hunks_of(base_dir .. "/" .. path, head_dir .. "/" .. path)
    local lines = source.lines
    for _, first in ipairs(definitions(lines, name, one.line)) do
      local last = end_of(lines, first)
      for _, hunk in ipairs(source.hunks) do
        if hunk[1] <= last + 0.5 and hunk[2] >= first then
          one.file, one.line = path, one.line and one.line <= last and one.line >= first and one.line or first
          return true
        end
      end
    end
    return false
  end
  return function(one)
    -- A Python project runs from the copy that its build installed.
    local file = one.file and one.file:gsub("^[^/].*/site%-packages/", "")
    for _, path in tables.each(known[one] == nil and paths) do
      local is_its_file = not file or path == file or path:sub(-#file - 1) == "/" .. file
      known[one] = known[one] or is_its_file and is_touched_in(path, one)
    end
    known[one] = known[one] or false
    return known[one]
  end
end

return touched_by
