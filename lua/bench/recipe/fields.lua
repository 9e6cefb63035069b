-- The fields of each declaration, and what each may hold. types.lua has them for editors, and
-- docs/recipes.md says what they mean.
local check = require "bench.core.check"
local counters = require "bench.counters"
local dates = require "bench.util.dates"
local json = require "bench.json"
local publications = require "bench.recipe.publications"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local fields = {}

---@param value any
---@return boolean
function fields.is_command(value)
  if check.is_text(value) then
    return value:find "%S" ~= nil
  end
  return tables.is_list(value) and #value > 0 and #tables.filter(value, check.is_scalar) == #value
end

local command = check.type("a command: a string, a list of words or a function", function(value)
  return type(value) == "function" or fields.is_command(value)
end)
local scalar = check.type("a string, a number or a boolean", check.is_scalar)
local names = check.list(check.name)
local direction = check.one_of("lower", "higher")

---@type bench.Type
local function variables(value, where, name)
  for key in pairs(type(value) == "table" and value or {}) do
    if type(key) == "string" and not key:find "^[^=%z]+$" then
      check.fail(where, name, '"%s" cannot be the name of a variable', key)
    end
  end
  return check.map(scalar)(value, where, name)
end

local data = check.type("a table of strings, numbers and tables", function(value)
  return type(value) == "table" and pcall(json.encode, value)
end)

local inner_path = check.type("a path inside the repository", function(value)
  local path = check.is_text(value) and "/" .. value:gsub("/+$", "") .. "/"
  return path and not (path:find "//" or path:find "/%.%./" or path == "/./" or path:find "/%.git/")
end)

---@type bench.Type
local function layouts(value, where, name)
  if type(value) == "table" then
    return check.record("layouts", { relink = command }, { "relink" })(value, where, name)
  elseif value == false or value == "auto" or value == "confirm" or value == "always" then
    return value
  end
  return nil, '"auto", "confirm", "always", false or { relink = COMMAND }'
end

local variant = {
  build = command,
  flags = check.either(check.text, check.list(check.text)),
  env = variables,
  build_key = check.either(scalar, check.callback),
  layouts = layouts,
}

fields.project = tables.merge(variant, {
  name = check.name,
  repo = check.name,
  ref = check.name,
  path = check.list(check.name),
  variants = check.map(check.record("variant", variant)),
  default_variant = check.name,
  build_timeout = check.seconds,
  max_build_size = check.bytes,
  overlay = check.list(inner_path),
  submodules = check.list(check.name),
  incremental = check.either(check.boolean, check.list(check.name)),
  isolate = check.either(
    check.boolean,
    check.record("isolate", { read = check.list(check.name), write = check.list(check.name) })
  ),
  commit_url = check.name,
  metadata = check.either(check.callback, data),
})

local grid = check.map(check.list(scalar))

fields.dataset = {
  name = check.name,
  prepare = command,
  params = check.either(grid, names),
  dir = check.name,
  env = variables,
  timeout = check.seconds,
  key = scalar,
}

---@param expected string
---@param accepts fun(number: number): boolean
---@return bench.Type type of a percentage, kept as a number
local function share(expected, accepts)
  return function(value)
    local number, unit = units.parse(value)
    return number and (unit or "ratio") == "ratio" and accepts(number) and number or nil, expected
  end
end

local confidence = share('from "50%" to below "100%"', function(number)
  return number >= 0.5 and number < 1
end)
local margin = share('a percentage such as "10%"', function(number)
  return number >= 0
end)

local effort = {
  runs = check.whole(1),
  min_runs = check.whole(1),
  max_runs = check.whole(1),
  warmup = check.whole(0),
  budget = check.seconds,
  duet = check.either(check.boolean, check.one_of("auto", "slices")),
  confirm = check.boolean,
  stop = check.callback,
  precision = margin,
  trace = check.boolean,
  tiebreak = check.record("tiebreak", { simulate = check.boolean, variant = check.name }),
}

local service = { command = command, ready = command, timeout = check.seconds, env = variables, count = check.boolean }

local TOKEN = "^[%w!#$%%&'*+.^_`|~-]+$"

---@type bench.Type
local function headers(value, where, name)
  for key, item in pairs(type(value) == "table" and value or {}) do
    if not tostring(key):find(TOKEN) or tostring(item):find "%c" then
      check.fail(where, name, "%s cannot be a header", check.shown(("%s: %s"):format(key, item)))
    end
  end
  return check.map(scalar)(value, where, name)
end

local request = {
  method = check.type('a word such as "POST"', function(value)
    return type(value) == "string" and value:find(TOKEN)
  end),
  headers = headers,
  body = check.type("a string", function(value)
    return type(value) == "string"
  end),
}

-- A request has only a path, so that none can go to another host than the load's.
local url_path = check.type('a path that starts with "/", and has no space', function(value)
  return type(value) == "string" and value:find "^/[^%s%c]*$"
end)
fields.requests = check.list(check.record("request", tables.merge(request, { path = url_path })))

