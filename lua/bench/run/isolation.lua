-- Decides what a stranger's builds and workloads can see and change, and shuts them off from the rest.
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local git = require "bench.git"
local host = require "bench.host.process"
local log = require "bench.util.log"
local sandbox = require "bench.sandbox"
local secrets = require "bench.util.secrets"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local isolation = {}

local LEAST_LANDLOCK = 3 -- before that, any file could be truncated
local MOST_KEPT = 3 -- changes whose builds stay in the store

local OWN_FOLDERS = text.words "builds cache datasets home logs tmp"
local HIDDEN = text.words "/home /root /dev /run/secrets /run/user /var/run/secrets"
local DEVICES = text.words "null zero full random urandom tty ptmx pts shm dri kfd nvidia*"
local CREDENTIAL_FILES = text.words ".env .env.* .netrc .npmrc .pypirc credentials credentials.toml gha-creds-*"
local IN_A_REPOSITORY = text.words "config config.worktree FETCH_HEAD logs"

local SECRETS =
  text.words "*TOKEN* *SECRET* *PASSW* *PASSPHRASE* *CREDENTIAL* *_PAT *AUTH *AUTH_* *KEY *KEY_* *JWT* *WEBHOOK* *_DSN NETRC KUBECONFIG"
-- These name places that the user's own builds write to, or that steer the CI job.
local PLACES = text.words [[XDG_* CARGO_HOME CARGO_TARGET_DIR GOPATH GOCACHE GOMODCACHE GOTMPDIR *CCACHE_DIR *_CACHE_DIR
  npm_config_cache NPM_CONFIG_CACHE GRADLE_USER_HOME CONDA_PKGS_DIRS CONDA_ENVS_* MAMBA_ROOT_PREFIX TMP TEMP DBUS_* DOCKER_*
  RUNNER_TEMP GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT GITHUB_STATE GITHUB_STEP_SUMMARY GIT_CONFIG_*]]
-- These name where programs and libraries are installed, which may be in the home folder.
local SEARCHED =
  text.words [[PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH PYTHONPATH NODE_PATH
  LUA_PATH CLASSPATH JAVA_HOME GOROOT CONDA_PREFIX VIRTUAL_ENV RUSTUP_HOME PYENV_ROOT ASDF_DATA_DIR SSL_CERT_FILE]]
local IN_HOME = { RUSTUP_HOME = ".rustup", PYENV_ROOT = ".pyenv", ASDF_DATA_DIR = ".asdf", PYTHONUSERBASE = ".local" }
local IN_LOCAL = text.words "lib include pipx share/uv/python share/uv/tools share/mise/installs"

---@param globs string[]
---@param name string
---@return boolean
local function is_among(globs, name)
  return tables.filter(globs, function(glob)
    return text.matches(glob, name)
  end)[1] ~= nil
end

---@param name string
---@param value string
---@return boolean
local function may_be_secret(name, value)
  return secrets.names[name] or is_among(SECRETS, name:upper()) or text.redact(value) ~= value
end

---@param own_dir string
---@param temporary string
---@return table<string, string> environment
---@return string[] named the files that the secret variables name
local function environment_of(own_dir, temporary)
  local env, named, home = system.environment(), {}, os.getenv "HOME"
  for name, value in pairs(env) do
    if may_be_secret(name, value) then
      env[name] = nil
      tables.append(named, value:find "^/." and value)
    elseif is_among(PLACES, name) then
      env[name] = nil
    end
  end
  for name, folder in pairs(home and IN_HOME or {}) do
    env[name] = env[name] or fs.is_folder(home .. "/" .. folder) and home .. "/" .. folder or nil
  end
  env.HOME, env.TMPDIR = own_dir .. "/home", temporary
  -- Java asks neither of those.
  local java = ('-Duser.home="%s" -Djava.io.tmpdir="%s"'):format(env.HOME, temporary)
  env.JAVA_TOOL_OPTIONS = table.concat(tables.flatten(env.JAVA_TOOL_OPTIONS, java), " ")
  return env, named
end

---@param env table<string, any>[] the environment, and the recipe's variables
---@param home string
---@return string[] folders that hold the programs which a build may use
local function installations(env, home)
  local found = {}
  for _, variables in ipairs(env) do
    for _, name in ipairs(SEARCHED) do
      for folder in (":" .. tostring(variables[name])):gmatch ":(/[^:]*)" do
        local prefix = name == "PATH" and (folder:match "^(.+)/s?bin/?$" or folder:match "^(.+)/shims/?$")
        table.insert(found, folder)
        if prefix == home .. "/.local" then
          for _, inner in ipairs(IN_LOCAL) do
            table.insert(found, prefix .. "/" .. inner)
          end
        else
          tables.append(found, prefix)
        end
      end
    end
  end
  return tables.filter(found, function(folder)
    return fs.realpath(folder) ~= fs.realpath(home)
  end)
end

