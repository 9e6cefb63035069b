-- `bench import`: each path is stored as a whole, or not at all.
local comparing = require "bench.plan.comparing"
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local intake = require "bench.intake"
local log = require "bench.util.log"
local lookup = require "bench.plan.lookup"
local parts = require "bench.plan.parts"
local records = require "bench.plan.records"
local results = require "bench.store.results"
local series = require "bench.store.series"
local stored_parts = require "bench.store.parts"
local tables = require "bench.util.tables"

local importing = {}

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
  local repository, sha = lookup.commit(store, options.commit or "")
  if options.commit and repository and sha then
    given.commit, given.commit_info, given.position = sha, repository:commit(sha), repository:position(sha)
  end
  return given
end

---@class bench.Imported
---@field added string[] ids
---@field known string[]
---@field status integer
---@field works table<string, bench.Shard> a shard of each run that parts came from

---@param store bench.Store
---@param found bench.Intake
---@param given table
---@param outcome bench.Imported
function importing.store(store, found, given, outcome)
  local added, is_alone = {}, #found.results == 1
  if not is_alone and (given.commit or given.label or given.date) then
    errors.usage(
      "%s holds %d results, so --commit, --label and --date cannot name them all",
      found.path,
      #found.results
    )
  end
  for _, one in ipairs(found.results) do
    if found.origins[one] then
      records.take_artifacts(one, found.origins[one], store.dir)
    end
  end
  store:transaction(function()
    for _, one in ipairs(found.results) do
      if not one.shard then
        local subject = intake.complete(one, given, { label = is_alone and intake.label(found.path) or nil })
        added[subject.id] = results.insert(store, subject)
        table.insert(added[subject.id] and outcome.added or outcome.known, subject.id)
      end
    end
    for _, part in ipairs(parts.of(found.results, found.extras.comparisons or {})) do
      outcome.works[part.shard.work] = part.shard
      tables.extend(outcome.known, not stored_parts.add(store, part) and tables.pluck(part.results, "id") or nil)
    end
    for _, comparison in ipairs(found.extras.comparisons or {}) do
      if added[comparison.head] then
        results.insert_comparison(store, comparison)
      end
    end
    for _, acceptance in ipairs(found.extras.acceptances or {}) do
      series.accept(store, results.series_key(store, acceptance, acceptance.case, acceptance.metric), acceptance)
    end
  end)
end

---Whole commits are stored as they come. The cases of one commit wait for all the other parts.
---@param store bench.Store
---@param shard bench.Shard
---@param outcome bench.Imported
local function join_parts(store, shard, outcome)
  local known, waiting, present = stored_parts.of(store, shard.work), {}, {}
  for index, part in tables.sorted(known) do
    waiting[#waiting + 1], present[index] = part ~= true and part or nil, part ~= true or nil
  end
  local missing = parts.missing(shard.by == "case" and #waiting > 0 and present or known, shard.count)
  if not missing or shard.by ~= "case" then
    local joined, comparisons = parts.join(waiting)
    for _, subject in ipairs(joined) do
      table.insert(results.insert(store, subject) and outcome.added or outcome.known, subject.id)
    end
    for _, comparison in ipairs(comparisons) do
      results.insert_comparison(store, comparison)
    end
    stored_parts.mark_joined(store, shard.work)
  end
  if missing then
    log.error("%s. The others are kept until that is imported", missing)
    outcome.status = errors.USAGE
  end
end

---@param store bench.Store
---@param paths string[]
---@param options table
---@return bench.Imported
function importing.paths(store, paths, options)
  local outcome = { added = {}, known = {}, works = {}, status = 0 }
  local given = given_fields(store, options)
  -- Files that are named after their runs, and hold no names, are runs of one case.
  local are_runs = (#paths > 1 or options.label or options.commit) and #tables.group(paths, fs.name) == #paths
  for _, path in ipairs(paths) do
    local ok, raised = errors.catch(function()
      local found = intake.read(path, options, are_runs and "results" or nil)
      if not found.extras.acceptances then
        intake.insist(found)
      end
      comparing.tell(found)
      outcome.status = next(found.broken) and errors.USAGE or outcome.status
      importing.store(store, found, given, outcome)
    end)
    if not ok and raised.status ~= errors.USAGE then
      error(raised)
    elseif not ok then
      log.error("%s", raised.message)
      outcome.status = errors.USAGE
    end
  end
  for _, shard in tables.sorted(outcome.works) do
    store:transaction(function()
      join_parts(store, shard, outcome)
    end)
  end
  return outcome
end

return importing
