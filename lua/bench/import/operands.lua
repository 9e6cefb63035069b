-- `bench compare`: finds its two sides, in files or in the store, and what came before them.
local Store = require "bench.store"
local errors = require "bench.util.errors"
local evidence = require "bench.import.evidence"
local fs = require "bench.fs"
local log = require "bench.util.log"
local lookup = require "bench.store.lookup"
local naming = require "bench.import.naming"
local reader = require "bench.read"
local result = require "bench.core.result"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local versions = require "bench.import.versions"

local operands = {}

---@class bench.Operand
---@field name string as it was given
---@field result bench.Result
---@field found? bench.Found nil for a stored result

---@param found bench.Found
---@return table[] results without the bases that a report holds
local function heads_of(found)
  local heads = tables.filter(found.results, function(one)
    return one.role ~= "base"
  end)
  return heads[1] and heads or found.results
end

---@param path string
---@param options table
---@param case_name string
---@param may_be_empty? boolean if it is a folder
---@param other? bench.Operand the side that is known already
---@return bench.Operand
local function from_files(path, options, case_name, may_be_empty, other)
  local found = reader.read(path, options, case_name)
  reader.tell(found)
  if not (may_be_empty and found.is_tree) then
    reader.insist(found)
  end
  local heads = heads_of(found)
  local last = heads[#heads] or { cases = {} }
  if #heads > 1 then
    log.warn("%s holds %d results; the last one is compared", path, #heads)
  end
  if other then
    naming.align(last, other.result)
  end
  local conditions = last.conditions or {}
  local whole = last.id and last
    or tables.merge(reader.SCOPE, last, { label = path, machine = conditions.machine, platform = conditions.platform })
  whole.conditions = nil
  result.settle(result.new(whole))
  return { name = path, result = whole, found = found }
end

---@param paths string[]
---@param options table
---@param old bench.Operand
---@param case_name string
---@return bench.Past
local function past_of_files(paths, options, old, case_name)
  local earlier = {}
  for _, path in ipairs(paths) do
    local ok, found = errors.catch(reader.read, path, options, case_name)
    for _, message in tables.sorted(ok and found.broken or { found.message }) do
      log.warn("left out of the history: %s", message)
    end
    for _, one in tables.each(ok and heads_of(found)) do
      local is_later = #found.results > 1 and one.date and old.result.date <= one.date
      local platform = one.platform or (one.conditions or {}).platform
      local is_foreign = #found.results > 1 and platform and platform ~= (old.result.platform or platform)
      naming.align(one, old.result)
      tables.append(earlier, not (is_later or is_foreign) and tables.index(one.cases, "name"))
    end
  end
  log.detail("the history has %s", text.count(#earlier, "result"))
  return {
    values = function(case, name)
      local wanted = case.metrics[name]
      return tables.map(earlier, function(cases)
        local other = cases[case.name]
        local metric = other and other.metrics[name]
        local is_same = metric and metric.unit == wanted.unit and result.means_the_same(other, case, name)
        return is_same and result.center(metric) or nil
      end)
    end,
  }
end

---@param options table
---@param may_be_empty? boolean a folder with no results is a side too
---@return bench.Operand old
---@return bench.Operand new
---@return bench.Past? past
---@return bench.Store? store to close when the past is no longer needed
function operands.find(options, may_be_empty)
  local case_name, store = reader.unpacked_name(fs.name(options.new)), nil
  for _, path in ipairs(options.history or {}) do
    if not fs.exists(path) then
      errors.usage("--history: there is no %s", path)
    end
  end
  for _, name in ipairs { options.old, options.new } do
    if not fs.exists(name) and not Store.exists(Store.locate(options.store)) then
      errors.usage(
        "there is no file or folder %s, and no store at %s to look it up in",
        name,
        Store.locate(options.store)
      )
    end
    store = store or not fs.exists(name) and Store.existing(options.store) or nil
  end
  local news = {}
  local new, old
  if fs.exists(options.old) then
    old = from_files(options.old, options, case_name, may_be_empty)
  end
  if store and not fs.exists(options.new) then
    news = lookup.listings(store, options.new, options)
    new = { name = options.new, result = lookup.whole(store, news) }
  else
    new = from_files(options.new, options, case_name, may_be_empty, old)
  end
  reader.warn(tables.flatten(old and old.found.warnings, new.found and new.found.warnings))
  local past
  if store and not old then
    old = { name = options.old }
    old.result, new.result = evidence.best(store, lookup.listings(store, options.old, options), news, new.result)
    past = series.past(store, old.result, new.result)
  end
  if options.history then
    past = past_of_files(versions.before(options.history, options.old, options.new), options, old, case_name)
  end
  return old, new, past, store
end

return operands
