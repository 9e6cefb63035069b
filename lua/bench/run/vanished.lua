-- Finds the cases that a recipe used to have, or its suites, and that are gone or have another name now.
local case_list = require "bench.recipe.cases"
local coverage = require "bench.store.coverage"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local vanished = {}

---@class bench.Ended
---@field case string
---@field last bench.PlacedSpan that had it
---@field witness bench.PlacedSpan the first to show that it is gone
---@field reason string

---@param invocation? string
---@return string recipe with its options, but whichever cases were picked
function vanished.recipe_of(invocation)
  return ((invocation or ""):gsub("'\\''", ""):gsub(" %-k '[^']*'", ""):gsub(" %-k %S+", ""))
end

---@param name string
---@param names table<string, any>
---@return string? owner the longest of them that the name is, or lies below
local function owner_among(name, names)
  ---@type string?
  local owner = name
  while owner and not names[owner] do
    owner = owner:match "^(.*)/"
  end
  return owner
end

---@class bench.Witness what a result says of the cases that there are
---@field recipe string
---@field statuses table<string, bench.Status>
---@field listings table<string, table<string, any>> by suite

---@param witness bench.Witness
---@param name string
---@param holder bench.Case
---@return string? reason nil unless the result shows that the benchmark is gone
local function reason_in(witness, name, holder)
  local listing, owner = witness.listings[holder.name], owner_among(name, witness.statuses)
  if owner and witness.statuses[owner] == "skipped" then
    return "its suite now skips it"
  elseif listing and not owner_among(name, listing) then
    return "its suite no longer has it, or has renamed it"
  elseif owner and owner ~= name and witness.statuses[owner] == "ok" then
    return "its harness no longer reports it, or has renamed it"
  end
end

---@param workspace bench.Workspace
---@param spans bench.PlacedSpan[] in the order of storing
---@param last table<string, bench.PlacedSpan> at which each case was last good
---@return bench.Ended[]
function vanished.among(workspace, spans, last)
  local store, settings, witnesses, found, newest = workspace.store, workspace.settings, {}, {}, spans[1]
  ---@param span bench.PlacedSpan
  ---@return bench.Witness
  local function witness_at(span)
    if not witnesses[span.result] then
      local header, listings = results.header(store, span.result), {}
      for suite, names in pairs(header.suites or {}) do
        listings[suite] = {}
        for _, name in ipairs(names) do
          listings[suite][name] = true
        end
      end
      witnesses[span.result] = {
        recipe = vanished.recipe_of(header.invocation),
        statuses = coverage.statuses(store, span.result),
        listings = listings,
      }
    end
    return witnesses[span.result]
  end
  for _, span in ipairs(spans) do
    newest = span.to >= newest.to and span or newest
  end
  local recipe = vanished.recipe_of(settings.invocation)
  for name, span in tables.sorted(last) do
    local holder = case_list.holding(settings.recipe.cases, name)
    ---@param later bench.PlacedSpan
    ---@return string? reason
    local function reason_at(later)
      if holder then
        return later.to > span.to and reason_in(witness_at(later), name, holder) or nil
      end
      local is_later = later.key > span.key and later.to >= span.to
      return is_later and witness_at(later).recipe == recipe and "the recipe no longer has it, or has renamed it" or nil
    end
    -- Another recipe of the project has cases of its own.
    local may_be_gone = holder and holder.name ~= name and not holder.skip and span.to < newest.to
      or not holder and witness_at(span).recipe == recipe
    for _, later in tables.each(may_be_gone and spans) do
      local reason = reason_at(later)
      if reason then
        table.insert(found, { case = name, last = span, witness = later, reason = reason })
        break
      end
    end
  end
  return found
end

return vanished
