-- Prepares datasets, and moves them into or out of the page cache.
local cases = require "bench.recipe.cases"
local counters = require "bench.counters"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local placeholders = require "bench.recipe.placeholders"
local sandbox = require "bench.sandbox"
local step = require "bench.recipe.step"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local datasets = {}

local DEFAULT_TIMEOUT = 3600

---@param case bench.Case
---@param build bench.Build
---@param folder string
---@param log_path string
---@return string? problem
---@return bench.Status? status
local function prepare(case, build, folder, log_path)
  local dataset = case.dataset --[[@as bench.Dataset]]
  log.info("preparing the dataset %s", dataset.name)
  local _ <close> = lock.machine(true)
  local ok, problem = fs.remove(folder .. ".done")
  if ok then
    ok, problem = fs.clear(folder)
  end
  if not ok then
    return ("the dataset %s cannot be made: %s"):format(dataset.name, problem), "failed"
  end
  sandbox.allow(folder)
  local places =
    { dataset = folder, dir = folder, build = build.dir, recipe_dir = build.recipe_dir, markers = step.MARKERS }
  local values = tables.merge(places, case.dataset_params)
  return step.run("preparing the dataset " .. dataset.name, dataset.prepare, {
    context = cases.context({ name = dataset.name, params = case.dataset_params }, places),
    values = values,
    cwd = folder,
    env = step.environment(values, build.env, dataset.env),
    timeout = dataset.timeout --[[@as number]] or DEFAULT_TIMEOUT,
    log = log_path,
  })
end

local failures = {} -- by folder, so that each case of a broken dataset does not try again

---A dataset is made in place, since it may hold its own path. It counts only once FOLDER.done holds
---the digest of its definition.
---@param case bench.Case
---@param build bench.Build the head's
---@param store_dir string
---@return string? folder
---@return bench.Failure? failure
---@return bench.Status? status
function datasets.obtain(case, build, store_dir)
  local dataset = case.dataset --[[@as bench.Dataset]]
  local values = tables.merge({ recipe_dir = build.recipe_dir }, case.params)
  store_dir = sandbox.work_dir(store_dir)
  local parent = dataset.dir
    and fs.absolute(placeholders.fill(dataset.dir, values), build.recipe_dir) .. "/bench-datasets"
  local identity = fingerprints.of { store_dir, dataset.where.path, dataset.name, case.dataset_params }
  local name = text.file_name(dataset.name) .. "-" .. identity
  local folder = (parent or store_dir .. "/datasets") .. "/" .. name
  if fs.is_folder(folder) and fs.read(folder .. ".done") == case.dataset_stamp then
    sandbox.allow(folder)
    return folder
  elseif not failures[folder] then
    local log_path = ("%s/logs/dataset-%s.log"):format(store_dir, name)
    errors.must(fs.write(log_path, ""))
    local problem, status = prepare(case, build, folder, log_path)
    if not problem then
      -- On disk before it is called done, and before its write-back can disturb a run.
      fs.walk(folder, function(path, file)
        return file.type ~= "file" or counters.evict(path)
      end)
      errors.must(fs.write(folder .. ".done", case.dataset_stamp, true))
      fs.remove(log_path)
      return folder
    end
    fs.remove(folder)
    failures[folder] = { step.failure(problem, log_path), status }
  end
  return nil, failures[folder][1], failures[folder][2]
end

---Evicts a dataset, and checks that it left memory.
---@param folder string
---@return string? problem
function datasets.evict(folder)
  local size, resident, problem = 0, 0, nil
  ---@param path string
  local function evict(path)
    local status = fs.stat(path) -- a dataset may be a link to data that is kept elsewhere
    if status and status.type == "file" then
      local _, not_evicted = counters.evict(path)
      local bytes, unknown = counters.resident(path)
      size, resident, problem = size + status.size, resident + (bytes or 0), problem or not_evicted or unknown
    end
  end
  fs.walk(folder, function(path, status)
    if status.type == "link" and fs.is_folder(path) then
      fs.walk(path, evict)
    end
    evict(path)
  end)
  if problem then
    return 'cache = "cold" cannot check that the dataset left memory: ' .. problem
  elseif resident > size / 100 then
    return ('cache = "cold" failed: %s of the dataset stays in memory. A file on tmpfs, or one that a process has mapped, cannot be evicted'):format(
      units.format(resident, "B")
    )
  end
end

---Reads what is not in the page cache yet.
---@param folder string
function datasets.warm(folder)
  fs.walk(folder, function(path, status)
    if status.type == "file" and (counters.resident(path) or 0) < status.size then
      local file <close> = io.open(path, "rb")
      repeat
      until not (file and file:read(1 << 18))
    end
  end)
end

return datasets