local load = tables.merge(request, {
  url = check.type("a URL that starts with http:// or https://", function(value)
    return type(value) == "string" and value:find "^https?://[^%s%c/][^%s%c]*$"
  end),
  requests = check.either(check.callback, fields.requests),
  rate = check.type("a number of requests a second, above zero", function(value)
    return units.is_finite(value) and value > 0
  end),
  duration = check.seconds,
  warmup = check.seconds,
  connections = check.whole(1, 10000),
  timeout = check.seconds,
  keep_alive = check.boolean,
  restart = check.boolean,
})

fields.workload = tables.merge(effort, {
  name = check.name,
  command = command,
  run = check.callback,
  params = check.either(grid, check.list(check.map(scalar))),
  dataset = check.type("what bench.dataset returns, or a dataset's name", function(value)
    return type(value) == "string" or type(value) == "table" and value.where and value.prepare
  end),
  cache = check.one_of("cold", "warm"),
  sync = check.boolean,
  dir = check.name,
  cwd = check.name,
  timeout = check.seconds,
  env = variables,
  stdin = check.name,
  exit_codes = check.either(check.one_of "any", check.list(check.whole(0))),
  tags = names,
  skip = check.either(check.boolean, check.text, check.callback),
  metadata = data,
  setup = command,
  before_each = command,
  after_each = command,
  teardown = command,
  service = check.record("service", service, { "command" }),
  load = check.record("load", load, { "url" }),
  parse = check.callback,
  format = check.name,
  output = check.name,
  discover = command,
  prefix = check.boolean,
  call_memory = check.boolean,
  check_origin = check.boolean,
  sample_time = check.seconds,
  worker = check.either(command, check.boolean),
  forks = check.boolean,
  inputs = names,
  defaults = check.record("defaults", effort),
  events = check.list(check.one_of(table.unpack(tables.keys(counters.EVENTS)))),
  artifacts = names,
  profiler = check.name,
  simulate = check.boolean,
  timing = check.boolean,
})

---@type bench.Type
function fields.threshold(value)
  local expected = 'a percentage, points or an amount, such as "3%", "2pt" or "5ms"'
  local number, unit = units.parse(value)
  if not number or number < 0 or not unit and number > 0 then
    return nil, expected
  elseif unit == "pt" or unit == "pp" or unit == "points" then
    return { value = number / 100, unit = "pt" }
  end
  return { value = number, unit = (unit == "ratio" or not unit) and "%" or unit }
end

---@type bench.Type
local function amount(value)
  local number, unit = units.parse(value)
  return number and { value = number, unit = unit }, 'a number or an amount, such as "512MiB"'
end

local not_negative = check.type("a number, not negative", function(value)
  return units.is_finite(value) and value >= 0
end)

fields.rule = {
  case = names,
  metric = names,
  params = grid,
  tag = names,
  variant = names,
  when = check.callback,
  threshold = fields.threshold,
  min_difference = amount,
  min_events = check.whole(0),
  confidence = confidence,
  estimator = check.name,
  detector = check.name,
  false_alarm_rate = share('from above "0%" to "25%"', function(number)
    return number > 0 and number <= 0.25
  end),
  few_pairs_margin = function(value, where, name)
    local margins = check.list(margin)(value, where, name)
    return margins[1] and margins or nil, "a percentage, or a list of them"
  end,
  quantile = confidence,
  large_change = margin,
  layout_limit = margin,
  apart_spreads = not_negative,
  min_history = check.whole(2, 60),
  max_history = check.whole(3, 60),
  known_flips = check.whole(1),
  step_points = check.whole(1, 100),
  step_evidence = check.type("a number above zero", function(value)
    return units.is_finite(value) and value > 0
  end),
  creep_confidence = confidence,
  limit = function(value, where, name)
    if value == false then
      return false
    end
    return amount(value, where, name)
  end,
  better = direction,
  watch = check.boolean,
  ignore = check.boolean,
  check = check.type("a function", function(value)
    return type(value) == "function" or value == false
  end),
}

fields.day = check.type('YYYY-MM-DD, "today" or "yesterday"', function(value)
  return type(value) == "string" and dates.named_day(value)
end)

fields.plan = tables.merge(effort, {
  date = fields.day,
  range = check.name,
  new = check.boolean,
  sample = check.whole(1),
  all_commits = check.boolean,
  pull_request = check.boolean,
  jobs = check.whole(1),
  slurm = check.record("slurm", { tasks = check.whole(1), max_running = check.whole(1), options = names }),
  output_dir = check.name,
  publish = check.list(publications.check),
  base = check.name,
  merge_base = check.name,
  across = check.name,
  variants = names,
  environment = check.name,
  explain = check.boolean,
  explain_budget = check.seconds,
  profiler = check.name,
  select = check.one_of("affected", "all"),
  time_limit = check.seconds,
  triage = check.boolean,
  triage_budget = check.seconds,
  keep_logs = check.whole(0),
  keep_artifacts = check.whole(0),
  on_finish = check.callback,
})

fields.derive =
  { name = check.name, value = check.callback, unit = check.text, better = direction, exact = check.boolean }

fields.collector = { name = check.name, before = check.callback, after = check.callback }

return fields
