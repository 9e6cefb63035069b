-- bench's own JSON. It may come from anywhere, so its shape is checked before anything relies on it.
local bench = require "bench"
local dates = require "bench.util.dates"
local json = require "bench.json"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local SCHEMA = 1

---@param ... string
---@return table shape
local function one_of(...)
  return { choices = { ... } }
end

local STATUS, DIRECTION = one_of("ok", "failed", "timeout", "skipped"), one_of("lower", "higher")
local FAILURE = { fields = { message = "string!", output = "string", log = "string" } }

-- A shape is a type's name, with "!" if it is required, or a table. Fields that are not named pass.
local AMOUNT = { fields = { value = "number!", unit = "string" } }
local METRIC = {
  fields = {
    unit = "string!",
    better = DIRECTION,
    values = { list = "number!", filled = true },
    runs = { list = "integer!" },
    paired = { list = "number!", sizes = { 1, 3 } },
    summary = "number",
    error = "number",
    events = "number",
    source = "string",
    rule = {
      fields = {
        threshold = AMOUNT,
        min_difference = AMOUNT,
        min_events = "integer",
        confidence = "share",
        better = DIRECTION,
      },
    },
  },
}
local CASE = {
  fields = {
    name = "string!",
    status = tables.merge(STATUS, { required = true }),
    metrics = { map = METRIC, required = true },
    runs = "integer",
    params = "table",
    metadata = "table",
    tags = { list = "string!" },
    fingerprint = "string",
    numbering = "string",
    format = "string",
    reason = "string",
    failure = FAILURE,
    absent = { map = "string!" },
    artifacts = { list = "string!" },
    pairing = {
      fields = { id = "string!", suite = "count!", most = "count", members = "count", base_commit = "string" },
    },
    storage = {
      fields = { file_system = "string!", medium = "string!", device = "string", limits = { map = "number!" } },
    },
    trace = { map = { list = "number!", filled = true }, fields = { time = "table!" } },
  },
}
local RESULT = {
  fields = {
    id = "string!",
    project = "string!",
    commit = "string",
    variant = "string!",
    environment = "string!",
    date = "date!",
    mode = one_of("alone", "paired", "duet"),
    status = tables.merge(STATUS, { required = true }),
    role = one_of("head", "base"),
    label = "string",
    commit_url = "string",
    invocation = "string",
    metadata = "table",
    build_log = "string",
    machine_change = "string",
    pull_request = "count",
    suites = { map = { list = "string!" } },
    in_history = "boolean",
    position = "integer",
    failure = FAILURE,
    machine = { fields = { memory = "number" } },
    shard = {
      fields = {
        index = "count!",
        count = "count!",
        work = "string!",
        by = one_of("commit", "case"),
        order = { list = "string!" },
      },
    },
    commit_info = { fields = { subject = "string!", author = "string!", date = "date!", message = "string" } },
    cases = { list = CASE, required = true },
  },
}
local ROW = {
  fields = {
    case = "string!",
    metric = "string",
    unit = "string",
    reason = "string!",
    verdict = tables.merge(
      one_of("regressed", "improved", "unchanged", "inconclusive", "added", "removed", "failed"),
      { required = true }
    ),
    base = "number",
    head = "number",
    change = "number",
    difference = "number",
    interval = { list = "number!", sizes = { 2 } },
    difference_interval = { list = "number!", sizes = { 2 } },
    counts = { list = { fields = { metric = "string!", change = "number!", source = "string" } } },
  },
}
local ACCEPTANCE = { fields = { change = "number", position = "integer" } }
for name in ("project variant environment case metric point date note"):gmatch "%S+" do
  ACCEPTANCE.fields[name] = "string!"
end
local DOCUMENT = {
  fields = {
    results = { list = RESULT, required = true },
    comparisons = {
      list = {
        fields = {
          base = "string",
          head = "string!",
          rows = { list = ROW, required = true },
          notes = { list = "string!" },
          geometric_mean = "number",
        },
      },
    },
    acceptances = { list = ACCEPTANCE },
  },
}

---@param value any
---@param kind string
---@return boolean
local function is_a(value, kind)
  if kind == "integer" or kind == "count" then
    return math.type(value) == "integer" and value >= (kind == "count" and 1 or 0) and value < 1 << 31
  elseif kind == "share" then
    return type(value) == "number" and value > 0 and value < 1
  elseif kind == "date" then
    return type(value) == "string" and dates.parse(value) ~= nil
  end
  return type(value) == kind and (kind ~= "number" or units.is_finite(value))
end

---@param input bench.Input
---@param value any
---@param shape any
---@param path string
local function check(input, value, shape, path)
  local is_name = type(shape) == "string"
  local kind = is_name and shape:gsub("!", "") or shape.choices and "string" or "table"
  if
    value == nil
    and not (is_name and shape:find "!" or not is_name and (shape.required or shape.filled and path:find "values$"))
  then
    return
  elseif not is_a(value, kind) or not is_name and shape.list and not tables.is_list(value) then
    input:fail(
      path,
      value == nil and "it is missing" or "it must be a %s",
      kind == "table" and (shape.list and "list" or "JSON object") or kind
    )
  elseif is_name then
    return
  elseif shape.choices and not tables.contains(shape.choices, value) or shape.filled and #value == 0 then
    input:fail(path, shape.filled and "it is empty" or "it must be one of %s", table.concat(shape.choices or {}, ", "))
  elseif shape.sizes and not tables.contains(shape.sizes, #value) then
    input:fail(path, "it must have %s numbers", table.concat(shape.sizes, " or "))
  end
  for key, item in pairs((shape.list or shape.map) and value or {}) do
    if not (shape.list == "number!" and units.is_finite(item)) then
      check(input, item, shape.list or shape.map, shape.list and ("%s[%d]"):format(path, key - 1) or path .. "." .. key)
    end
  end
  for key, field in tables.sorted(shape.fields or {}) do
    value[key] = value[key] ~= json.null and value[key] or value[key] ~= false and nil
    check(input, value[key], field, (path ~= "" and path .. "." or "") .. key)
  end
end

---@param input bench.Input
---@param out bench.Collection
---@param document table
local function take(input, out, document)
  check(input, document, DOCUMENT, "")
  for _, result in ipairs(document.results) do
    result.mode, result.in_history = result.mode or "alone", result.in_history ~= false and not result.dirty
    for _, case in ipairs(result.cases) do
      json.object(case.metrics)
      for name, metric in pairs(case.metrics) do
        if metric.runs and #metric.runs ~= #metric.values or type(name) ~= "string" then
          input:fail(case.name, "the runs of %s do not match its values", name)
        end
      end
    end
  end
  for _, comparison in ipairs(document.comparisons or {}) do
    for _, row in ipairs(comparison.rows) do
      row.unit, row.interesting = row.unit or "", row.interesting == true
    end
  end
  tables.extend(out.results, document.results)
  out.extras = { comparisons = document.comparisons, acceptances = document.acceptances }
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
