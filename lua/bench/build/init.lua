-- Builds revisions in the store, unless it has them already.
local Inputs = require "bench.build.inputs"
local build_cache = require "bench.build.cache"
local cases = require "bench.recipe.cases"
local checkout = require "bench.build.checkout"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local json = require "bench.json"
local links = require "bench.build.links"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local result = require "bench.core.result"
local sandbox = require "bench.sandbox"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local toolchain = require "bench.build.toolchain"
local tracing = require "bench.build.tracing"

local builds = {}

local DEFAULT_TIMEOUT = 3600
local LEAST_SPACE = 1 << 16 -- bytes

---@class bench.Build
---@field dir string
---@field build string the same, under its placeholder's name
---@field recipe_dir string
---@field commit? string
---@field dirty? boolean
---@field variant string
---@field env table<string, any> what the recipe sets for the build and its workloads
---@field is_overlaid? boolean some of its files are another commit's
---@field notes_links? boolean bench can link its programs again
---@field is_traced? boolean its runs are for footprints
---@field only_copies? boolean its layout is varied by copying its programs
---@field relink? bench.Step the recipe's command that does so
---@field metadata? table
---@field toolchain? table<string, string>
---@field inputs? string a digest of the files that it used from outside the commit
---@field failure? bench.Failure
---@field status? bench.Status of a failure

local digests = {}

---The project's settings with a variant's laid over them.
---@param project bench.Project
---@param name string
---@return bench.Variant
function builds.variant(project, name)
  local variants = tables.merge({ default = project }, project.variants)
  if name == project.default_variant and not variants[name] then
    name = "default"
  end
  local variant = variants[name]
  if not variant then
    local names = tables.flatten(tables.keys(variants), project.default_variant)
    errors.usage('the recipe has no variant "%s"%s (it has %s)', name, text.suggest(name, names), text.some(names, 10))
  end
  local flags = variant.flags or project.flags or {}
  local settings = {
    name = name,
    build = variant.build or project.build,
    flags = type(flags) == "string" and text.words(flags) or flags,
    env = tables.merge(project.env, variant.env),
    build_key = variant.build_key or project.build_key,
    layouts = variant.layouts,
  }
  if variant.layouts == nil then
    settings.layouts = project.layouts
  end
  -- Taken once: a function may close over values that change as it runs.
  digests[variant] = digests[variant]
    or {
      fingerprints.with_kind {
        build = settings.build,
        flags = settings.flags,
        env = settings.env,
        path = project.path,
      },
    }
  settings.digest, settings.is_plain = table.unpack(digests[variant])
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
    local place = errors.place_of(metadata)
    metadata = errors.call(metadata, build)
    if metadata ~= nil and not (type(metadata) == "table" and pcall(json.encode, metadata)) then
      errors.usage("%s: metadata must return a table of strings, numbers and tables", place)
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
---@field relinkable? boolean a second build, whose layout can be varied
---@field is_spare? boolean it is only made for a later build to take over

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
---@return string digest of all that goes into a build besides its files
---@return table toolchain
local function lineage_of(order)
  local variant, build_key = order.variant, order.variant.build_key
  local command = type(variant.build) ~= "function" and variant.build or {} --[[@as bench.Command]]
  local tools = toolchain.identify(command, step.environment({}, variant.env))
  local digest = fingerprints.of {
    source = order.source.location,
    variant = { variant.name, variant.digest },
    build_key = type(build_key) == "function" and { errors.call(build_key) } or build_key,
    scripts = cases.recipe_files(order.recipe, command),
    toolchain = tools,
    place = sandbox.work_dir(order.source.store_dir), -- a store that was moved has builds that were moved
    incremental = order.recipe.project.incremental or nil,
    submodules = order.recipe.project.submodules,
    relinkable = order.relinkable and (type(variant.layouts) == "table" or links.VERSION) or nil,
  }
  return digest, tools
end

