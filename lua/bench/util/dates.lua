-- Dates, always in UTC.
local system = require "bench.host.system"

---@class bench.dates
local dates = {}

---@param seconds? integer since 1970; now by default
---@return string date such as 2026-01-04T03:00:00Z
function dates.format(seconds)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", seconds) --[[@as string]]
end

---@param year integer
---@param month integer
---@param day integer
---@return integer? seconds at that day's start; nil if there is no such day
function dates.day(year, month, day)
  if year < 1 or year > 9999 or month < 1 or month > 12 or day < 1 or day > 31 then
    return nil
  end
  local seconds = system.utc_day(year, month, day)
  return os.date("!*t", seconds).day == day and seconds or nil
end

---Reads what follows a day: nothing, or a time of day with an optional zone.
---@param clock string
---@return integer? seconds to add to the day's start
function dates.time_of_day(clock)
  if clock:find "^%s*$" then
    return 0
  end
  ---@type any, any, string
  local hour, minute, rest = clock:match "^[Tt,]?%s*(%d%d?):(%d%d)(.*)$"
  if not hour then
    return nil
  end
  ---@type any
  local second = rest:match "^:(%d%d)" or "0"
  rest = rest:gsub("^:%d%d[.,]?%d*", ""):gsub("%s", ""):upper()
  local half, zone = rest:match "^([AP])M(.*)$"
  hour, minute, second = tonumber(hour), tonumber(minute), tonumber(second)
  if hour > (half and 12 or 23) or minute > 59 or second > 60 then
    return nil
  elseif half then
    hour = hour % 12 + (half == "P" and 12 or 0)
  end
  zone = (zone or rest):gsub("^UTC", ""):gsub("^GMT", ""):gsub("^Z$", "")
  local sign, zone_hours, zone_minutes = zone:match "^([+-])(%d%d):?(%d?%d?)$"
  if zone ~= "" and not sign then
    return nil
  end
  local offset = sign and tonumber(zone_hours) * 3600 + (tonumber(zone_minutes) or 0) * 60 or 0
  return hour * 3600 + minute * 60 + second - (sign == "-" and -offset or offset)
end

---Reads a date that starts with its year. Without a zone it is UTC.
---@param date string
---@return integer? seconds
function dates.parse(date)
  local year, month, day, clock = date:match "^%s*(%d%d%d%d)[-/.](%d%d?)[-/.](%d%d?)(.*)$"
  local start = year and dates.day(tonumber(year, 10), tonumber(month, 10), tonumber(day, 10))
  local time = start and dates.time_of_day(clock)
  return time and start + time
end

---@param name string YYYY-MM-DD, "today" or "yesterday"
---@return integer? seconds at the start of that day in UTC
function dates.named_day(name)
  local days_ago = ({ today = 0, yesterday = 1 })[name]
  return days_ago and (os.time() // 86400 - days_ago) * 86400
    or name:find "^%d+%-%d%d%-%d%d$" and dates.parse(name)
    or nil
end

return dates
