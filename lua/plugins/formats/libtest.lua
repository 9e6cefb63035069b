-- Rust's libtest (`cargo bench`), and Criterion's --output-format bencher.
local bench = require "bench"

local units = bench.units

bench.format {
  name = "libtest",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "%f[%w]bench: +[%d,.]+ %S+/iter"
  end,
  read = function(input, out)
    local cargo, waiting = bench.cargo_log.new(), nil
    for number, line in input:lines() do
      local name, rest = line:match "%f[%w]test (.-) +%.%.%. ?(.*)$"
      waiting = name or waiting -- what a benchmark prints comes between its name and its figure
      local value, unit = (rest or line):match "%f[%w]bench: +(%S+) (%S+)/iter"
      cargo:follow(line)
      if value and waiting then
        local amount, base = units.parse(value:gsub(",", "") .. " " .. unit)
        if not amount then
          input:fail(number, '"%s" is not a number', value)
        end
        local megabytes_per_second = tonumber(line:match "= (%d+) MB/s" or "")
        -- libtest states the width of its samples' range, and Criterion their standard deviation.
        local stated = units.parse((line:match "%(%+/%- +([%d,.]+)%)" or "0"):gsub(",", "") .. " " .. unit)
        local error = stated and stated > 0 and stated / 2 or nil
        cargo:finish {
          name = waiting,
          value = amount,
          unit = base,
          error = error,
          resolution = out.resolution(value .. unit),
          megabytes_per_second = megabytes_per_second,
        }
      elseif waiting and (rest or line):find "^FAILED" then
        cargo:finish { name = waiting, failure = "it failed" }
      elseif rest and rest:find("panicked at", 1, true) then
        cargo:finish { name = name, failure = rest }
      elseif line:find "%f[%w]bench: .*/iter" then
        out:leave_out(number, line)
      end
    end
    cargo:add_to(out)
  end,
}
