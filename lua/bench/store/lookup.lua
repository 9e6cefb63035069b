-- Finds the stored results that a name on the command line stands for.
local coverage = require "bench.store.coverage"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local lookup = {}

---@param store bench.Store
---@param ref string
---@return bench.Repository? repository the one here, or the one that holds the store, if it has the ref
---@return string? sha
function lookup.commit(store, ref)
  for _, folder in ipairs { ".", fs.parent(store.dir) } do
    local repository = git.top(folder) and git.open(folder)
    local sha = repository and repository:resolve(ref)
    if sha then
      return repository or nil, sha
    end
  end
end

---@param store bench.Store
---@param name string
---@param scope bench.Scope
---@return bench.Listing[] listings at least one, the newest first
function lookup.listings(store, name, scope)
  local listings = results.named(store, name, scope, function(ref)
    return (select(2, lookup.commit(store, ref)))
  end)
  if #listings == 0 then
    errors.usage('no result in %s has the id, label or commit "%s". bench show --list lists them', store.dir, name)
  end
  return listings
end

---@param listings bench.Listing[]
---@return bench.Listing listing the latest as head, of the default variant if there is one
local function best(listings)
  local heads = tables.filter(listings, function(listing)
    return listing.role == "head"
  end)
  return tables.filter(heads, function(listing)
    return listing.variant == "default"
  end)[1] or heads[1] or listings[1]
end

---@param store bench.Store
---@param name string
---@param scope bench.Scope
---@return string id of the best result, which is not loaded
function lookup.id(store, name, scope)
  return best(lookup.listings(store, name, scope)).id
end

---@param store bench.Store
---@param listings bench.Listing[]
---@return bench.Result
function lookup.best(store, listings)
  return results.load(store, best(listings).id) --[[@as bench.Result]]
end

---@param store bench.Store
---@param subject bench.Result whose unaffected cases gain the values that they had when they were last measured
local function carry_values(store, subject)
  local measured, loaded = {}, {}
  for index, case in ipairs(subject.cases) do
    local since = case.unaffected_since
    if since then
      measured[since] = measured[since] or coverage.measured(store, subject, since)
      local id = (measured[since][case.name] or {}).id
      if id then
        loaded[id] = loaded[id] or tables.index(results.load(store, id).cases, "name")
        subject.cases[index] = tables.merge(loaded[id][case.name], { unaffected_since = since })
      end
    end
  end
end

---The best result, with the cases that the commit has only in earlier results.
---@param store bench.Store
---@param listings bench.Listing[]
---@return bench.Result
function lookup.whole(store, listings)
  local subject = lookup.best(store, listings)
  local present, loaded = tables.index(subject.cases, "name"), {}
  for name, case in
    tables.sorted(#listings > 1 and subject.commit and coverage.measured(store, subject, subject.commit) or {})
  do
    if not present[name] then
      loaded[case.id] = loaded[case.id] or tables.index(results.load(store, case.id).cases, "name")
      table.insert(subject.cases, loaded[case.id][name])
    end
  end
  carry_values(store, subject)
  return subject
end

return lookup
