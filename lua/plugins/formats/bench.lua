-- bench's own JSON, as a report or as `bench export` writes it.
local bench = require "bench"

local json, tables = bench.json, bench.tables

local SCHEMA = bench.document.SCHEMA

---@param input bench.Input
---@param out bench.Collection
---@param document table
local function take(input, out, document)
  local path, problem = bench.result.validate(document)
  if path then
    input:fail(path, "%s", problem)
  end
  for _, result in ipairs(document.results) do
    result.in_history = result.in_history and not result.dirty
    for _, case in ipairs(result.cases) do
      json.object(case.metrics)
    end
  end
  tables.extend(out.results, document.results)
  for _, name in ipairs { "comparisons", "acceptances", "known_findings", "ancestry", "footprints", "footprint_parts" } do
    out.extras[name] = document[name]
  end
end

-- As `bench export` starts. Each result and comparison then has a line to itself.
local EXPORT = '{"schema":1,"results":[\n'

---@param input bench.Input
---@param out bench.Collection
local function read_export(input, out)
  local list, number, is_whole = "results", 0, false
  for piece in input:pieces() do
    for line in piece:gmatch "([^\n]*)\n" do
      number = number + 1
      local is_item = number > 1 and line:sub(1, 1) == "{"
      local last = not is_item and line:match "^%],?(.*})$"
      local content = is_item and ('{"%s":[%s]}'):format(list, line:sub(1, line:sub(-1) == "," and -2 or -1))
        or last and "{" .. last
      list, is_whole = line:match '^%],"(comparisons)":%[$' or list, last or is_whole and line == ""
      if content then
        take(input, out, tables.merge({ results = {} }, json.decode(content) or input:fail(number, "not valid JSON")))
        out:flush()
      end
    end
  end
  if not is_whole then
    input:fail(number, "the file ends early")
  end
end

bench.format {
  name = "bench",
  streams = true,
  detect = function(input)
    return input:get "schema" and input:get "results" or input.is_cut and input.text:sub(1, #EXPORT) == EXPORT
  end,
  read = function(input, out)
    if input.is_cut then
      read_export(input, out)
    elseif input:get "schema" == SCHEMA then
      -- Decoded again, since a null in a user's metadata must stay.
      take(input, out, json.decode(input.text) or input.json)
    elseif not input.json then
      input:fail(nil, "not JSON: %s", input.json_problem or "it must start with {")
    else
      input:fail("schema", "this bench reads schema %d, not %s", SCHEMA, tostring(input:get "schema"))
    end
  end,
}
