-- asv's benchmarks, through asv_runner. As in asv, all commits run the benchmarks beside the configuration.
local bench = require "bench"

local asv_config, fs, json, process, tables = bench.asv_config, bench.fs, bench.json, bench.process, bench.tables

local SCRIPT = "{bench_suites}/run_asv.py"
local CONDA_TYPES = { "conda", "mamba", "rattler" }

---@param given table
---@param recipe_dir string
---@return table config
---@return string folder that it is in, as a command would name it
local function read_config(given, recipe_dir)
  local named = given.config or fs.exists(recipe_dir .. "/asv.conf.jsonc") and "asv.conf.jsonc" or "asv.conf.json"
  local config = asv_config.read(fs.absolute(named, recipe_dir))
  return config, named:find "^/" and fs.parent(config.path) or "{recipe_dir}" .. ("/" .. named):match "^(.*)/"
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

---@param environments bench.AsvEnvironment[]
---@param config table
---@return bench.AsvEnvironment environment the first that this machine can make, or else the first
local function default_of(environments, config)
  if tables.contains(CONDA_TYPES, config.environment_type) or not environments[2] then
    return environments[1] -- conda brings any Python
  end
  for _, same in
    ipairs(tables.group(environments, function(environment)
      return environment.python
    end))
  do
    local python = same[1].python:gsub("^%d", "python%0")
    -- A launcher of that name may be there without its Python.
    if process.run({ python ~= "" and python or "python3", "-c", "import ensurepip" }).ok then
      return same[1]
    end
  end
  return environments[1]
end

---@param config table
---@param environment bench.AsvEnvironment
---@param folder string
---@return string[] command
local function build_command(config, environment, folder)
  local wanted = json.object { python = environment.python, requirements = environment.req }
  for key in ("project repo_subdir environment_type conda_environment_file"):gmatch "%S+" do
    wanted[key] = config[key]
  end
  for key in ("conda_channels build_command install_command uninstall_command"):gmatch "%S+" do
    wanted[key] = config[key] and tables.flatten(config[key])
  end
  wanted.only_for_runs = tables.keys(environment.env_nobuild)
  local spelt = json.encode(wanted):gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end)
  return { "python3", "{bench_suites}/build_asv.py", spelt, folder, "{bench_cache}" }
end

---@param given table
---@param config table
---@param folder string
---@return table fields of the project: the default environment's, and the others as variants
local function variants_of(given, config, folder)
  local is_existing, variants = existing_python(given, config) ~= nil, {}
  if is_existing then -- only its variables can vary
    local matrix = type(config.matrix) == "table" and config.matrix or {}
    config = { path = config.path, matrix = { env = matrix.env or {}, env_nobuild = matrix.env_nobuild } }
  end
  local environments = asv_config.environments(config)
  local default = is_existing and environments[1] or default_of(environments, config)
  for _, environment in ipairs(environments) do
    local env = { ASV_ENV_NAME = environment.name }
    for name in pairs(tables.merge(default.env, default.env_nobuild)) do
      env[name] = false -- a variant inherits the default's
    end
    variants[environment.name] = {
      env = tables.merge(env, environment.env, environment.env_nobuild),
      build = not is_existing and build_command(config, environment, folder) or nil,
    }
  end
  local fields = tables.merge(variants[default.name], { variants = variants, default_variant = default.name })
  -- An environment's name changes with its neighbours, which must not start a new series.
  fields.env.ASV_ENV_NAME, variants[default.name] = "default", nil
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
    local env = {
      ASV = "true",
      ASV_PROJECT = config.project,
      ASV_CONF_DIR = folder,
      ASV_BUILD_DIR = source,
      ASV_ENV_DIR = "{build}/.asv-env",
      ASV_ENV_TYPE = python and "existing" or config.environment_type or "virtualenv",
      PIP_USER = "false",
      PYTHONPATH = os.getenv "ASV_PYTHONPATH",
    }
    if not python and not env.PYTHONPATH then
      env.PYTHONPATH = false
    end
    return {
      name = "asv",
      prefix = false,
      format = "asv",
      output = "{scratch}/result.json",
      sample_time = 0.001,
      call_memory = true,
      defaults = { precision = "7%" }, -- asv itself looks for 10%, and its suites are large
      env = env,
      command = tables.flatten(
        script,
        { "{shared}", "{benchmark}", "{iterations}", "{sample_time}", "{scratch}/result.json" }
      ),
      worker = config.launch_method ~= "spawn" and tables.flatten(script, "{shared}"),
      forks = true,
      discover = function(case)
        if not python and not fs.exists(case.build .. "/.asv-env") then
          bench.fail 'the project has a build of its own, so bench.asv needs to be told its "python"'
        end
        local path = case.folder .. "/listed.json"
        case.run(tables.flatten(script, "list", path))
        local listed = json.decode(fs.read(path) or "").listed
        return tables.map(listed[1] and case.read("asv", path) or {}, function(benchmark)
          local own = listed[select(2, next(benchmark.metrics)).values[1] + 1]
          local fields = fields_of(own, config, given)
          return { name = benchmark.name, benchmark = own.id, answer = own.name, workload = fields }
        end)
      end,
    }
  end,
  project = function(given, recipe_dir)
    local config, folder = read_config(given, recipe_dir)
    local is_url = bench.git.is_url(config.repo or ".")
    local branch = type(config.branches) == "table" and type(config.branches[1]) == "string" and config.branches[1]
    return tables.merge(variants_of(given, config, folder), {
      name = config.project ~= "" and config.project or nil,
      repo = is_url and config.repo or fs.absolute(config.repo or ".", fs.parent(config.path)),
      ref = is_url and (branch or "HEAD") or nil,
    })
  end,
  starter = function(project)
    local config = project.find("asv%.conf%.jsonc?$")[1]
    return config and { fields = { config = project.top_from_recipe .. config }, builds_itself = true }
  end,
}
