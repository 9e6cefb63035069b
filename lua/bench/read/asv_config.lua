-- Reads asv.conf.json, and expands its matrix into environments as asv does.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.asv_config
local asv_config = {}

---@class bench.AsvEnvironment
---@field name string by what tells it from the others
---@field python string a version, a path, or "" for any
---@field req table<string, string>
---@field env table<string, string>
---@field env_nobuild table<string, string>

local KINDS = { "req", "env", "env_nobuild" }
local BARE_KEYS = { "python", "environment_type", "sys_platform" }
local MOST_ENVIRONMENTS = 1000

---asv's JSON may have comments, and a comma after the last item.
---@param content string
---@return string json with each line where it was
local function plain_json(content)
  local parts, at, comma = {}, 1, nil
  while at <= #content do
    local comment = content:match("^//[^\n]*", at) or content:match("^/%*.-%*/", at)
    local token = comment or content:match('^[^"/,%]}%s]+', at) or content:sub(at, at)
    if token == '"' then
      token = content:sub(at, at + #(content:sub(at):gsub("\\.", "__"):match '^"[^"\n]*"?') - 1)
    elseif comma and (token == "]" or token == "}") then
      parts[comma] = " "
    end
    parts[#parts + 1], at = comment and comment:gsub("[^\n]", " ") or token, at + #token
    comma = token == "," and #parts or (comment or token:find "^%s") and comma or nil
  end
  return table.concat(parts)
end

---@param path string
---@return table config without the keys that are null, and with its `path`
function asv_config.read(path)
  local content, problem = fs.read(path)
  local config, mistake = json.decode(plain_json(text.decode(content or errors.usage("cannot read %s", problem))))
  if type(config) ~= "table" or config == json.null then
    errors.usage("%s: not valid JSON: %s", path, mistake or "expected an object")
  end
  for key, value in pairs(config) do
    config[key] = value ~= json.null and value or nil
  end
  for _, key in ipairs { "repo", "project", "benchmark_dir", "repo_subdir", "environment_type" } do
    if type(config[key] or "") ~= "string" then
      errors.usage('%s: "%s" must be text', path, key)
    end
  end
  config.path = path
  return config
end

---@param config table
---@param field string where the rule or matrix stands
---@param given any
---@return table<string, any> values by a bare key, or by a kind and a name with a space between them
local function flattened(config, field, given)
  if type(given) ~= "table" or given == json.null or given[1] then
    errors.usage('%s: "%s" must hold objects', config.path, field)
  end
  local flat, rest = {}, tables.merge(given)
  for _, key in tables.each(field ~= "matrix" and BARE_KEYS) do
    flat[key], rest[key] = rest[key], nil
  end
  if not (rest.req or rest.env or rest.env_nobuild) then
    rest = { req = rest } -- the older layout
  end
  for kind, values in pairs(rest) do
    if not tables.contains(KINDS, kind) or type(values) ~= "table" then
      errors.usage('%s: "%s" has "%s" beside the objects req, env and env_nobuild', config.path, field, kind)
    end
    for name, value in pairs(values) do
      flat[kind .. " " .. name] = value
    end
  end
  return flat
end

---@param config table
---@return table<string, string>[] combinations flattened, without what is null
local function combinations_of(config)
  local choices = flattened(config, "matrix", config.matrix or {})
  choices.python = config.pythons or {}
  local combinations = { {} }
  -- The first Python, with the first of each other choice, comes first.
  for key, values in tables.sorted(choices) do
    values = values == json.null and { values } or tables.flatten(values)
    if #combinations * #values > MOST_ENVIRONMENTS then
      errors.usage("%s: its matrix makes more than %d environments", config.path, MOST_ENVIRONMENTS)
    end
    local longer = {}
    for _, combination in ipairs(combinations) do
      for _, value in ipairs(values[1] ~= nil and values or { "" }) do
        table.insert(longer, tables.merge(combination, value ~= json.null and { [key] = tostring(value) } or nil))
      end
    end
    combinations = longer
  end
  return combinations
end

local matched = {}

---The patterns are Python's regular expressions, and Perl's are the same.
---@param pattern string
---@param value string
---@return boolean
local function matches_whole(pattern, value)
  local key = pattern .. "\0" .. value
  if matched[key] == nil then
    matched[key] = process.run({ "grep", "-qxP", "-e", pattern }, { input = value .. "\n" }).ok == true
  end
  return matched[key]
end

---@param rule table<string, any> flattened
---@param target table<string, string>
---@return boolean
local function applies(rule, target)
  for key, pattern in pairs(rule) do
    if pattern == json.null then
      if target[key] then
        return false
      end
    elseif not target[key] or not matches_whole(tostring(pattern), target[key]) then
      return false
    end
  end
  return true
end

---@param config table
---@return table<string, string>[] combinations of the matrix, less `exclude`, and with `include`
local function wanted_by(config)
  local platform = { sys_platform = "linux", environment_type = config.environment_type or "virtualenv" }
  local wanted = combinations_of(config)
  for _, given in ipairs(tables.is_list(config.exclude) and config.exclude or { config.exclude }) do
    local rule = flattened(config, "exclude", given)
    wanted = tables.filter(wanted, function(combination)
      return not applies(rule, tables.merge(combination, platform))
    end)
  end
  for _, given in ipairs(tables.is_list(config.include) and config.include or { config.include }) do
    local combination, rule = {}, {}
    for key, value in pairs(flattened(config, "include", given)) do
      if platform[key] then
        rule[key] = value
      elseif value ~= json.null then
        combination[key] = tostring(value)
      end
    end
    if not combination.python then
      errors.usage('%s: each entry of "include" needs a "python"', config.path)
    end
    tables.append(wanted, applies(rule, platform) and combination)
  end
  return wanted
end

---@param combination table<string, string>
---@param all table<string, string>[]
---@return string
local function name_of(combination, all)
  local parts = { "py" .. fs.name(combination.python) }
  for key, value in tables.sorted(combination) do
    local alike = tables.filter(all, function(other)
      return other[key] == value
    end)
    tables.append(parts, key ~= "python" and #alike < #all and key:match(" (.*)$"):gsub("^pip%+", "") .. value)
  end
  return (table.concat(parts, "-"):gsub("[^%w_.+=-]", "_"))
end

---@param config table
---@return bench.AsvEnvironment[] environments at least one
function asv_config.environments(config)
  local wanted, environments = wanted_by(config), {}
  if not wanted[1] then
    errors.usage('%s: "exclude" leaves no environment for Linux', config.path)
  end
  for index, combination in ipairs(wanted) do
    ---@type table<string, any>
    local environment = { name = name_of(combination, wanted), python = combination.python }
    for _, kind in ipairs(KINDS) do
      environment[kind] = json.object()
    end
    for key, value in pairs(combination) do
      local kind, name = key:match "^(%S+) (.*)$"
      if kind then
        environment[kind][name] = value
      end
    end
    environments[index] = environment
  end
  return environments
end

return asv_config
