-- The totals of a callgrind or cachegrind profile. The case is the file.
local bench = require "bench"

local text = bench.text

bench.format {
  name = "callgrind",
  detect = function(input)
    local content = not input.json and "\n" .. input.text:sub(1, 100000) or ""
    return content:find "\nevents: %a" and (content:find "\ncmd: " or content:find "\n# callgrind format")
  end,
  read = function(input, out)
    local events, parts = {}, {}
    for _, line in input:lines() do
      local key, rest = line:match "^(%l+): (.*)$"
      if key == "events" then
        events, parts[#parts + 1] = text.words(rest), {}
      elseif (key == "summary" or key == "totals") and parts[1] then
        -- The summary can be 0, with the counts only in the totals.
        for index, count in ipairs(text.words(rest)) do
          local part, event = parts[#parts], events[index]
          part[event] = part[event] ~= 0 and part[event] or tonumber(count)
        end
      end
    end
    local totals = {}
    for _, part in ipairs(parts) do
      for event, count in pairs(part) do
        totals[event] = (totals[event] or 0) + count
      end
    end
    if not next(totals) then
      input:fail(nil, 'it has no "summary:" or "totals:" line. Was the program killed?')
    end
    for event, count in pairs(totals) do
      out:add(
        "",
        event == "Ir" and "instructions" or event,
        count,
        { unit = "count", exact = true, explains = event ~= "Ir" }
      )
    end
  end,
}
