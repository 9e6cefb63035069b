-- The variables that hold tokens. Builds and workloads do not inherit them, and no text shows them.
local secrets = {}

---@type table<string, boolean>
secrets.names = { GITHUB_TOKEN = true, GITLAB_TOKEN = true, MEMORY_TRACKER_TOKEN = true, BENCH_TOKEN = true }

local SHORTEST = 6 -- hiding "1" everywhere would garble every number

---@param name string
---@return string? value
function secrets.read(name)
  secrets.names[name] = true
  return (os.getenv(name) or ""):match "%S.*%S" -- a pasted token often ends with a line break
end

---@param value string
---@return string
function secrets.hide(value)
  for name in pairs(secrets.names) do
    local secret = secrets.read(name)
    if secret and #secret >= SHORTEST and value:find(secret, 1, true) then
      value = value:gsub(secret:gsub("%p", "%%%0"), "***")
    end
  end
  return value
end

return secrets
