-- What commands may read and write while bench runs a stranger's code. run/isolation.lua decides that.
--
-- The kernel holds the commands to it. bench itself can do more, so it follows none of their links to the outside.
local errors = require "bench.util.errors"
local host_fs = require "bench.host.fs"
local tables = require "bench.util.tables"

local sandbox = {}

---@alias bench.Right "none"|"read"|"write"

---@class bench.Sandbox
---@field rights table<string, bench.Right> by real path. The longest that holds a file decides
---@field environment table<string, string> in place of bench's own
---@field dir string for its builds and datasets
---@field temporary string a folder
---@field rules? string[] for a spawner
---@field is_enforced boolean false where the kernel cannot

---The one that holds now.
---@type bench.Sandbox?
sandbox.active = nil

---@param path string
---@return bench.Right
local function right_at(path)
  local rights = sandbox.active.rights
  while not rights[path] and path ~= "" do
    path = path:match "^(.*)/" or ""
  end
  return rights[path] or "read"
end

---Landlock can only allow. So a folder that holds something hidden is allowed entry by entry.
---@param rights table<string, bench.Right>
---@return string[] rules
local function rules_of(rights)
  local is_split, rules = {}, {}
  for path, right in tables.sorted(rights) do
    for ending in right == "none" and path:gmatch "()/" or function() end do
      is_split[path:sub(1, ending - 1)] = true
    end
    tables.append(rules, right == "write" and "w" .. path)
  end
  ---@param path string
  local function allow(path)
    if not is_split[path] then
      table.insert(rules, "r" .. (path == "" and "/" or path))
    end
    for _, name in tables.each(is_split[path] and host_fs.list(path .. "/")) do
      local entry = path .. "/" .. name
      if not rights[entry] and (host_fs.lstat(entry) or { type = "link" }).type ~= "link" then
        allow(entry)
      end
    end
  end
  for path, right in tables.sorted(tables.merge({ [""] = "read" }, rights)) do
    if right == "read" then
      allow(path)
    end
  end
  return rules
end

---@return string[]? rules the same table for as long as they are the same; nil if commands are free
function sandbox.rules()
  local active = sandbox.active
  if active and active.is_enforced then
    active.rules = active.rules or rules_of(active.rights)
    return active.rules
  end
end

---Lets the commands that start from now on write to a folder.
---@param folder string
function sandbox.allow(folder)
  local active, real = sandbox.active, sandbox.active and host_fs.realpath(folder)
  if active and real and right_at(real) ~= "write" then
    for path, right in pairs(active.rights) do
      active.rights[path] = (right ~= "write" or host_fs.lstat(path)) and right or nil
    end
    active.rights[real], active.rules = "write", nil
  end
end

---@param path string which need not exist
---@return string? real nil for a link that leads nowhere
local function resolved(path)
  local parent, name = path:match "^(.*)/([^/]*)$"
  if host_fs.lstat(path) or not parent or parent == "" then
    return (host_fs.realpath(path))
  end
  local real = resolved(parent)
  return real and real .. "/" .. name
end

---@param path string
---@param right "read"|"write"
---@return string? problem if commands could have put a link on the way, and that leads where they have no such right
function sandbox.refusal(path, right)
  if not sandbox.active or right_at(path) ~= "write" then
    return nil
  end
  local real = resolved(path)
  local held = real and not real:find "^/proc/" and right_at(real)
  if held ~= "write" and held ~= right then
    return path .. " is a link that leads out of the sandbox"
  end
end

---@param store_dir string
---@return string folder that has the builds and datasets. No trusted run uses those of a sandbox
function sandbox.work_dir(store_dir)
  return sandbox.active and sandbox.active.dir or store_dir
end

---For bench's own business, such as its publishers. The work must not yield.
---@param work function
---@param ... any
---@return any ...
function sandbox.outside(work, ...)
  local active = sandbox.active
  local _ <close> = errors.finally(function()
    sandbox.active = active
  end)
  sandbox.active = nil
  return work(...)
end

return sandbox
