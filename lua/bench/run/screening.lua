-- The order in which cases are screened.
--
-- A slow benchmark is mostly slow with all its parameters. So once one case has overrun its share of the time,
-- its relatives wait for all the others. A time limit then cuts off slow cases, and not the end of the list.
local process = require "bench.process"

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
---@param screen fun(work: bench.CaseOnBase): bench.Pause? at which it was to end
function screening.run(list, screen)
  local waiting, at = families_of(list), 1
  while waiting[at] do
    local family, began = waiting[at], process.now()
    local pause = screen(table.remove(family, 1))
    local has_overrun = pause and process.now() - began > OVERRUN * (pause.ends - began)
    if has_overrun and family[1] then
      table.insert(waiting, family)
    end
    at = (has_overrun or not family[1]) and at + 1 or at
  end
end

return screening
