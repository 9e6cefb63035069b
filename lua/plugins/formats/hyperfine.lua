-- hyperfine's --export-json, of versions 1 and 2.
local bench = require "bench"

local tables = bench.tables

local RENAMED = { time_wall_clock = "wall_time", time_user = "user_time", time_system = "system_time" }
local FIRST_OF_THE_SHELL = 126 -- from here on, a status says that the command was not run, or was killed

---Version 1's memory figures are left out: each includes the commands before it.
---@param out bench.Collection
---@param name string
---@param entry table
---@return any[] exit_codes
local function add_first_version(out, name, entry)
  out:add(name, "wall_time", entry.times or entry.median or entry.mean, { unit = "s" })
  out:add(name, "user_time", entry.user or {}, { unit = "s", explains = true })
  out:add(name, "system_time", entry.system or {}, { unit = "s", explains = true })
  return entry.exit_codes or {}
end

---@param out bench.Collection
---@param name string
---@param entry table
---@param primary any the metric that hyperfine was asked to compare
---@return any[] exit_codes
local function add_second_version(out, name, entry, primary)
  return tables.map(entry.measurements, function(run)
    for key, figure in tables.sorted(run) do
      local metric = RENAMED[key] or key == "memory_peak_resident" and "peak_rss" or key
      local is_watched = key == primary or metric == "wall_time" or metric == "peak_rss"
      if type(figure) == "table" then
        out:add(name, metric, figure.value, { unit = figure.unit, explains = not is_watched })
      end
    end
    return run.exit_code or bench.json.null
  end)
end

bench.format {
  name = "hyperfine",
  json = true,
  console = { "Time %(mean ± σ%)", "give it --export-json" },
  detect = function(input)
    return input:get("results", 1, "command")
      and (input:get("results", 1, "mean") or input:get("results", 1, "times") or input:get "schema_version")
  end,
  read = function(input, out)
    for _, entry in ipairs(input.json.results) do
      local name = out:unique(entry.name or entry.command)
      local codes = entry.measurements and add_second_version(out, name, entry, input:get "primary_metric")
        or add_first_version(out, name, entry)
      out:case(name).params = entry.parameters
      -- With --ignore-failure, a status that every run has is the command's way, as with grep.
      for _, given in ipairs(codes) do
        local code = math.type(given) and math.tointeger(given)
        if not code then
          out:fail(name, "killed by a signal")
        elseif code ~= codes[1] or code < 0 or code >= FIRST_OF_THE_SHELL then
          out:fail(name, ("exit status %s"):format(code ~= 0 and code or codes[1]))
        elseif code ~= 0 then
          out:case(name).exit_code = code
        end
      end
    end
  end,
}
