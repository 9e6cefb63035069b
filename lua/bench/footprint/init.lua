-- A footprint is what a case used when it last ran, with the state that each of those things was in.
-- states.lua has the kinds of entries.
local json = require "bench.json"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local footprints = {}

---@class bench.Footprint
---@field case string
---@field parts bench.FootprintPart[]
---@field python? string
---@field doubt? string
---@field setting? string
---@field commit? string

local ENTRY = "^%S+ (.*)$"

---@param entry string
---@return string? name of the Python file whose outline it needs
local function outlined_file(entry)
  return entry:match "^def %S+ (.*)$" or entry:match "^module (.*)$" or entry:match "^docstrings (.*)$"
end

---@param entry string
---@return "outside"|"functions"|"inside"
local function group_of(entry)
  return entry:find "^file [^.]" and "outside" or entry:find "^def " and "functions" or "inside"
end

-- The cases of a suite have most parts in common, and each is kept once.
local by_id = setmetatable({}, { __mode = "v" })

---@param states bench.States
---@param entries string[]
---@return bench.FootprintPart[]
function footprints.parts_of(states, entries)
  return tables.map(tables.group(entries, group_of), function(group)
    local found = {}
    for _, entry in ipairs(group) do
      found[entry] = states:of(entry)
    end
    local id = text.sha256(json.encode(found)):sub(1, 16)
    local part = by_id[id] or { id = id, states = found }
    by_id[id] = part
    return part
  end)
end

local compared = setmetatable({}, { __mode = "k" }) -- by states, and by part

---@param part bench.FootprintPart
---@param states bench.States
---@param python? string
---@return table<string, string>
local function changes_in(part, states, python)
  compared[states] = compared[states] or {}
  if not compared[states][part.id] then
    local changes, files = {}, tables.map(tables.keys(part.states), outlined_file)
    if files[1] and python then
      states:outline_all(files, python)
    end
    for entry, known in pairs(part.states) do
      changes[entry] = states:of(entry) ~= known and states:of(entry) or nil
    end
    compared[states][part.id] = changes
  end
  return compared[states][part.id]
end

---@param footprint bench.Footprint
---@param states bench.States of a build
---@return table<string, string> changes the entries that are in another state there, with that state
function footprints.changes(footprint, states)
  local changes = {}
  for _, part in ipairs(footprint.parts) do
    for entry, state in pairs(changes_in(part, states, footprint.python)) do
      changes[entry] = state
    end
  end
  return changes
end

---@param a table<string, string> the changes of one build
---@param b table<string, string> those of another
---@return string[] entries in which the two builds differ
function footprints.differences(a, b)
  return tables.filter(tables.keys(tables.merge(a, b)), function(entry)
    return a[entry] ~= b[entry]
  end)
end

---@param changes table<string, string>
---@return string[] entries that are no part of a build
function footprints.outside(changes)
  return tables.filter(tables.keys(changes), function(entry)
    return group_of(entry) == "outside"
  end)
end

---@param entries string[]
---@return string words
function footprints.describe(entries)
  local words = {}
  for _, entry in ipairs(entries) do
    local name, file = entry:match "^def (%S+) (.*)$"
    local shown = (file or entry:match(ENTRY)):gsub("^%./", "")
    local is_listing = entry:find "^folder " or entry:find "^modules "
    words[name and ("%s in %s"):format(name, shown) or is_listing and "the names in " .. shown or shown] = true
  end
  return text.some(tables.keys(words), 5)
end

return footprints
