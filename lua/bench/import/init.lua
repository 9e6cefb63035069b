-- `bench import`: each path is stored as a whole, or not at all.
local Input = require "bench.read.input"
local acceptances = require "bench.store.acceptances"
local dates = require "bench.util.dates"
local describer = require "bench.import.commits"
local errors = require "bench.util.errors"
local footprints = require "bench.store.footprints"
local fs = require "bench.fs"
local log = require "bench.util.log"
local lookup = require "bench.store.lookup"
local naming = require "bench.import.naming"
local output_dirs = require "bench.report.output_dir"
local parts = require "bench.import.parts"
local reader = require "bench.read"
local remembered = require "bench.store.findings"
local results = require "bench.store.results"
local stored_parts = require "bench.store.parts"
local tables = require "bench.util.tables"
local upload = require "bench.import.upload"

local importer = {}

---@param store bench.Store
---@param options table
---@return table fields that the command line sets
local function given_fields(store, options)
  local given = {
    label = options.label,
    commit = options.commit,
    project = options.project,
    variant = options.variant,
    environment = options.environment,
  }
  given.date = options.date and dates.format(dates.parse(options.date))
  local repository, sha
  if options.commit then
    repository, sha = lookup.commit(store, options.commit)
  end
  if repository and sha then
    given.commit, given.commit_info, given.position = sha, repository:commit(sha), repository:position(sha)
  end
  return given
end

---@class bench.Imported
---@field added string[] ids
---@field known string[]
---@field is_new table<string, boolean> by id
---@field status integer
---@field warnings bench.Warning[]
---@field works table<string, bench.Shard> a shard of each run that parts came from

---@return bench.Imported
local function new_outcome()
  return { added = {}, known = {}, is_new = {}, works = {}, warnings = {}, status = 0 }
end

---Call it within a transaction.
---@param store bench.Store
---@param found { results: table[], extras: table, label?: string, describe?: fun(subject: bench.Result) }
---@param given table
---@param outcome bench.Imported
local function take(store, found, given, outcome)
  local own_fields = naming.settle(store, found.results, given, (given.label or found.label) ~= nil)
  for _, one in ipairs(found.results) do
    if not one.shard and (one.id or one.cases[1]) then
      local subject = reader.complete(one, own_fields[one] or given, { label = found.label })
      if found.describe and not one.id then
        found.describe(subject)
      end
      outcome.is_new[subject.id] = results.insert(store, subject) or outcome.is_new[subject.id]
      table.insert(outcome.is_new[subject.id] and outcome.added or outcome.known, subject.id)
    end
  end
  for _, part in ipairs(parts.of(found.results, found.extras.comparisons or {})) do
    outcome.works[part.shard.work] = part.shard
    tables.extend(outcome.known, not stored_parts.add(store, part) and tables.pluck(part.results, "id") or nil)
  end
  for _, comparison in ipairs(found.extras.comparisons or {}) do
    if outcome.is_new[comparison.head] then
      results.insert_comparison(store, comparison)
    end
  end
  for _, acceptance in ipairs(found.extras.acceptances or {}) do
    acceptances.add(store, acceptance)
  end
  for _, finding in ipairs(found.extras.known_findings or {}) do
    remembered.adopt(store, finding)
  end
  if found.extras.footprints then
    footprints.adopt(store, found.extras.footprints, found.extras.footprint_parts or {})
  end
end

---@param store bench.Store
---@param path string
---@param options table
---@param case_name? string
---@return bench.Imported
local function import_path(store, path, options, case_name)
  local given, outcome, count = given_fields(store, options), new_outcome(), 0
  local describe = describer(store)
  ---@param found { results: table[], extras: table, label?: string }
  local function take_checked(found)
    count = count + #found.results
    if count > 1 and (given.commit or given.label or given.date) then
      errors.usage("%s holds several results, so --commit, --label and --date cannot name them all", path)
    end
    take(
      store,
      { results = found.results, extras = found.extras, label = found.label, describe = describe },
      given,
      outcome
    )
  end
  local start = Input.peek(path, options)
  local warnings = start and store:transaction(function()
    return reader.stream(start, take_checked)
  end)
  if warnings then
    outcome.warnings = warnings
    return outcome
  end
  local found = reader.read(path, options, case_name)
  if not (found.extras.acceptances or found.extras.known_findings or found.extras.footprints) then
    reader.insist(found)
  end
  reader.tell(found)
  outcome.warnings = found.warnings
  outcome.status = next(found.broken) and errors.USAGE or 0
  for one, folder in pairs(found.origins) do
    output_dirs.take_artifacts(one, folder, store.dir)
  end
  store:transaction(function()
    take_checked(tables.merge(found, { label = #found.results == 1 and reader.label(path) or nil }))
  end)
  return outcome
end

---Whole commits are stored as they come. The cases of one commit wait for all the other parts.
---@param store bench.Store
---@param shard bench.Shard
---@param outcome bench.Imported
local function join_parts(store, shard, outcome)
  local known, waiting, present = stored_parts.of(store, shard.work), {}, {}
  for index, part in tables.sorted(known) do
    tables.append(waiting, part ~= true and part)
    present[index] = part ~= true or nil
  end
  local missing = parts.missing(shard.by == "case" and #waiting > 0 and present or known, shard.count)
  if not missing or shard.by ~= "case" then
    local joined, comparisons = parts.join(waiting)
    outcome.is_new = {} -- a joined result that came in the same file has its comparisons already
    take(store, { results = joined, extras = { comparisons = comparisons } }, {}, outcome)
    stored_parts.mark_joined(store, shard.work)
  end
  if missing then
    log.error("%s. The others are kept until that is imported", missing)
    outcome.status = errors.USAGE
  end
end

---@param store bench.Store
---@param outcome bench.Imported
local function join_all(store, outcome)
  for _, shard in tables.sorted(outcome.works) do
    store:transaction(function()
      join_parts(store, shard, outcome)
    end)
  end
end

---Stores all of an upload, or none.
---@param store bench.Store
---@param body string a JSON report
---@param learn fun(store: bench.Store, ancestry: bench.Ancestry) is called once its results are in
---@return bench.Imported
function importer.upload(store, body, learn)
  local outcome = new_outcome()
  store:hold_in_memory(2 * #body)
  store:transaction(function()
    upload.each_part(body, function(found)
      take(store, found, {}, outcome)
      for _, ancestry in tables.each(found.extras.ancestry) do
        learn(store, ancestry)
      end
    end)
  end)
  join_all(store, outcome)
  return outcome
end

---@param store bench.Store
---@param paths string[]
---@param options table
---@return bench.Imported
function importer.paths(store, paths, options)
  local outcome = new_outcome()
  -- Files that are named after their runs, and hold no names, are runs of one case.
  local are_runs = (#paths > 1 or options.label or options.commit) and #tables.group(paths, fs.name) == #paths
  for _, path in ipairs(paths) do
    local ok, one = errors.catch(import_path, store, path, options, are_runs and "results" or nil)
    if ok then
      outcome.works = tables.merge(outcome.works, one.works)
      tables.extend(outcome.added, one.added)
      tables.extend(outcome.known, one.known)
      tables.extend(outcome.warnings, one.warnings)
    elseif one.status == errors.USAGE then
      log.error("%s", one.message)
    else
      error(one)
    end
    outcome.status = math.max(outcome.status, one.status)
  end
  reader.warn(outcome.warnings)
  join_all(store, outcome)
  return outcome
end

return importer
