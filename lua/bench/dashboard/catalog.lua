-- The results that can be picked, and the sides of comparisons that they stand for.
--
-- A side is a commit or label in one project, variant and environment, as `bench compare` would take its name.
-- A result that this name would not find, such as a working tree or an earlier try, is a side of its own.
local json = require "bench.json"
local names = require "bench.dashboard.names"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"
local trends = require "bench.history.trends"

local catalog = {}

---@class bench.CatalogEntry: bench.FullListing
---@field side string
---@field operand string its name for `bench compare`
---@field before? string the side that comes before it in its history

---@class bench.Catalog
---@field entries bench.CatalogEntry[] the newest first
---@field sides table<string, bench.CatalogEntry[]>

---@param store bench.Store
---@param scope bench.Scope
---@return bench.Catalog
function catalog.of(store, scope)
  local entries, sides, has_head = results.list_in_full(store, scope), {}, {}
  ---@cast entries bench.CatalogEntry[]
  for _, entry in ipairs(entries) do
    local point = entry.commit_sha or entry.label or entry.id
    local side = names.side(entry, point)
    if not entry.dirty then
      sides[side] = tables.extend(sides[side] or {}, { entry })
    end
    local is_apart = entry.dirty or entry.role == "head" and has_head[side]
    has_head[side] = has_head[side] or entry.role == "head" and not entry.dirty
    entry.operand = is_apart and entry.id or point
    entry.side = names.side(entry, entry.operand)
    sides[entry.side] = sides[entry.side] or { entry }
  end
  return { entries = entries, sides = sides }
end

---@param store bench.Store
---@param known bench.Catalog its entries gain `before`
function catalog.add_neighbours(store, known)
  for _, entries in ipairs(tables.group(known.entries, trends.scope_name)) do
    local by_id, before = tables.index(entries, "id"), nil
    for _, stops in ipairs(series.timeline(store, entries[1]).places) do
      for _, stop in ipairs(stops) do
        (by_id[stop.result] or {}).before = before
      end
      before = stops[1].aside and before or names.side(entries[1], series.point_name(stops[1]))
    end
  end
end

---@param known bench.Catalog
---@param judged? string[] the comparisons that a static site has
---@return string json
function catalog.encode(known, judged)
  local listings = tables.map(known.entries, function(entry)
    return tables.merge(entry, { id = names.result(entry.id) })
  end)
  return json.encode { listings = listings, judged = judged }
end

return catalog
