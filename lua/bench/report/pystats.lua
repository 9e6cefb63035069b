-- CPython's statistics as Markdown tables, for one run or for two side by side.
local markdown = require "bench.report.markdown"
local result = require "bench.result"
local tables = require "bench.util.tables"
local units = require "bench.util.units"

local pystats = {}

-- Each section: its title, the pattern of its metrics' names, and how many of the largest to show.
pystats.SECTIONS = {
  { "Overall", "^([%l_]+_rate)$" },
  { "Specialisation by family", "^opcode%[([%w_]+)%]%.(%l+_rate)$" },
  { "Execution counts", "^opcode%[([%w_]+)%]%.execution_count$", 30 },
  { "Top pairs", "^opcode%[([%w_]+)%]%.pair_count%[([%w_]+)%]$", 20 },
  { "Calls", "^([CF][ar][la][lm][se].*)$" },
  { "Objects", "^Object (.*)$" },
  { "GC", "^(GC%[.*)$" },
}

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
    local value, cells = result.center(metric), { markdown.code(table.concat({ name:match(section[2]) }, " "), true) }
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
  local body = markdown.table(header, base and "lrrr" or "lr", rows)
  return #rows > 0 and ("<details><summary>%s</summary>\n\n%s\n</details>\n"):format(section[1], body) or nil
end

---@param head bench.CaseResult
---@param base? bench.CaseResult
---@return string
function pystats.render(head, base)
  return table.concat(
    tables.map(pystats.SECTIONS, function(section)
      return render_section(section, head, base)
    end),
    "\n"
  )
end

return pystats
