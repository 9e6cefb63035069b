-- Judges the comparisons that people follow, for a static site, which has no judge to ask.
local catalog = require "bench.dashboard.catalog"
local comparison = require "bench.dashboard.comparison"
local glance = require "bench.dashboard.glance"
local log = require "bench.util.log"
local overview = require "bench.dashboard.overview"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local trends = require "bench.history.trends"

local followed = {}

-- Judging every pair of a long history would take far longer than all the rest of its site.
local MOST_ROWS = { findings = 2500, neighbours = 2500, labels = 20000 }
local MOST_LABELS = 20
local MANY_METRICS = 200 -- of one case; only those are judged then that can raise an alarm

---@alias bench.SidePair { [1]: string, [2]: string } the base and the head

---@param store bench.Store
---@param known bench.Catalog
---@return bench.SidePair[] pairs that runs have compared
local function measured_pairs(store, known)
  local found, by_id = {}, tables.index(known.entries, "id")
  for _, entry in ipairs(known.entries) do
    for _, id in ipairs(results.bases(store, entry.id)) do
      tables.append(found, by_id[id] and { by_id[id].side, entry.side })
    end
  end
  return found
end

---@param findings bench.Finding[]
---@return bench.SidePair[]
local function finding_pairs(findings)
  local found = {}
  for _, finding in ipairs(findings) do
    for _, row in ipairs(finding.rows) do
      found[#found + 1] = { overview.sides(finding, row) }
    end
  end
  return found
end

---@param entries bench.CatalogEntry[]
---@return bench.SidePair[]
local function neighbour_pairs(entries)
  return tables.map(entries, function(entry)
    return entry.before and { entry.before, entry.side }
  end)
end

---@param entries bench.CatalogEntry[] of one scope, the newest first
---@return bench.SidePair[] pairs of labelled results: all neighbours, and then any two if they are few
local function label_pairs(entries)
  local labelled = tables.filter(entries, function(entry)
    return entry.label and entry.role == "head"
  end)
  local found = neighbour_pairs(labelled)
  for newer = 1, #labelled <= MOST_LABELS and #labelled or 0 do
    for older = newer + 1, #labelled do
      found[#found + 1] = { labelled[older].side, labelled[newer].side }
    end
  end
  return found
end

---@class bench.Following
---@field store bench.Store
---@field rules bench.Rule[]
---@field catalog bench.Catalog of one project
---@field findings bench.Finding[]
---@field is_alarming fun(case_name: string, metric: string): any
---@field keep fun(name: string, content: string)

---@param site bench.Following
---@param pair bench.SidePair
---@return integer rows
local function write_pair(site, pair)
  local is_narrowed
  ---@param subject bench.Result
  ---@return bench.Result
  local function narrow(subject)
    for _, case in ipairs(subject.cases) do
      local metrics, count = {}, 0
      for name, metric in pairs(case.metrics) do
        metrics[name], count = site.is_alarming(case.name, name) and metric or nil, count + 1
      end
      if count > MANY_METRICS and subject.in_history then
        case.metrics, is_narrowed = metrics, true
      end
    end
    return subject
  end
  local sides = site.catalog.sides
  local report = comparison.report(site.store, site.rules, sides[pair[1]], sides[pair[2]], narrow)
  site.keep(("compare-%s-%s"):format(pair[1], pair[2]), comparison.page(site.store, report, is_narrowed))
  site.keep(("glance-%s-%s"):format(pair[1], pair[2]), glance.page(report))
  return #report.comparisons[1].rows
end

---@param site bench.Following
---@return string[] judged the pairs that it wrote, as "BASE-HEAD"
function followed.write(site)
  local known, is_judged, judged = site.catalog, {}, {}
  catalog.add_neighbours(site.store, known)
  ---@param list bench.SidePair[]
  ---@param rows number that may be judged
  local function write_within(list, rows)
    for _, pair in ipairs(list) do
      local name = table.concat(pair, "-")
      if rows > 0 and not is_judged[name] and pair[1] ~= pair[2] and known.sides[pair[1]] and known.sides[pair[2]] then
        log.status(("%s: comparison %d"):format(known.entries[1].project, #judged + 1))
        rows, is_judged[name], judged[#judged + 1] = rows - math.max(write_pair(site, pair), 5), true, name
      end
    end
  end
  write_within(measured_pairs(site.store, known), math.huge)
  write_within(finding_pairs(site.findings), MOST_ROWS.findings)
  for _, entries in ipairs(tables.group(known.entries, trends.scope_name)) do
    write_within(label_pairs(entries), MOST_ROWS.labels)
    write_within(neighbour_pairs(entries), MOST_ROWS.neighbours)
  end
  return judged
end

return followed