---That is no fault of the commit. A compiler's temporary files may be on another disk than the store.
---@param store_dir string
---@param failure bench.Failure
---@return boolean
local function is_disk_full(store_dir, failure)
  local said = failure.message .. (failure.output or "")
  return (said:find "No space left on device" or said:find "Disk quota exceeded") ~= nil
    or (fs.free_space(store_dir) or math.huge) < LEAST_SPACE
end

---@param order bench.BuildOrder
---@param dir string that is empty
---@param overlay? string
local function write_afresh(order, dir, overlay)
  local submodules = order.recipe.project.submodules
  checkout.write(order.source, order.revision, dir, submodules)
  if overlay then
    checkout.overlay(order.source, order.overlay_from, overlay_paths(order.recipe), dir, submodules)
  end
end

---@param order bench.BuildOrder
---@param older bench.KeptBuild
---@return fun()? write_over that gives its folder the new files; nil if the recipe does not allow for these changes
local function writer_over(order, older)
  local globs = order.recipe.project.incremental
  if type(globs) ~= "table" then
    return function()
      for path in pairs(older.edits or {}) do
        errors.must(fs.remove(older.dir .. "/" .. path)) -- git knows nothing of those that were new
      end
      write_afresh(order, older.dir)
    end
  end
  local paths = checkout.few_changes(order.source, older, order.revision, globs)
  return paths and function()
    checkout.update(order.source, order.revision, older.dir, paths)
  end
end

---@param order bench.BuildOrder
---@param build bench.Build
---@param write_files fun()
---@param is_traced boolean
---@return bench.Use? use nil if it was not traced
local function make(order, build, write_files, is_traced)
  local work_dir, use = sandbox.work_dir(order.source.store_dir), nil
  local title = result.short_commit(order.revision.sha) .. (build.dirty and " (dirty)" or "")
  local is_second = order.relinkable and not order.revision.name
  local purpose = order.is_spare and " in a spare folder" or is_second and " again, to vary its layout" or ""
  log.info(
    "building %s%s%s",
    order.revision.name or title,
    build.variant ~= "default" and ", " .. build.variant or "",
    purpose
  )
  local _ <close> = lock.machine(true)
  local log_path = ("%s/logs/build-%s-%s.log"):format(work_dir, title:match "^%x+", fs.name(build.dir))
  build.status, build.failure = nil, nil
  errors.must(fs.write(log_path, ""))
  local ok, raised = errors.catch(write_files)
  if not ok and raised.status ~= errors.FAILED then
    error(raised)
  end
  ---@type string?, bench.Status?
  local problem, status = not ok and "the checkout failed: " .. raised.message or nil, "failed"
  if ok then
    local values = {
      build = build.dir,
      recipe_dir = build.recipe_dir,
      flags = order.variant.flags,
      markers = step.MARKERS,
      bench_suites = step.SUITES,
      bench_cache = work_dir .. "/cache",
    }
    local env = step.environment(values, build.env)
    local function run()
      problem, status = step.run("the build", order.variant.build, {
        context = tables.merge(build, values),
        values = values,
        cwd = build.dir,
        env = build.notes_links and links.noting(build.dir, env) or env,
        timeout = order.recipe.project.build_timeout --[[@as number]] or DEFAULT_TIMEOUT,
        log = log_path,
      })
    end
    if is_traced then
      use = tracing.during(build.dir .. ".trace", run)
    else
      run()
    end
  end
  if problem then
    build.status = status
    build.failure = step.failure(problem .. (build.is_overlaid and " (with the head's overlay)" or ""), log_path)
    if is_disk_full(order.source.store_dir, build.failure) then
      fs.remove(build.dir)
      errors.fatal("the disk became full while %s was being built; see %s", title, log_path)
    end
  else
    errors.must(fs.write(build.dir .. ".log", text.redact(fs.read(log_path) or "")))
    fs.remove(log_path)
  end
  return use
end