---A CI job's checkout often keeps its token there.
---@param git_dir string
---@return string[] paths
local function settings_in(git_dir)
  local paths = {}
  for _, name in ipairs(IN_A_REPOSITORY) do
    table.insert(paths, git_dir .. "/" .. name)
  end
  fs.walk(git_dir .. "/modules", function(path)
    tables.append(paths, tables.contains(IN_A_REPOSITORY, fs.name(path)) and path)
    return fs.name(path) ~= "objects"
  end)
  return paths
end

---@param folders string[]
---@param globs string[]
---@return string[] paths of their entries that match
local function entries_of(folders, globs)
  local paths = {}
  for _, folder in ipairs(folders) do
    for _, name in ipairs(fs.list(folder) or {}) do
      tables.append(paths, is_among(globs, name) and folder .. "/" .. name)
    end
  end
  return paths
end

---@param workspace bench.Workspace
---@param box bench.Sandbox gains its rights
---@param secret_files string[]
local function grant(workspace, box, secret_files)
  local recipe, home, extra = workspace.settings.recipe, os.getenv "HOME" or "/root", {}
  if type(recipe.project.isolate) == "table" then
    extra = recipe.project.isolate --[[@as table]]
  end
  ---@param right bench.Right
  ---@param paths string[]
  local function set(right, paths)
    for _, path in ipairs(paths) do
      local real = fs.realpath(fs.absolute(path, recipe.dir))
      if real and real ~= "/" then
        box.rights[real] = right
      end
    end
  end
  local top, repository = git.top(recipe.dir) or recipe.dir, workspace.source and workspace.source.repository
  local job_files = os.getenv "CI_PROJECT_DIR" and os.getenv "CI_PROJECT_DIR" .. ".tmp"
  set("none", tables.flatten(HIDDEN, home, entries_of({ home }, { ".*" })))
  set(
    "none",
    tables.flatten(os.getenv "XDG_CONFIG_HOME", os.getenv "XDG_RUNTIME_DIR", os.getenv "RUNNER_TEMP", job_files)
  )
  local own_files = tables.flatten(
    entries_of({ system.prefix .. "/share/bench" }, { "*" }),
    tables.map({ "bin", "lib", "libexec" }, function(name)
      return system.prefix .. "/" .. name
    end)
  )
  local variables = tables.flatten(
    { box.environment, recipe.project.env },
    { { PATH = table.concat(recipe.project.path or {}, ":") } }
  )
  local readable = tables.flatten(installations(variables, home), top, own_files, repository and repository.common_dir)
  set("read", readable)
  set(
    "none",
    tables.flatten(workspace.dir, secret_files, entries_of(tables.flatten(readable, recipe.dir), CREDENTIAL_FILES))
  )
  set("none", tables.flatten(settings_in(top .. "/.git"), repository and settings_in(repository.common_dir)))
  set("read", tables.flatten(workspace.dir .. "/repos", extra.read))
  set(
    "write",
    tables.flatten(entries_of({ "/dev" }, DEVICES), entries_of({ box.dir }, OWN_FOLDERS), box.temporary, extra.write)
  )
end

---Each change has builds of its own, so that no stranger's code can touch another's.
---@param workspace bench.Workspace
---@return string folder
local function make_own_dir(workspace)
  local settings, parent = workspace.settings, workspace.dir .. "/isolated"
  local request = settings.request or {}
  local dir = parent
    .. "/"
    .. fingerprints.of { settings.repo or "", request.number or { request.fork or "", settings.ref or "" } }
  for _, name in ipairs(OWN_FOLDERS) do
    errors.must(fs.mkdir(dir .. "/" .. name))
  end
  errors.must(fs.mkdir(workspace.dir .. "/repos"))
  errors.must(fs.clear(dir .. "/tmp"))
  fs.touch(dir)
  local others = tables.filter(entries_of({ parent }, { "*" }), function(path)
    return path ~= dir
  end)
  table.sort(others, function(a, b)
    return fs.lstat(a).modified > fs.lstat(b).modified
  end)
  for _, path in ipairs(tables.slice(others, MOST_KEPT)) do
    fs.remove(path)
  end
  return dir
end

---@return boolean is_enforced
local function check_kernel()
  if host.landlock_version() >= LEAST_LANDLOCK then
    return true
  end
  local problem = "builds and workloads cannot be isolated here, which takes Landlock in Linux 6.2 or later"
  for _, name in ipairs(tables.keys(secrets.names)) do
    if secrets.read(name) then
      errors.usage(
        "%s. So they could read %s. Run without that token, or give the project isolate = false",
        problem,
        name
      )
    end
  end
  log.warn("%s", problem)
  return false
end

---@param workspace bench.Workspace whose store is locked
---@return any isolation which lasts until it is closed
function isolation.enter(workspace)
  local is_enforced, temporary = check_kernel(), errors.must(fs.temporary_folder())
  local box = { rights = {}, dir = make_own_dir(workspace), temporary = temporary, is_enforced = is_enforced }
  local environment, secret_files = environment_of(box.dir, temporary)
  box.environment = environment
  grant(workspace, box, secret_files)
  sandbox.active = box
  return errors.finally(function()
    sandbox.active = nil
    fs.remove(temporary)
  end)
end

return isolation
