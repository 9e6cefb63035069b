-- The counts of iai-callgrind, of its successor Gungraun, and of Iai. After "|" stands the run before.
local bench = require "bench"

local text = bench.text

local COUNT = "^  (%u[%w +-]*):%s+([%d.]+)%f[^%d.]%s*[|(]?"
local WATCHED = { instructions = true, total_bytes = true, at_t_gmax_bytes = true }

bench.format {
  name = "iai-callgrind",
  log = true,
  detect = function(input)
    local content = not input.json and input.text or ""
    return content:find "\n  %u[%w +-]*: +[%d.]+|[%dN]" or content:find "\n  Instructions: +%d+[^\n]*\n  L1 Accesses:"
  end,
  read = function(input, out)
    local title, is_new, case, tool = nil, false, nil, ""
    for _, line in input:lines() do
      local label, count = line:match(COUNT)
      if line:find "^[%a_][%w_]*::" or line:find "^[%a_][%w_]*$" and not (is_new and title and title:find "::") then
        -- After the id come the arguments, which are cut short, and change with the source's layout.
        title, is_new, tool =
          line:match "^(%S+ [%w_]+):" or line:match "^%S+::%S+ [%w_]+$" or line:match "^%S+", true, ""
      elseif line:find "^  ======= %u+" then
        tool = line:match "%u+"
      elseif label and title and (line:find "|" or not title:find "::") then
        case, is_new = is_new and out:unique(title) or case, false
        local name = table.concat(text.words((label:lower():gsub("%W", " "))), "_")
        local metrics = out:case(case).metrics
        local unit = name:find "bytes$" and "B" or name:find "rate$" and "%" or "count"
        out:add(case, metrics[name] and tool:lower() .. "_" .. name or name, tonumber(count) or count, {
          unit = unit,
          exact = true,
          explains = not WATCHED[name],
          better = not name:find "hit_rate" and "lower" or "higher",
        })
      end
    end
  end,
}
