-- What `perf script` prints, with or without call stacks.
local bench = require "bench"

local HEADER = "%d%.%d+: +(%d*) *([^%s]+):"

---@param words string such as "4005d6 main+0x16 (/bin/x)"
---@return string? frame
local function frame_of(words)
  local name, object = words:match "^%s*%x+ (.*) %((.*)%)%s*$"
  return name
    and (name == "[unknown]" and "[" .. object:gsub("^%[(.*)%]$", "%1") .. "]" or name:gsub("%+0x%x+$", "")):gsub(
      ";",
      ","
    )
end

bench.profiler {
  name = "perf_script",
  order = 40,
  detect = function(input)
    return input.text:sub(1, 100000):find(HEADER)
  end,
  read = function(input)
    local stacks, event, frames, weight, has_periods = {}, nil, {}, 0, false
    local function end_sample()
      local stack = frames[1] and table.concat(frames, ";") or "[unknown]"
      stacks[stack], frames, weight = (stacks[stack] or 0) + weight, {}, 0
    end
    for _, line in input:lines() do
      local _, last, period, own_event = line:find(HEADER)
      if last and not line:find "^#" then
        end_sample()
        event = event or own_event -- of several, the first
        has_periods, weight = has_periods or period ~= "", own_event == event and (tonumber(period) or 1) or 0
        frames[1] = frame_of(line:sub(last + 1))
      elseif frame_of(line) then
        table.insert(frames, 1, (frame_of(line)))
      end
    end
    end_sample()
    event = (event or ""):match "^[^:]*"
    local is_time = has_periods and event:find "clock"
    for stack, total in pairs(stacks) do
      stacks[stack] = is_time and total / 1e9 or total
    end
    return stacks, { unit = is_time and "s" or nil, metric = has_periods and event or "samples" }
  end,
}
