-- Divan's table. Its tree of modules, functions and arguments gives the names, and the median is the value.
local bench = require "bench"

local tables, text, units = bench.tables, bench.text, bench.units

local HEADER = "^(%S+)%s+fastest%s+│ slowest%s+│ median"

---@param line string
---@return integer? depth
---@return string row what follows the tree's branch
local function branch_of(line)
  local trunk, row = line:gsub("^(.-)╰─ ", "%1├─ ", 1):match "^(.-)├─ (.*)$"
  local spaces = trunk and trunk:gsub("│", " ")
  return spaces and spaces:find "^ *$" and #spaces // 3 + 1 or nil, row or line
end

---Below a benchmark stand its rates, then sections on allocations, each with a count and then a size.
---@param benchmark table
---@param section? string
---@param median string
local function add_detail(benchmark, section, median)
  local value, unit = units.parse(median)
  if value and section == "alloc" then
    benchmark.more[unit and "bytes_per_op" or "allocations_per_op"] = { value, unit = unit or "count" }
  elseif value and section == "max alloc" and unit then
    benchmark.more.max_bytes_used = { value, unit = unit }
  elseif value and unit == "B/s" then
    benchmark.more.bandwidth = { value, unit = unit, explains = true }
  end
end

bench.format {
  name = "divan",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "fastest%s+│ slowest%s+│ median"
  end,
  read = function(input, out)
    local cargo, path, last, section = bench.cargo_log.new(), nil, nil, nil
    for _, line in input:lines() do
      local depth, row = branch_of(line)
      local cells = tables.map(text.split(row, "│"), text.trim)
      if line:find(HEADER) then
        path = {}
      elseif path and depth then
        local name, fastest = cells[1]:match "^(.-)%s+([%d.]+ %S+)$"
        path = tables.extend(tables.slice(path, 1, depth - 1), { name or cells[1]:match "^(.-)%s%s" or cells[1] })
        local median = cells[6] and fastest and units.parse(cells[3])
        last, section = { name = table.concat(path, "::"), seconds = median, more = {} }, nil
        if median then
          cargo:finish(last)
        elseif not cells[2] and not row:find "(ignored)" then
          cargo:start(last.name) -- it was cut short
        end
      elseif last and cells[6] then
        local first = #cells - 5 -- the tree's trunks look like the columns' rules
        section = cells[first]:match "^([%l ]+):$" or section
        add_detail(last, section, cells[first + 2])
      end
      cargo:follow(line)
    end
    cargo:add_to(out)
  end,
}
