-- Works out which settings apply to a row: later rules override earlier ones, field by field.
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local rules = {}

---@class bench.RuleSettings
---@field threshold bench.Amount
---@field confidence number
---@field min_difference? bench.Amount
---@field min_events? integer
---@field limit? bench.Amount|false
---@field better? "lower"|"higher"
---@field watch? boolean
---@field ignore? boolean
---@field check? false|fun(row: bench.CheckedRow): any, string?
---@field estimators bench.Estimator[] all that the rules name, the last one first
---@field detector bench.Detector
---@field false_alarm_rate number
---@field few_pairs_margin? number[]
---@field quantile? number
---@field large_change number
---@field layout_limit number
---@field apart_spreads number
---@field min_history integer
---@field max_history integer
---@field known_flips integer
---@field step_points integer
---@field step_evidence number
---@field creep_confidence number
---@field is_own_confidence? boolean it is not the default

local SETTINGS = text.words [[threshold confidence min_difference min_events limit better watch ignore check detector
  false_alarm_rate few_pairs_margin large_change layout_limit apart_spreads min_history max_history known_flips
  step_points step_evidence creep_confidence quantile]]

local NONE = {}

---@param globs string[]
---@param ... string? names
---@return boolean
local function any_matches(globs, ...)
  for _, glob in ipairs(globs) do
    for index = 1, select("#", ...) do
      local name = select(index, ...)
      if name and text.matches(glob, name) then
        return true
      end
    end
  end
  return false
end

---@param rule bench.Rule
---@param row bench.Row
---@return boolean
local function names(rule, row)
  if
    rule.metric and not any_matches(rule.metric --[[@as string[] ]], row.metric, row.stands_for)
    or rule.case and not any_matches(rule.case --[[@as string[] ]], row.case, row.case:match "^[^[]*")
    or rule.variant and not any_matches(rule.variant --[[@as string[] ]], row.variant)
    or rule.tag and not any_matches(rule.tag --[[@as string[] ]], table.unpack(row.tags or NONE))
  then
    return false
  end
  for name, wanted in pairs(rule.params or NONE) do
    local value = (row.params or {})[name]
    -- Imported parameters are text.
    if not (tables.contains(wanted, value) or tables.contains(tables.map(wanted, text.spell), text.spell(value))) then
      return false
    end
  end
  return true
end

---@param rule bench.Rule
---@param row bench.Row
---@return any is_selected
local function selects(rule, row)
  if rule.default and rule.when and not rule.when(row) then -- far cheaper than globs, and without side effects
    return false
  elseif (rule.metric or rule.case or rule.variant or rule.tag or rule.params) and not names(rule, row) then
    return false
  end
  return not rule.when or rule.default or errors.call(rule.when, tables.copy(row))
end

---An amount applies only to metrics in its own unit.
---@param value table
---@param unit string the metric's
---@return boolean
local function fits(value, unit)
  local given = value.unit
  if not given or given == "%" then
    return true
  end
  return given == unit or (given == "pt" or given == "ratio") and (unit == "ratio" or unit == "")
end

-- By rule, the settings that it has. Every row goes through every rule, and most have only one.
local fields_of = setmetatable({}, {
  __mode = "k",
  __index = function(known, rule)
    known[rule] = tables.filter(SETTINGS, function(field)
      return rule[field] ~= nil
    end)
    return known[rule]
  end,
})

