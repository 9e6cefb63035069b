-- `--across PARAM=VALUE`: finds the cases that differ only in one parameter, and measures them together.
local errors = require "bench.util.errors"
local json = require "bench.json"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local across = {}

---@param choice string
---@return string name
---@return string value
function across.parse(choice)
  local name, value = choice:match "^([^=]+)=(.*)$"
  if not name then
    errors.usage('across takes PARAM=VALUE, such as impl=zarr, not "%s"', choice)
  end
  return name, value
end

---@param cases bench.Case[]
---@param choice string
---@return table[][] groups in each, the case with the value comes first; a case with no counterpart is alone
function across.groups(cases, choice)
  local name, value = across.parse(choice)
  local compared, values, any = {}, {}, false
  local groups = tables.group(cases, function(case)
    local others = tables.merge(case.params, { [name] = "" })
    others.id = (case.workload.params or {})[1] and name ~= "id" and "" or others.id
    return case.params[name] == nil and case or case.workload.name .. json.encode(others)
  end)
  for _, group in ipairs(groups) do
    local reference
    for index, case in ipairs(group) do
      local own = case.params[name] ~= nil and text.spell(case.params[name])
      values[own or ""], reference = own or nil, own == value and index or reference
    end
    if reference then
      table.insert(group, 1, table.remove(group, reference))
      compared[#compared + 1], any = group, any or #group > 1
    else
      for _, case in ipairs(group) do
        table.insert(compared, { case })
      end
    end
  end
  if not any then
    local known = #tables.keys(values) > 0 and "its values are " .. text.some(tables.keys(values), 10)
      or "no case has that parameter"
    errors.usage("across %s: no two cases differ only in %s, with one of them at %s; %s", choice, name, value, known)
  end
  return compared
end

---@param cases bench.Case[] all of a recipe
---@param case bench.Case
---@param choice string
---@return bench.Case[] pair the case that it is compared with, and itself
function across.with_reference(cases, case, choice)
  for _, group in ipairs(across.groups(cases, choice)) do
    if tables.contains(tables.slice(group, 2), case) then
      return { group[1], case }
    end
  end
  return errors.usage(
    "across %s: pick a case with -k that has another value than this, and is otherwise the same",
    choice
  )
end

---@param measurement bench.Measurement
---@param groups bench.Case[][] in each, the others are compared with the first
function across.measure(measurement, groups)
  local head = measurement.head
  local choice = measurement.workspace.settings.across
  local match = { base = head, cases = {}, base_names = {}, across = choice and across.parse(choice) }
  table.insert(measurement.matches, match)
  ---@param cases bench.Case[]
  ---@param pause? bench.Pause
  local function measure(cases, pause)
    local sides = tables.map(cases, function(case)
      return measurement:side(case, "head", measurement.task.revision, measurement.build)
    end)
    local look = measurement:run(sides, pause)
    local reference = look.session.runners[1]
    for index, runner in ipairs(look.session.runners) do
      if #sides == 1 or not reference:is_ok() then
        measurement:keep(head, runner, measurement:match_for(nil))
        measurement:add_confirmer(look, runner, nil, nil, function()
          return { sides[index] }
        end)
      elseif runner == reference then
        measurement:keep(head, runner)
      else
        measurement:keep(head, runner, match)
        for _, pair in ipairs(runner:results_with(reference)) do
          match.base_names[pair[2].name] = pair[1].name
        end
        measurement:add_confirmer(look, runner, head, reference, function()
          return { sides[1], sides[index] }
        end)
      end
    end
    measurement.follow_up:add(look)
  end
  measurement:expect(#groups)
  for _, cases in ipairs(groups) do
    local may_begin, pause = measurement:admit(cases)
    if may_begin then
      measure(cases, pause)
    end
  end
  measurement.follow_up:finish()
end

return across