---@param order bench.BuildOrder
---@param build bench.Build gains a failure if it cannot be made
---@param overlay? string
---@return bench.Use? use
local function make_afresh(order, build, overlay)
  local function write_files()
    errors.must(fs.remove(build.dir))
    write_afresh(order, build.dir, overlay)
  end
  local use = make(order, build, write_files, order.variant.build ~= nil)
  if build.failure and use and tracing.is_hindered(use) then
    use = make(order, build, write_files, false)
  end
  if build.failure then
    fs.remove(build.dir)
  end
  return use
end

---What an older commit left may be the cause of a failure, so a clean build decides. An edit mostly fails for a
---slip of the pen, so it gets that only when it is tried a second time.
---@param order bench.BuildOrder
---@param build bench.Build gains a failure if it cannot be made
---@param key string
---@param older bench.KeptBuild that its folder holds
---@return boolean is_done it needs no clean build
---@return bench.Use? use
local function make_over(order, build, key, older)
  local write_over = older.failed_key ~= key and writer_over(order, older)
  if not write_over then
    return false
  end
  local use = make(order, build, write_over, order.variant.build ~= nil)
  if build.notes_links and not build.failure then
    links.prune(build.dir)
  end
  return not build.failure or order.revision.is_edit == true, use
end

local failures = {} -- by key, so that a broken commit is tried once, and not again as a base

---@param order bench.BuildOrder
---@param in_use table<string, boolean> folders that must stay as they are; gains the build's
---@return bench.Build build with a failure if it could not be made
function builds.obtain(order, in_use)
  local overlay, revision, lineage, tools = overlay_of(order), order.revision, lineage_of(order)
  local work_dir = sandbox.work_dir(order.source.store_dir)
  local inputs = order.variant.build and Inputs.of(work_dir, lineage, order.variant.build_key ~= nil)
  if inputs then
    if not in_use[inputs.path] then
      inputs:check()
    end
    lineage, in_use[inputs.path] = lineage .. inputs.generation, true
  end
  local key = fingerprints.of { lineage, checkout.digest(order.source, revision), overlay, is_spare = order.is_spare }
  if failures[key] then
    return failures[key]
  end
  local heir = order.recipe.project.incremental
      and not overlay
      and {
        lineage = lineage,
        base = revision.changes and revision.sha or revision.commit.parents[1],
      }
    or nil
  local dir, content = build_cache.place(work_dir, key, heir, in_use)
  local used = content and content.outside
  if content and not in_use[dir] then
    links.restore(dir)
  end
  local build = new_build(order.recipe, order.variant, dir)
  build.is_overlaid = overlay ~= nil
  build.commit, build.dirty, in_use[dir] = revision.sha, revision.changes and true, true
  -- Not a placeholder, which would change what git reads in HEAD^{commit}.
  build.env.BENCH_COMMIT = build.env.BENCH_COMMIT == nil and revision.sha or build.env.BENCH_COMMIT
  build.toolchain = order.variant.build and toolchain.describe(tools)
  if order.relinkable then
    local own = order.variant.layouts
    build.relink = type(own) == "table" and own.relink or nil
    build.notes_links = not build.relink
  end
  if content and content.key == key then
    log.detail("reusing the build of %s in %s", result.short_commit(build.commit), dir)
  else
    local record = { lineage = heir and lineage, commit = build.commit, edits = checkout.edits(order.source, revision) }
    local is_incremental, use = false, nil
    if content then
      is_incremental, use = make_over(order, build, key, content)
    end
    if not is_incremental then
      use = make_afresh(order, build, overlay)
    end
    if build.failure then
      failures[key] = build
      if is_incremental then
        build_cache.add(dir, tables.merge(record, { failed_key = key, outside = used }))
      end
      return build
    end
    local own = inputs and inputs:add(use, order.recipe.dir, order.source.store_dir)
    -- An incremental build does not look at all that went into its folder.
    used = is_incremental and used or own
    build_cache.add(dir, tables.merge(record, { key = key, outside = used }))
  end
  if used then
    build.inputs, build.toolchain = used.digest, tables.merge(build.toolchain, used.tools)
  end
  add_metadata(order.recipe, build)
  return build
end

return builds
