-- Time, bytes or calls by system call, with the file that each touches.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

local MOVES = {
  read = set_of "read pread64 readv preadv preadv2 sendfile copy_file_range splice",
  write = set_of "write pwrite64 writev pwritev pwritev2 sendfile copy_file_range splice",
}
-- A parent that waits for its child would show the child's time once more.
local WAITS_FOR_CHILD = set_of "wait4 waitid vfork"

---@param arguments string
---@param case bench.ProfiledCase
---@return string? path in which what differs from run to run is left out
local function file_of(arguments, case)
  local path = arguments:match '^AT_FDCWD%b<>, "([^"]+)'
    or arguments:match "^%d+<([^>]+)>"
    or arguments:match '^"([^"]+)'
  -- strace writes what is not ASCII in octal.
  path = path and path:gsub("\\([0-3]?[0-7]?[0-7])", function(digits)
    return string.char(tonumber(digits, 8))
  end)
  local own = text.escape_pattern(fs.parent(case.folder)) .. "/(%a+)"
  return path
    and path
      :gsub(own, "{%1}")
      :gsub(text.escape_pattern(case.build .. "/"), "")
      :gsub(":%[%d+%]$", "")
      :gsub("%d%d%d%d+", "*")
      :gsub(";", ",")
end

bench.profiler {
  name = "strace",
  order = 10,
  suits = function(case)
    return case.wants == "wait" or case.wants == "io"
  end,
  profile = function(command, case)
    local program = bench.process.which "strace"
    if not program then
      return nil, "strace is not installed (the package is strace)"
    end
    local ok, problem =
      case.run(tables.flatten(program, text.words "-ff -qq -ttt -T -y -s0 -o", case.folder .. "/calls", command))
    local moves = case.wants == "io" and MOVES[case.metric:find "read" and "read" or "write"]
    local unit, stacks = not moves and "s" or case.unit:find "^B" and "B" or "count", {}
    for _, name in tables.each(ok and fs.list(case.folder)) do
      for line in name:find "^calls%." and io.lines(case.folder .. "/" .. name) or function() end do
        local time, call, arguments, returned, seconds = line:match "^(%S+) ([%w_]+)%((.*)%) += (%S+).* <([%d.]+)>$"
        -- The call that waits for a start mark's answer begins before the region does.
        if
          time
          and case.is_marked(tonumber(time))
          and (moves and moves[call] or not moves and not WAITS_FOR_CHILD[call])
        then
          local path = file_of(arguments, case)
          local stack = path and call .. " " .. path or call
          local weight = unit == "s" and tonumber(seconds) or unit == "B" and math.max(tonumber(returned) or 0, 0) or 1
          stacks[stack] = (stacks[stack] or 0) + weight
        end
      end
    end
    return ok and stacks or nil, problem or { unit = unit }
  end,
}
