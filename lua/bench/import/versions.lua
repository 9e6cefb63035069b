-- Puts paths in the order of their versions or dates: 2.9.0 before 2.10.0rc1 before 2.10.0.
local fs = require "bench.fs"
local tables = require "bench.util.tables"

local versions = {}

local EARLY = { dev = 1, a = 2, alpha = 2, b = 3, beta = 3, pre = 4, rc = 5 }

---@param path string
---@return string key that sorts as the path should
local function key_of(path)
  local plain = fs.absolute(path):lower():gsub("%.gz$", ""):gsub("%.%a+$", "")
  -- A mark such as "rc" sorts before the end of a name, and that before a further number.
  return (plain .. "/")
    :gsub("(%d)[-._]?(%a+)[-._]?%f[%d/]", function(digit, word)
      return EARLY[word] and digit .. "\1" .. EARLY[word] .. "\1" or nil
    end)
    :gsub("/v(%d)", "/%1")
    :gsub("/", "\2")
    :gsub("%d+", function(digits)
      digits = digits:gsub("^0+", "")
      return ("%03d%s"):format(#digits, digits)
    end) .. ""
end

---@param path string
---@return boolean
local function is_version_like(path)
  local name = fs.absolute(path):match "[^/]*/[^/]*$" or path
  local stem = fs.name(path):match "^%w*"
  local is_commit = #stem >= 7 and stem:find "^%x+$" and stem:find "%a"
  return not is_commit and (name:find "%d[._-]%d" or fs.name(path):find "%d+%f[%W]" or name:find "^v?%d+/") ~= nil
end

---@param paths string[]
---@return string[] paths sorted if most of their names look like versions, else as they were
---@return boolean sorted
function versions.order(paths)
  local sorted = tables.slice(paths, 1)
  if #tables.filter(paths, is_version_like) * 2 <= #paths then
    return sorted, false
  end
  local keys = {}
  for _, path in ipairs(paths) do
    keys[path] = key_of(path)
  end
  table.sort(sorted, function(a, b)
    return keys[a] < keys[b]
  end)
  return sorted, true
end

---What `--history logs/*` means: those that come before both sides, oldest first.
---@param paths string[]
---@param old string
---@param new string
---@return string[]
function versions.before(paths, old, new)
  local sides, all, seen = { [fs.absolute(old)] = true, [fs.absolute(new)] = true }, {}, {}
  for _, path in ipairs(paths) do
    local holds_a_side = fs.absolute(path) == fs.parent(fs.absolute(old))
    for _, name in ipairs(holds_a_side and fs.list(path) or { false }) do
      local member = name and path .. "/" .. name or path
      tables.append(all, not seen[fs.absolute(member)] and member)
      seen[fs.absolute(member)] = true
    end
  end
  -- A side that lies among them has a place in their order, even if it was not listed.
  for side in tables.sorted(sides) do
    tables.append(
      all,
      not seen[side] and all[1] and is_version_like(side) and fs.parent(side) == fs.parent(fs.absolute(all[1])) and side
    )
  end
  local before = {}
  for _, path in ipairs((versions.order(all))) do
    if sides[fs.absolute(path)] then
      break
    end
    before[#before + 1] = path
  end
  return before
end

return versions
