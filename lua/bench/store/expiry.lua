-- Removes old logs and artifacts from a store.
local fs = require "bench.fs"

local expiry = {}

local LOG_DAYS, ARTIFACT_DAYS = 7, 30

---@param folder string
---@param days integer
---@return integer removed
local function expire(folder, days)
  local removed, oldest = 0, os.time() + 1 - days * 86400
  for _, name in ipairs(fs.list(folder) or {}) do
    local path = folder .. "/" .. name
    local status = fs.lstat(path)
    if status and status.type == "folder" then
      removed = removed + expire(path, days)
      os.remove(path) -- only if it is empty now
    elseif status and status.modified < oldest and os.remove(path) then
      removed = removed + 1
    end
  end
  return removed
end

---@param store_dir string
---@param keep { keep_logs?: integer, keep_artifacts?: integer } days
---@return integer logs
---@return integer artifacts
function expiry.expire(store_dir, keep)
  return expire(store_dir .. "/logs", keep.keep_logs or LOG_DAYS),
    expire(store_dir .. "/artifacts", keep.keep_artifacts or ARTIFACT_DAYS)
end

return expiry
