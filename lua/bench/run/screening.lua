-- The order in which cases are screened.
--
-- A slow benchmark is mostly slow with all its parameters. So once one case has overrun its share of the time,
-- its relatives wait for all the others. A time limit then cuts off slow cases, and not the end of the list.
-- A case that was given up for being very slow comes last, after the families that have had only such cases.
local process = require "bench.process"
local tables = require "bench.util.tables"

local screening = {}

local OVERRUN = 2 -- times its share

---@param list bench.CaseOnBase[]
---@return bench.CaseOnBase[][] families the neighbours that differ only in their parameters
local function families_of(list)
  local families, last = {}, nil
  for _, work in ipairs(list) do
    local name = work.case.name:match "^[^[]*"
    if name ~= last then
      families[#families + 1], last = {}, name
    end
    table.insert(families[#families], work)
  end
  return families
end

---@param list bench.CaseOnBase[]
---@param screen fun(work: bench.CaseOnBase, is_last_try: boolean): bench.Pause?, boolean? the pause at which it was to end, and whether it was given up
function screening.run(list, screen)
  local waiting, spent, measured, given_up = {}, {}, {}, {}
  ---@param family bench.CaseOnBase[] goes on for as long as its cases keep to their shares
  local function take_turn(family)
    repeat
      local work, began = table.remove(family, 1), process.now()
      local pause, is_given_up = screen(work, false)
      tables.append(given_up, is_given_up and work)
      spent[family] = (spent[family] or 0) + process.now() - began
      measured[family] = measured[family] or not is_given_up
    until not family[1] or is_given_up or pause and process.now() - began > OVERRUN * (pause.ends - began)
    tables.append(waiting, family[1] and family)
  end
  for _, family in ipairs(families_of(list)) do
    take_turn(family)
  end
  while waiting[1] do
    local least = 1
    for index, family in ipairs(waiting) do
      local other = waiting[least]
      if
        measured[family] == measured[other] and spent[family] < spent[other]
        or measured[family] and not measured[other]
      then
        least = index
      end
    end
    take_turn(table.remove(waiting, least))
  end
  for _, work in ipairs(given_up) do
    screen(work, true)
  end
end

return screening
