-- The tables that a format sorts its metrics into, as Markdown: for one run, or for two side by side.
local markup = require "bench.report.markup"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local sections = {}

---@param section table
---@param head bench.CaseResult
---@param base? bench.CaseResult
---@return string?
local function render_section(section, head, base)
  local names = tables.filter(tables.keys(head.metrics), function(name)
    return name:find(section[2])
  end)
  if section[3] then
    table.sort(names, function(a, b)
      local first, second = result.center(head.metrics[a]), result.center(head.metrics[b])
      return first > second or first == second and a < b
    end)
  end
  local rows = tables.map(tables.slice(names, 1, section[3]), function(name)
    local metric = head.metrics[name]
    local value, cells = result.center(metric), { markup.code(table.concat({ name:match(section[2]) }, " "), true) }
    local before = base
        and base.metrics[name]
        and result.means_the_same(base, head, name)
        and result.center(base.metrics[name])
      or nil
    local change = before
      and (
        metric.unit == "ratio" and units.difference(value - before, "ratio")
        or before > 0 and units.percent(value / before - 1)
      )
    local shown = units.format(value, metric.unit == "ratio" and "ratio" or "")
    return tables.extend(
      cells,
      base and { units.format(before, metric.unit == "ratio" and "ratio" or ""), shown, change or "" } or { shown }
    )
  end)
  local header = base and { "name", "base", "head", "change" } or { "name", "value" }
  local body = markup.table(header, base and "lrrr" or "lr", rows)
  return #rows > 0 and ("<details><summary>%s</summary>\n\n%s\n</details>\n"):format(section[1], body) or nil
end

---@param list table[]
---@param head bench.CaseResult
---@param base? bench.CaseResult
---@return string
function sections.render(list, head, base)
  return table.concat(
    tables.map(list, function(section)
      return render_section(section, head, base)
    end),
    "\n"
  )
end

return sections