---@param list bench.Rule[]
---@param row bench.Row
---@return bench.RuleSettings settings
---@return bench.Rule[] applied the rules that had an effect
function rules.settings(list, row)
  local settings, applied = { estimators = {} }, {}
  for number = 1, #list do
    local rule = list[number]
    if selects(rule, row) then
      local applies = rule.estimator ~= nil
      if rule.estimator then
        table.insert(settings.estimators, 1, rule.estimator)
      end
      local fields = fields_of[rule]
      for index = 1, #fields do
        local field = fields[index]
        local value = rule[field]
        if type(value) ~= "table" or fits(value, row.unit) then
          settings[field], applies = value, true
        end
      end
      -- Whoever sets a threshold or a direction for a metric by name wants to hear of it.
      local names_metric = not rule.default
        and rule.metric
        and not tables.contains(rule.metric --[[@as string[] ]], "*")
      if applies and names_metric and (rule.threshold or rule.better) and rule.watch == nil then
        settings.watch = true
      end
      settings.is_own_confidence = rule.confidence and not rule.default or settings.is_own_confidence
      applied[#applied + 1] = applies and rule or nil
    end
  end
  return settings, applied
end

---@alias bench.Resolver fun(row: bench.Row): bench.RuleSettings, bench.Rule[]

---@param list bench.Rule[]
---@param remembers? boolean for a caller that asks about the same rows again and again
---@return bench.Resolver
function rules.resolver(list, remembers)
  local known = {}
  return function(row)
    local name = row.case .. "\0" .. row.metric
    local last = known[name]
    if not (last and tables.is_same(last.row, row)) then
      last = { row = row, rules.settings(list, row) }
      known[name] = remembers and last or nil
    end
    return last[1], last[2]
  end
end

---@param settings bench.RuleSettings
---@param row bench.Row
---@return bench.Row row with its direction, and whether it is watched
function rules.apply(settings, row)
  local better = settings.better or row.better
  local applied =
    tables.merge(row, { better = better, watched = settings.watch == true and not settings.ignore and better ~= nil })
  if better or settings.ignore or settings.watch == false then
    applied.undirected = nil
  end
  return applied
end

---The threshold on the scale of the judging, the same whichever side is the base.
---@param settings bench.RuleSettings
---@param base number
---@param head number
---@param relative boolean
---@return number
function rules.tolerance(settings, base, head, relative)
  local threshold, smaller = settings.threshold, math.min(math.abs(base), math.abs(head))
  local least = settings.min_difference and settings.min_difference.value or 0
  local difference = math.max(threshold.unit == "%" and threshold.value * smaller or threshold.value, least)
  return relative and math.log(1 + difference / smaller) or difference
end

---Exactly 1% more reaches a threshold of 1%, however the two were rounded.
---@param size number
---@param tolerance number
---@return boolean
function rules.reaches(size, tolerance)
  return size >= tolerance * (1 - 1e-9)
end

---A little more than one step of the last digit, so that exactly one stays within it.
---@param row bench.Row
---@return number difference that rounding can explain
function rules.rounding(row)
  return (row.resolution or 0) * 1.001
end

local KEPT = text.words [[threshold min_difference min_events confidence better watch ignore
  step_points step_evidence creep_confidence]]

---@param settings bench.RuleSettings|bench.KeptRule
---@return table fields those that a result keeps as they are
local function kept_fields(settings)
  local kept = {}
  for _, field in ipairs(KEPT) do
    kept[field] = settings[field]
  end
  return kept
end

---@param list bench.Rule[]
---@return bench.Rule[] defaults
---@return bench.Rule[] own
function rules.split(list)
  local defaults, own = {}, {}
  for _, rule in ipairs(list) do
    local part = rule.default and defaults or own
    part[#part + 1] = rule
  end
  return defaults, own
end

---What a metric keeps of the recipe's rules. A history that is shown without the recipe then raises
---no alarm that the recipe would not.
---@param list bench.Rule[]
---@param row bench.Row
---@return bench.KeptRule?
function rules.to_keep(list, row)
  local defaults, own = rules.split(list)
  local written = tables.filter(own, function(rule)
    return rule.where -- not --threshold, which is for one call
  end)
  local settings = rules.settings(written, row)
  local kept = tables.merge(kept_fields(settings), { detector = settings.detector and settings.detector.name })
  return next(kept) and (settings.watch or rules.settings(defaults, row).watch) and kept or nil
end

---The settings of a series: the defaults, then what its last result kept, then the other rules.
---@param list bench.Rule[]
---@param row bench.Row
---@param kept? bench.KeptRule
---@return bench.RuleSettings settings
---@return string? lacking the name of a detector that it asks for, and that is not loaded
function rules.with_kept(list, row, kept)
  local defaults, own = rules.split(list)
  local given, name = rules.settings(own, row), kept and kept.detector
  local detector = given.detector or name and plugins.find("detector", name)
  local settings = rules.settings(defaults, row)
  for field, value in pairs(tables.merge(kept and kept_fields(kept), given, { detector = detector })) do
    settings[field] = value
  end
  return settings, not detector and name or nil
end

return rules
