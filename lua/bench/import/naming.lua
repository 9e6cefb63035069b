-- Keeps each series under one name and variant, whatever else its files hold.
--
-- A reader names a case as briefly as its file allows, so a file that has grown may name it otherwise. Its
-- `full_name` stays the same. Likewise the first `platform` of a history has the default variant, and others get their own.
local reader = require "bench.read"
local results = require "bench.store.results"
local series = require "bench.store.series"
local tables = require "bench.util.tables"

local naming = {}

---@param cases bench.CaseResult[]
---@param name_of fun(case: bench.CaseResult): string? is asked of those with a full name
local function rename(cases, name_of)
  local taken, rest = {}, {}
  for _, case in ipairs(cases) do
    local name = case.full_name and name_of(case)
    if name and not taken[name] then
      case.name, taken[name] = name, true
    else
      table.insert(rest, case)
    end
  end
  for _, case in ipairs(rest) do
    case.name = taken[case.name] and (case.full_name or case.name .. " (2)") or case.name
  end
end

---@param subject table a result that was read from a file; its cases get the names that the other has for them
---@param other bench.Result
function naming.align(subject, other)
  local names = {}
  for _, case in ipairs(subject.id and {} or other.cases) do
    names[case.full_name or false] = case.name
  end
  rename(subject.cases, function(case)
    return names[case.full_name]
  end)
end

---@param one table a result that is not whole yet
---@param given table fields from the command line
---@return bench.Scope
local function scope_of(one, given)
  local fields = tables.merge(reader.SCOPE, one, given)
  return { project = fields.project, environment = fields.environment, variant = fields.variant or "default" }
end

---@param list table[] results
---@param given table
---@return table[][] groups with the same scope
local function by_scope(list, given)
  return tables.group(list, function(one)
    local scope = scope_of(one, given)
    return table.concat({ scope.project, scope.environment, scope.variant }, "\0")
  end)
end

---@param store bench.Store
---@param same table[] results of one scope
---@param given table
local function continue_series(store, same, given)
  local owners, names = series.full_names(store, scope_of(same[1], given)), {}
  for name, full_name in tables.sorted(owners) do
    names[full_name] = name
  end
  ---@param case bench.CaseResult
  ---@return string
  local function name_of(case)
    local full_name = case.full_name --[[@as string]]
    if not names[full_name] then
      local long = full_name:gsub(" %b[]$", "") -- a series that was stored without a full name may be called so
      names[full_name] = owners[long] == false and long or not owners[case.name] and case.name or full_name
      owners[names[full_name]] = full_name
    end
    return names[full_name]
  end
  for _, one in ipairs(same) do
    rename(one.cases, name_of)
  end
end

---@param one table
---@return string?
local function platform_of(one)
  return one.conditions and one.conditions.platform
end

---@param store bench.Store
---@param platforms table[][] results of one scope
---@param given table
---@return string? platform whose series have the scope's own variant
local function holder_among(store, platforms, given)
  local is_used, last = results.last_platform(store, scope_of(platforms[1][1], given))
  if last and not (given.variant and not platforms[2]) then
    return last
  elseif platforms[2] then -- what was stored without a platform is that of the one whose files are known
    platforms = tables.filter(is_used and platforms or {}, function(same)
      return results.has(store, reader.complete(same[1], given).id)
    end)
  end
  return #platforms == 1 and platform_of(platforms[1][1]) or nil
end

---@param store bench.Store
---@param same table[] results of one scope, each with a platform
---@param given table
---@param fields table<table, table> gains what is given for each result
local function keep_platforms_apart(store, same, given, fields)
  local platforms, scope = tables.group(same, platform_of), scope_of(same[1], given)
  local holder = holder_among(store, platforms, given)
  for _, own in ipairs(platforms) do
    local platform = platform_of(own[1])
    local variant = scope.variant == "default" and platform or scope.variant .. "-" .. platform
    if platform ~= holder or results.last_platform(store, tables.merge(scope, { variant = variant })) then
      for _, one in ipairs(own) do
        fields[one] = tables.merge(given, { variant = variant })
      end
    end
  end
end

---@param store bench.Store
---@param list table[] results that were read from one path; their cases may be renamed
---@param given table fields from the command line
---@param is_labelled boolean
---@return table<table, table> given for those results that get another variant
function naming.settle(store, list, given, is_labelled)
  local fields = {}
  -- Results that only have labels follow each other by the user's word, as the releases of a runtime do.
  local of_platforms = tables.filter(list, function(one)
    return not one.id and platform_of(one) and (one.commit or given.commit or not is_labelled)
  end)
  for _, same in ipairs(by_scope(of_platforms, given)) do
    keep_platforms_apart(store, same, given, fields)
  end
  local named = tables.filter(list, function(one)
    return not one.id and tables.pluck(one.cases, "full_name")[1]
  end)
  local by_variant = tables.group(named, function(one)
    return (fields[one] or given).variant or ""
  end)
  for _, own in ipairs(by_variant) do
    for _, same in ipairs(by_scope(own, fields[own[1]] or given)) do
      continue_series(store, same, fields[own[1]] or given)
    end
  end
  return fields
end

return naming
