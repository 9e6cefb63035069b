-- github-action-benchmark: its custom JSON, and the history that it keeps in data.js.
local bench = require "bench"

local dates, json, tables, text = bench.dates, bench.json, bench.tables, bench.text

local BIGGER_IS_BETTER = { customBiggerIsBetter = true, benchmarkjs = true, pytest = true }
local SCRIPT = "^%s*window%.BENCHMARK_DATA%s*=%s*()"

---The custom JSON does not say which way is better; the workflow does. So its names and units decide.
---@param out bench.Collection
---@param entries table[]
---@param prefix string
---@param better? "lower"|"higher"
local function add_entries(out, entries, prefix, better)
  for _, entry in ipairs(entries) do
    local unit = text.trim(entry.unit or ""):match("^[^\t]*"):gsub("^(%a+)[Bb]ytes$", function(size)
      return ({ kilo = "kB", mega = "MB", giga = "GB" })[size:lower()]
    end)
    local direction = better or out.direction(unit, entry.name)
    if not direction then
      out:warn('"%s" does not say which way is better; lower is assumed, unless a rule sets `better`', entry.name)
    end
    -- The action takes a number in quotes too.
    local value = type(entry.value) == "string" and not entry.value:find "[xX]" and tonumber(entry.value) or entry.value
    out:add(out:unique(prefix .. entry.name), "value", value, { unit = unit, better = direction })
  end
end

bench.format {
  name = "github-action-benchmark",
  detect = function(input)
    return input.text:find(SCRIPT)
      or input:get(1, "name") and (input:get(1, "value") or input:get(1, "unit"))
      or input:get "lastUpdate" and input:get "entries"
  end,
  read = function(input, out)
    local start, data, problem = input.text:match(SCRIPT), input.json, nil
    if start then
      data, problem =
        json.decode((input.text:sub(1, start - 1):gsub("[^\n]", " ") .. input.text:sub(start):gsub(";%s*$", "")))
    end
    if not data then
      input:fail(nil, "not valid JSON: %s", problem or input.json_problem or "expected a list")
    elseif not data.entries then
      add_entries(out, data, "")
    end
    for suite, runs in tables.sorted(data.entries or {}) do
      local prefix = #tables.keys(data.entries) > 1 and suite .. "/" or ""
      input.place = suite
      for index, run in ipairs(runs) do
        input.place = ("%s[%d]"):format(suite, index - 1)
        local commit = run.commit
        local date = dates.parse(tostring(commit.timestamp)) or run.date / 1000
        out:result {
          commit = commit.id,
          date = date,
          subject = commit.message,
          author = commit.author and commit.author.name,
        }
        local better = BIGGER_IS_BETTER[run.tool] and "higher" or run.tool == "customSmallerIsBetter" and "lower" or nil
        add_entries(out, run.benches, prefix, better)
      end
    end
  end,
}
