-- What each environment's block devices were measured to be capable of.
local json = require "bench.json"

local devices = {}

---@param store bench.Store
---@param environment string
---@param device string
---@param limits table<string, number>
function devices.save(store, environment, device, limits)
  store:query("INSERT OR REPLACE INTO device_limits VALUES (?, ?, ?)", environment, device, json.encode(limits))
end

---Gives each case the limits of the device that it used.
---@param store bench.Store
---@param subject bench.Result
function devices.add_limits(store, subject)
  for _, case in ipairs(subject.cases) do
    local statement = "SELECT details FROM device_limits WHERE environment = ? AND device = ?"
    local limits = case.storage and store:value(statement, subject.environment, case.storage.device)
    if limits then
      case.storage.limits = json.decode(limits)
    end
  end
end

return devices
