-- Builds revisions in the store, reuses them, and clears out the least recently used.
--
-- A build is the folder builds/KEY. It counts only once builds/KEY.json is there, and it never
-- moves: a Python environment or an rpath would break. All keys have the same length, since the
-- length of a program's path can change its speed.
local cases = require "bench.recipe.cases"
local checkout = require "bench.measure.checkout"
local digest = require "bench.util.digest"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local lock = require "bench.measure.lock"
local log = require "bench.util.log"
local result = require "bench.result"
local step = require "bench.measure.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local toolchain = require "bench.measure.toolchain"

local builds = {}

local DEFAULT_TIMEOUT = 3600
builds.DEFAULT_SIZE = 10 << 30

---@class bench.Build
---@field dir string
---@field build string the same, under its placeholder's name
---@field recipe_dir string
---@field commit? string
---@field dirty? boolean
---@field variant string
---@field env table<string, any> what the recipe sets for the build and its workloads
---@field metadata? table
---@field failure? bench.Failure
---@field status? bench.Status of a failure

local digests = {}

---The project's settings with a variant's laid over them.
---@param project bench.Project
---@param name string
---@return bench.Variant
function builds.variant(project, name)
  local variants = tables.merge({ default = project }, project.variants)
  local variant = variants[name]
  if not variant then
    local names = tables.keys(variants)
    errors.usage('the recipe has no variant "%s"%s (it has %s)', name, text.suggest(name, names), text.some(names, 10))
  end
  local flags = variant.flags or project.flags or {}
  local settings = {
    name = name,
    build = variant.build or project.build,
    flags = type(flags) == "string" and text.words(flags) or flags,
    env = tables.merge(project.env, variant.env),
    build_key = variant.build_key or project.build_key,
  }
  -- Taken once: a function may close over values that change as it runs.
  digests[variant] = digests[variant]
    or digest.of { build = settings.build, flags = settings.flags, env = settings.env, path = project.path }
  settings.digest = digests[variant]
  return settings
end

---@param recipe bench.Recipe
---@param variant bench.Variant
---@param dir string
---@return bench.Build
local function new_build(recipe, variant, dir)
  local env = tables.merge(variant.env)
  local folders = tables.map(recipe.project.path or {}, function(folder)
    return folder:find "^[/{]" and folder or "{build}/" .. folder
  end)
  if #folders > 0 then
    env.PATH = table.concat(folders, ":") .. ":" .. (env.PATH or os.getenv "PATH")
  end
  return { dir = dir, build = dir, recipe_dir = recipe.dir, variant = variant.name, env = env }
end

---@param recipe bench.Recipe
---@param build bench.Build
local function add_metadata(recipe, build)
  local metadata = recipe.project.metadata
  if type(metadata) == "function" then
    local about = debug.getinfo(metadata, "S")
    metadata = errors.call(metadata, build)
    if metadata ~= nil and not (type(metadata) == "table" and pcall(json.encode, metadata)) then
      errors.usage(
        "%s:%d: metadata must return a table of strings, numbers and tables",
        about.source:sub(2),
        about.linedefined
      )
    end
  end
  build.metadata = metadata and next(metadata) and metadata or nil
end

---For a recipe without a repository: its own folder, as it is.
---@param recipe bench.Recipe
---@param variant bench.Variant
---@return bench.Build
function builds.in_place(recipe, variant)
  local build = new_build(recipe, variant, recipe.dir)
  add_metadata(recipe, build)
  return build
end

---@class bench.BuildOrder
---@field recipe bench.Recipe
---@field source bench.Source
---@field variant bench.Variant
---@field revision bench.Revision
---@field overlay_from? bench.Revision the head, when this is a base

---@param recipe bench.Recipe
---@return string[]
local function overlay_paths(recipe)
  return tables.map(recipe.project.overlay or {}, function(path)
    return (path:gsub("^%./", ""):gsub("/+$", ""))
  end)
end

---@param recipe bench.Recipe
---@param source bench.Source
---@param revision bench.Revision
---@return string? digest of what the revision has at the overlaid paths
function builds.overlay_digest(recipe, source, revision)
  local paths = overlay_paths(recipe)
  return #paths > 0 and checkout.digest(source, revision, paths) or nil
end

---@param order bench.BuildOrder
---@return string? digest nil if an overlay would change nothing, so that the plain build serves
local function overlay_of(order)
  local wanted = order.overlay_from and builds.overlay_digest(order.recipe, order.source, order.overlay_from)
  return wanted and wanted ~= builds.overlay_digest(order.recipe, order.source, order.revision) and wanted or nil
