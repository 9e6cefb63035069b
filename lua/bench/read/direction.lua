-- Which way is better, for files that give only a unit and a name to go by.
local text = require "bench.util.text"
local units = require "bench.util.units"

local direction = {}

local RATES = text.words "[^s]/s$ %as/s$ per.sec %f[%a]i?ops$ %f[%a][fqrt]ps%f[%A] hz$ flops$"

-- A name's last such word says what it is: a "real time factor" is no time.
local BY_WORD = {}
for better, words in pairs {
  higher = "throughput bandwidth speedup score accuracy ops iops fps qps rps tps hz flops hitrate persec",
  lower = [[time times runtime latency latencies duration elapsed seconds ms ns overhead memory mem rss heap size bytes
    alloc allocs allocated allocations instructions cycles errors failures misses errorrate]],
  unknown = "factor ratio rate saved free available",
} do
  for _, word in ipairs(text.words(words)) do
    BY_WORD[word] = better
  end
end
local PHRASES = {
  ["hits? rat[eio]+"] = "hitrate",
  ["per sec%a*"] = "persec",
  ["errors? rate"] = "errorrate",
  ["failures? rate"] = "errorrate",
  ["miss rat[eio]+"] = "errorrate",
}

---@param unit string a base unit
---@return boolean
function direction.is_rate(unit)
  unit = unit:lower()
  for _, pattern in ipairs(RATES) do
    if unit:find(pattern) then
      return true
    end
  end
  return false
end

---@param name string
---@return string? better also "unknown"
local function by_words(name)
  local words = name:gsub("%b[]", " "):gsub("(%l)(%u)", "%1 %2"):lower():gsub("%A+", " ")
  for phrase, word in pairs(PHRASES) do
    words = words:gsub(phrase, word)
  end
  local better
  for word in words:gmatch "%S+" do
    better = BY_WORD[word] or better
  end
  return better
end

---@param unit string as the file spells it
---@param name string
---@return bench.Direction? better nil if neither makes that plain
---@return boolean? is_open the name is of something that can be better either way, such as a factor
function direction.of(unit, name)
  local base, words = units.base(text.clean_cell(unit)), (name .. " " .. unit):lower()
  if words:find "bigger is better" or words:find "higher is better" then
    return "higher"
  elseif words:find "smaller is better" or words:find "lower is better" then
    return "lower"
  elseif base == "s" or base:lower() == "b" or base:find "/op$" or base:find "^s/[^s]" then
    return "lower"
  elseif direction.is_rate(base) then
    return "higher"
  end
  local better = by_words(base == "ratio" and "" or base) or by_words(name)
  return better ~= "unknown" and better or nil, better == "unknown"
end

return direction
