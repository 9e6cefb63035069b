-- Works out which settings apply to a row: later rules override earlier ones, field by field.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local rules = {}

---@class bench.Settings
---@field threshold bench.Amount
---@field confidence number
---@field min_difference? bench.Amount
---@field min_events? integer
---@field limit? bench.Amount|false
---@field better? "lower"|"higher"
---@field watch? boolean
---@field ignore? boolean
---@field check? false|fun(row: bench.Row): any, string?

local SETTINGS = text.words "threshold confidence min_difference min_events limit better watch ignore check"

---@param globs? string[]
---@param ... string? names
---@return boolean
local function any_matches(globs, ...)
  for _, glob in ipairs(globs or {}) do
    for index = 1, select("#", ...) do
      local name = select(index, ...)
      if name and text.matches(glob, name) then
        return true
      end
    end
  end
  return globs == nil
end

---@param rule bench.Rule
---@param row bench.Row
---@return boolean
local function selects(rule, row)
  if
    not any_matches(rule.metric --[[@as string[] ]], row.metric, row.stands_for)
    or not any_matches(rule.case --[[@as string[] ]], row.case, row.case:match "^[^[]*")
    or not any_matches(rule.variant --[[@as string[] ]], row.variant)
    or not any_matches(rule.tag --[[@as string[] ]], table.unpack(row.tags or {}))
  then
    return false
  end
  for name, wanted in pairs(rule.params or {}) do
    local value = (row.params or {})[name]
    -- Imported parameters are text.
    if not (tables.contains(wanted, value) or tables.contains(tables.map(wanted, text.spell), text.spell(value))) then
      return false
    end
  end
  return not rule.when or rule.when(row) and true or false
end

---An amount applies only to metrics in its own unit.
---@param value any
---@param unit string the metric's
---@return boolean
local function fits(value, unit)
  local given = type(value) == "table" and value.unit
  if not given or given == "%" then
    return true
  end
  return given == unit or (given == "pt" or given == "ratio") and (unit == "ratio" or unit == "")
end

---@param list bench.Rule[]
---@param row bench.Row
---@param used? table<bench.Rule, boolean> gains the rules that had an effect
---@return bench.Settings
function rules.settings(list, row, used)
  local settings = {}
  for _, rule in ipairs(list) do
    if selects(rule, row) then
      local applies = false
      for _, field in ipairs(SETTINGS) do
        if rule[field] ~= nil and fits(rule[field], row.unit) then
          settings[field], applies = rule[field], true
        end
      end
      -- Whoever sets a threshold or a direction for a metric by name wants to hear of it.
      local names_metric = rule.metric and not tables.contains(rule.metric --[[@as string[] ]], "*")
      if applies and names_metric and (rule.threshold or rule.better) and rule.watch == nil and not rule.default then
        settings.watch = true
      end
      if used and applies then
        used[rule] = true
      end
    end
  end
  return settings
end

return rules
