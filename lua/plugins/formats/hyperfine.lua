-- hyperfine's --export-json, of versions 1 and 2, and its --export-csv.
local bench = require "bench"

local spreadsheet, tables, text = bench.spreadsheet, bench.tables, bench.text

local RENAMED = { time_wall_clock = "wall_time", time_user = "user_time", time_system = "system_time" }
local FIRST_OF_THE_SHELL = 126 -- from here on, a status says that the command was not run, or was killed

local CSV_COLUMNS = { "command", "mean", "stddev", "median", "user", "system", "min", "max" }
local FEWEST_RUNS = 10 -- by default; its CSV does not say how many there were

---One --command-name can stand for all the values of a parameter. A command that comes twice is a repeat.
---@param out bench.Collection
---@param command any
---@param params? table<string, any>
---@return string
local function name_of(out, command, params)
  local name, unnamed = out:checked(command), {}
  for key, value in pairs(params or {}) do
    local spelt = text.escape_pattern(text.spell(type(value) == "table" and value.value or value))
    local is_named = (" " .. name .. " "):find("%D" .. spelt .. "%D") and (#spelt > 1 or not spelt:find "%a")
    unnamed[key] = not is_named and (type(value) == "table" and value.value or value) or nil
  end
  return next(unnamed) and out:identify(out.with_params(name, unnamed)) or name
end

---@param input bench.Input
---@param out bench.Collection
---@param header bench.Header
local function read_csv(input, out, header)
  spreadsheet.each_row(input, header, function(cells)
    local params = {}
    for key, cell in pairs(cells) do
      params[tostring(key):match "^parameter[_ ](.+)$" or false] = cell
    end
    params[false], input.place = nil, cells.line
    local function seconds(column)
      return tonumber(cells[column] or "")
        or input:fail(cells.line, 'the %s "%s" is not a number', column, cells[column] or "")
    end
    local name = name_of(out, cells.command, params)
    local error = (cells.stddev and seconds "stddev" or 0) / math.sqrt(FEWEST_RUNS)
    out:add(name, "wall_time", seconds "median", { unit = "s", error = error > 0 and error or nil })
    out:add(name, "user_time", seconds "user", { unit = "s", explains = true })
    out:add(name, "system_time", seconds "system", { unit = "s", explains = true })
    out:case(name).params = next(params) and params or nil
  end)
end

---@param out bench.Collection
---@param name string
---@param entry table
---@return any[] exit_codes
local function add_first_version(out, name, entry)
  out:add(name, "wall_time", entry.times or entry.median or entry.mean, { unit = "s" })
  out:add(name, "user_time", entry.user or {}, { unit = "s", explains = true })
  out:add(name, "system_time", entry.system or {}, { unit = "s", explains = true })
  if entry.memory_usage_byte then
    out:warn "hyperfine's figures for memory are left out, since each includes the commands before it"
  end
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
  console = { "Time %(mean ± σ%)", "give it --export-json" },
  detect = function(input)
    return input:get("results", 1, "command")
        and (input:get("results", 1, "mean") or input:get("results", 1, "times") or input:get "schema_version")
      or not input.json and spreadsheet.header(input.text, CSV_COLUMNS)
  end,
  read = function(input, out)
    if not input.json then
      local problem = input.json_problem or "it is not JSON, and has no header of its CSV"
      local header = spreadsheet.header(input.text, CSV_COLUMNS)
        or input:fail(nil, "not valid as hyperfine: %s", problem)
      return read_csv(input, out, header)
    end
    for _, entry in ipairs(input.json.results) do
      local name = name_of(out, entry.name or entry.command, entry.parameters)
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
