-- asv's benchmarks, through asv_runner. As in asv, all commits run the benchmarks beside the configuration.
local bench = require "bench"

local fs, json, tables, text = bench.fs, bench.json, bench.tables, bench.text

local SCRIPT = "{bench_suites}/run_asv.py"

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

---Of several versions or values in the matrix, the first that is not null.
---@param choices any
---@return table<string, string>
local function first_choices(choices)
  local chosen = json.object()
  for name, values in pairs(type(choices) == "table" and choices or {}) do
    local list = values == json.null and { values } or tables.flatten(values)
    chosen[name] = not list[1] and ""
      or tables.filter(list, function(value)
        return type(value) == "string"
      end)[1]
  end
  return chosen
end

---@param given table
---@param recipe_dir string
---@return table config
---@return string folder that it is in, as a command would name it
local function read_config(given, recipe_dir)
  local named = given.config or fs.exists(recipe_dir .. "/asv.conf.jsonc") and "asv.conf.jsonc" or "asv.conf.json"
  local path = fs.absolute(named, recipe_dir)
  local content, problem = fs.read(path)
  local config, mistake = json.decode(plain_json(text.decode(content or bench.fail("cannot read %s", problem))))
  if type(config) ~= "table" or config == json.null then
    bench.fail("%s: not valid JSON: %s", path, mistake or "expected an object")
  end
  for key, value in pairs(config) do
    config[key] = value ~= json.null and value or nil
  end
  for _, key in ipairs { "repo", "project", "benchmark_dir", "repo_subdir" } do
    if type(config[key] or "") ~= "string" then
      bench.fail('%s: "%s" must be text', path, key)
    end
  end
  local matrix = type(config.matrix) == "table" and config.matrix or {}
  config.requirements = first_choices((matrix.req or matrix.env or matrix.env_nobuild) and (matrix.req or {}) or matrix)
  config.build_env, config.run_env = first_choices(matrix.env), first_choices(matrix.env_nobuild)
  config.folder = fs.parent(path)
  return config, named:find "^/" and config.folder or "{recipe_dir}" .. ("/" .. named):match "^(.*)/"
end

---@param given table
---@param config table
---@return string? python one that is there already
local function existing_python(given, config)
  return given.python or config.environment_type == "existing" and "python3" or nil
end

---@param listed table what the script says of a benchmark
---@param config table
---@param given table
---@return table fields of its workload
local function fields_of(listed, config, given)
  local usual = tonumber(config.default_benchmark_timeout) or 60
  local timeout = (tonumber(listed.timeout) or usual)
    + (listed.has_cache and (tonumber(listed.setup_cache_timeout) or usual) or 0)
  local fields = { timeout = not given.timeout and timeout or nil }
  if listed.type ~= "time" then
    fields.worker = false -- a peak of memory is that of a whole process
    fields.defaults = tostring(listed.type):find "memory" and { max_runs = 5, warmup = 0 } or nil
  end
  return fields
end

bench.suite {
  name = "asv",
  options = { "config", "python" },
  config_file = "asv.*%.jsonc?$",
  workload = function(given, recipe_dir)
    local config, folder = read_config(given, recipe_dir)
    local python, root = existing_python(given, config), config.benchmark_dir or "benchmarks"
    local source = "{build}" .. (config.repo_subdir and config.repo_subdir ~= "" and "/" .. config.repo_subdir or "")
    root = root:find "^/" and root or folder .. "/" .. root
    local script = tables.flatten(python or "{build}/.asv-env/bin/python", SCRIPT, python and source or "{build}", root)
    local env = { ASV = "true", ASV_PROJECT = config.project, ASV_CONF_DIR = folder, ASV_ENV_DIR = "{build}/.asv-env" }
    return {
      name = "asv",
      prefix = false,
      format = "asv",
      output = "{scratch}/result.json",
      sample_time = 0.001,
      defaults = { precision = "7%" }, -- asv itself looks for 10%, and its suites are large
      env = tables.merge(env, not python and { PYTHONPATH = false } or nil, config.build_env, config.run_env),
      command = tables.flatten(
        script,
        { "{shared}", "{benchmark}", "{iterations}", "{sample_time}", "{scratch}/result.json" }
      ),
      worker = config.launch_method ~= "spawn" and tables.flatten(script, "{shared}"),
      discover = function(case)
        if not python and not fs.exists(case.build .. "/.asv-env") then
          bench.fail 'the project has a build of its own, so bench.asv needs to be told its "python"'
        end
        local path = case.folder .. "/listed.json"
        case.run(tables.flatten(script, "list", path))
        local listed = json.decode(fs.read(path) or "").listed
        return tables.map(listed[1] and case.read("asv", path) or {}, function(benchmark)
          local own = listed[select(2, next(benchmark.metrics)).values[1] + 1]
          return { name = benchmark.name, benchmark = own.id, workload = fields_of(own, config, given) }
        end)
      end,
    }
  end,
  project = function(given, recipe_dir)
    local config, folder = read_config(given, recipe_dir)
    local is_url, wanted = bench.git.is_url(config.repo or "."), json.object()
    for key in ("project repo_subdir environment_type conda_environment_file requirements build_env"):gmatch "%S+" do
      wanted[key] = config[key]
    end
    for key in ("pythons conda_channels build_command install_command"):gmatch "%S+" do
      wanted[key] = config[key] and tables.flatten(config[key])
    end
    local spelt = json.encode(wanted):gsub(".", function(byte)
      return ("%02x"):format(byte:byte())
    end)
    local branch = type(config.branches) == "table" and type(config.branches[1]) == "string" and config.branches[1]
    return {
      name = config.project ~= "" and config.project or nil,
      repo = is_url and config.repo or fs.absolute(config.repo or ".", config.folder),
      ref = is_url and (branch or "HEAD") or nil,
      build = not existing_python(given, config)
          and { "python3", "{bench_suites}/build_asv.py", spelt, folder, "{bench_cache}" }
        or nil,
    }
  end,
  starter = function(project)
    local config = project.find("asv%.conf%.jsonc?$")[1]
    return config and { fields = { config = project.top_from_recipe .. config }, builds_itself = true }
  end,
}