end

---@param order bench.BuildOrder
---@param overlay? string
---@return string
local function key_of(order, overlay)
  local variant, build_key = order.variant, order.variant.build_key
  local command = type(variant.build) ~= "function" and variant.build or {} --[[@as bench.Command]]
  return digest.of {
    files = checkout.digest(order.source, order.revision),
    overlay = overlay,
    variant = { variant.name, variant.digest },
    build_key = type(build_key) == "function" and { errors.call(build_key) } or build_key,
    scripts = cases.recipe_files(order.recipe, command),
    toolchain = toolchain.identify(command, step.environment({}, variant.env)),
    place = order.source.store_dir, -- a store that was moved has builds that were moved
  }
end

---@param order bench.BuildOrder
---@param build bench.Build
---@param overlay? string
local function make(order, build, overlay)
  local title = result.short_commit(order.revision.sha) .. (build.dirty and " (dirty)" or "")
  log.info("building %s%s", title, build.variant ~= "default" and ", " .. build.variant or "")
  local _ <close> = lock.machine(true)
  local log_path = ("%s/logs/build-%s.log"):format(order.source.store_dir, fs.name(build.dir))
  errors.must(fs.remove(build.dir))
  errors.must(fs.write(log_path, ""))
  local ok, raised = errors.catch(function()
    checkout.write(order.source, order.revision, build.dir)
    if overlay then
      checkout.overlay(order.source, order.overlay_from, overlay_paths(order.recipe), build.dir)
    end
  end)
  if not ok and raised.status ~= errors.FAILED then
    error(raised)
  end
  ---@type string?, bench.Status?
  local problem, status = not ok and "the checkout failed: " .. raised.message or nil, "failed"
  if ok then
    local values =
      { build = build.dir, recipe_dir = build.recipe_dir, flags = order.variant.flags, markers = step.MARKERS }
    problem, status = step.run("the build", order.variant.build, {
      context = tables.merge(build, values),
      values = values,
      cwd = build.dir,
      env = step.environment(values, build.env),
      timeout = order.recipe.project.build_timeout --[[@as number]] or DEFAULT_TIMEOUT,
      log = log_path,
    })
  end
  if problem then
    build.status = status
    build.failure = step.failure(problem .. (overlay and " (with the head's overlay)" or ""), log_path)
    fs.remove(build.dir)
  else
    os.rename(log_path, build.dir .. ".log")
    errors.must(fs.write(build.dir .. ".json", json.encode { commit = build.commit, size = fs.size(build.dir) }))
  end
end

---@param order bench.BuildOrder
---@return bench.Build build with a failure if it could not be made
function builds.obtain(order)
  local overlay = overlay_of(order)
  local build = new_build(order.recipe, order.variant, order.source.store_dir .. "/builds/" .. key_of(order, overlay))
  build.commit, build.dirty = order.revision.sha, order.revision.changes and true
  if fs.is_folder(build.dir) and fs.touch(build.dir .. ".json") then
    log.detail("reusing the build of %s in %s", result.short_commit(build.commit), build.dir)
  else
    errors.must(fs.remove(build.dir .. ".json"))
    make(order, build, overlay)
  end
  if not build.failure then
    add_metadata(order.recipe, build)
  end
  return build
end

---Removes half-made builds, then the least recently used until the rest fit. The caller holds the
---store's lock.
---@param store_dir string
---@param most number bytes
---@param spared? table<string, boolean> folders that are in use
---@return integer removed
function builds.prune(store_dir, most, spared)
  local kept, total, removed = {}, 0, 0
  ---@param dir string
  local function remove(dir)
    for _, ending in ipairs { ".json", ".log", "" } do
      fs.remove(dir .. ending)
    end
    removed = removed + 1
  end
  for _, name in ipairs(fs.list(store_dir .. "/builds") or {}) do
    local dir = store_dir .. "/builds/" .. name
    local record = fs.is_folder(dir) and (json.decode(fs.read(dir .. ".json") or "") or {})
    if record and type(record.size) == "number" then
      kept[#kept + 1], total =
        { dir = dir, size = record.size, used = fs.stat(dir .. ".json").modified }, total + record.size
    elseif record then
      remove(dir)
    end
  end
  table.sort(kept, function(a, b)
    return a.used < b.used
  end)
  for _, build in ipairs(kept) do
    if total > most and not (spared and spared[build.dir]) then
      remove(build.dir)
      total = total - build.size
    end
  end
  return removed
end

return builds
