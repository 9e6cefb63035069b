-- hyperfine's --export-json. Its memory figures are left out: each includes the commands before it.
local bench = require "bench"

bench.format {
  name = "hyperfine",
  json = true,
  detect = function(input)
    return input:get("results", 1, "command") and input:get("results", 1, "mean")
  end,
  read = function(input, out)
    for _, entry in ipairs(input.json.results) do
      local name = out:unique(entry.command)
      out:add(name, "wall_time", entry.times or entry.median or entry.mean, { unit = "s" })
      out:add(name, "user_time", entry.user or {}, { unit = "s", explains = true })
      out:add(name, "system_time", entry.system or {}, { unit = "s", explains = true })
      out:case(name).params = entry.parameters
      for _, code in ipairs(entry.exit_codes or {}) do
        if code ~= 0 then
          out:fail(name, math.type(code) and ("exit status %s"):format(code) or "killed by a signal")
        end
      end
    end
  end,
}
