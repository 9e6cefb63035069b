-- `bench compare --format ray`: the lines of Ray's compare_perf_metrics, which lists every worsening.
local bench = require "bench"

local result, tables, text = bench.result, bench.tables, bench.text

---A file's path as Python's pathlib spells it.
---@param side bench.Operand
---@param case string
---@return string
local function path_of(side, case)
  local path = side.found and not side.found.is_tree and side.name or side.name .. "/" .. case
  repeat
    local count
    path, count = path:gsub("/%.?/", "/")
  until count == 0
  return (path:gsub("^%./", ""))
end

---@param side bench.Operand
---@return table<string, any> files by their names when unpacked
local function files_of(side)
  local files = side.found and side.found.is_tree and {} or tables.index(side.result.cases, "name")
  for name in pairs(side.found and side.found.files or {}) do
    files[name:gsub("%.[Gg][Zz]$", "")] = true
  end
  return files
end

---@param name string
---@param base bench.Metric
---@param head bench.Metric
---@param path string
---@return { ratio: number, line: string }?
local function worsening(name, base, head, path)
  local old, new, is_throughput = result.center(base), result.center(head), head.better == "higher"
  if not head.better or base.unit ~= head.unit or new == old or (new < old) ~= is_throughput then
    return nil
  end
  local ratio = old > 0 and new / old or old < 0 and 1 + (new - old) / -old or is_throughput and -math.huge or math.huge
  local size = math.abs(ratio) < math.huge and ("%.2f%%"):format(100 * math.abs(ratio - 1)) or "from zero"
  local kind = is_throughput and "THROUGHPUT" or "LATENCY"
  local line = ("REGRESSION %s: %s (%s) regresses from %s to %s (%s) in %s"):format(
    size,
    name,
    kind,
    text.spell(old),
    text.spell(new),
    size,
    path
  )
  return { ratio = ratio, line = line, is_throughput = is_throughput }
end

---@param report bench.Report
---@return string
local function render(report)
  local old, new, left_out = report.operands[1], report.operands[2], report.is_left_out
  ---@cast left_out -nil
  local lines, files, cases = {}, {}, {}
  for _, side in ipairs { old, new } do
    files[side], cases[side] = files_of(side), tables.index(side.result.cases, "name")
  end
  local turns, lacking, worse = { { new, old }, { old, new } }, {}, {}
  for _, turn in ipairs(turns) do
    local side, other = turn[1], turn[2]
    for file in tables.sorted(files[other]) do
      tables.append(lines, not files[side][file] and ("%s does not have %s"):format(side.name, file))
    end
    for name, case in tables.sorted(cases[other]) do
      local own = cases[side][name] and cases[side][name].metrics or {}
      for metric in
        tables.sorted((files[side][name] or cases[side][name]) and not left_out(name) and case.metrics or {})
      do
        tables.append(lacking, not own[metric] and ("%s does not have %s"):format(path_of(side, name), metric))
        tables.append(
          worse,
          side == new and own[metric] and worsening(metric, case.metrics[metric], own[metric], path_of(new, name))
        )
      end
    end
  end
  table.sort(worse, function(a, b)
    if a.is_throughput ~= b.is_throughput then
      return a.is_throughput
    elseif not a.is_throughput then
      a, b = b, a
    end
    return a.ratio < b.ratio or a.ratio == b.ratio and a.line < b.line
  end)
  tables.extend(tables.extend(lines, lacking), tables.pluck(worse, "line"))
  return table.concat(tables.map(lines, function(line)
    return text.one_line(line) .. "\n"
  end))
end

bench.reporter { name = "ray", only_for = "compare", unjudged = true, render = render }
