-- Rust's libtest (`cargo bench`), and Criterion's --output-format bencher.
local bench = require "bench"

bench.format {
  name = "libtest",
  detect = function(input)
    return not input.json and input.text:find "%f[%w]bench: +[%d,.]+ %S+/iter"
  end,
  read = function(input, out)
    local waiting
    for number, line in input:lines() do
      local name, rest = line:match "%f[%w]test (.-) +%.%.%. ?(.*)$"
      waiting = name or waiting -- what a benchmark prints comes between its name and its figure
      local value, unit = (rest or line):match "%f[%w]bench: +(%S+) (%S+)/iter"
      if value and waiting then
        local case = out:unique(waiting)
        out:add(
          case,
          "wall_time",
          tonumber((value:gsub(",", ""))) or input:fail(number, '"%s" is not a number', value),
          { unit = unit }
        )
        out:add(
          case,
          "bandwidth",
          tonumber(line:match "= (%d+) MB/s" or "") or {},
          { unit = "MB/s", better = "higher", explains = true }
        )
      elseif waiting and (rest or line):find "^FAILED" then
        out:fail(out:unique(waiting))
      end
    end
  end,
}
