-- CPython's statistics (--enable-pystats): a text file from each process, or the JSON of their sum.
local bench = require "bench"

local tables, text = bench.tables, bench.text

---@param input bench.Input
---@param counts table<string, integer> gains the file's
local function add_counts(input, counts)
  for key, value in pairs(input.json or {}) do
    -- Keys such as _defines and metadata hold other things.
    counts[key] = type(value) == "number" and not key:find "^_" and (counts[key] or 0) + value or counts[key]
  end
  for number, line in input.lines(input.json and { text = "" } or input) do
    local key, value = line:match "^%s*(%a[^:]*):%s*(%d+)%s*$"
    if key then
      key = text.trim(key)
      counts[key] = (counts[key] or 0) + tonumber(value)
    elseif line:find "^%s*opcode%[" then
      input:fail(number, 'expected "key : count". Was the process killed while it wrote?')
    end
  end
end

---@param out bench.Collection
---@param name string
---@param part number
---@param whole number
---@param reading? bench.Reading
local function add_rate(out, name, part, whole, reading)
  if whole > 0 then
    out:add(
      "",
      name,
      part / whole,
      tables.merge({ unit = "ratio", better = "higher", exact = true, events = whole }, reading)
    )
  end
end

---A family's hit rate is as in CPython's own summary. `deferred` stays out of it: in 3.13 it counts
---the misses again.
---@param out bench.Collection
---@param counts table<string, integer>
---@param opcode string such as "opcode[LOAD_ATTR]"
---@return integer hits
local function add_family(out, counts, opcode)
  local hits, misses = counts[opcode .. ".specialization.hit"] or 0, counts[opcode .. ".specialization.miss"] or 0
  local whole = hits + misses + (counts[opcode .. ".execution_count"] or 0)
  add_rate(out, opcode .. ".hit_rate", hits, whole)
  -- These two tell the same story again, so they only explain.
  local explaining = { better = "lower", explains = true }
  add_rate(out, opcode .. ".miss_rate", misses, whole, explaining)
  add_rate(out, opcode .. ".deopt_rate", counts[opcode .. ".specialization.deopt"] or 0, whole, explaining)
  return hits
end

local SHARES = {
  method_cache_hit_rate = { "Object method cache hits", "Object method cache misses" },
  inlined_call_rate = { "Calls to Python functions inlined", "Calls to PyEval_EvalDefault" },
  freelist_rate = { "Object allocations from freelist", "Object allocations" },
}

local SECTIONS = {
  { "Overall", "^([%l_]+_rate)$" },
  { "Specialisation by family", "^opcode%[([%w_]+)%]%.(%l+_rate)$" },
  { "Execution counts", "^opcode%[([%w_]+)%]%.execution_count$", 30 },
  { "Top pairs", "^opcode%[([%w_]+)%]%.pair_count%[([%w_]+)%]$", 20 },
  { "Calls", "^([CF][ar][la][lm][se].*)$" },
  { "Objects", "^Object (.*)$" },
  { "GC", "^(GC%[.*)$" },
}

---For a metric such as opcode[X].hit_rate: which of that family's misses and failures grew.
---@param others bench.Row[]
---@param family string
---@return string[]
local function grown_failures(others, family)
  local grown = tables.map(others, function(other)
    local name = other.metric:sub(1, #family) == family and other.metric:match "%.specialization%.(.*)$"
    local growth = (other.head or 0) - (other.base or 0)
    return name
        and growth > 0
        and (name == "miss" or name == "deopt" or name:find "^failure")
        and { name = name, growth = growth }
      or nil
  end)
  table.sort(grown, function(a, b)
    return a.growth > b.growth or a.growth == b.growth and a.name < b.name
  end)
  return tables.map(grown, function(one)
    return one.name .. " " .. bench.units.difference(one.growth)
  end)
end

bench.format {
  name = "pystats",
  detect = function(input)
    local first = input.text:find("opcode[", 1, true)
    return input:get "Calls to PyEval_EvalDefault"
      or input:get "__nfiles__"
      or first and input.text:find('opcode%[[%w_]+%]%.[%w_.]+"? ?: %d', first)
  end,
  per_folder = function(input)
    return not input.json and not input.json_problem
  end,
  read = function(input, out)
    if input.json_problem and input.text:find "^%s*{" then
      input:fail(nil, "not valid JSON: %s", input.json_problem)
    end
    local counts, families, executed, numbered = {}, {}, 0, false
    for _, file in ipairs(input.others or { input }) do
      add_counts(file, counts)
    end
    for key, count in tables.sorted(counts) do
      local opcode, field = key:match "^opcode%[([%w_]+)%]%.(.*)$"
      local is_number = opcode and opcode:find "^%d+$" ~= nil
      numbered, executed = numbered or is_number, executed + (field == "execution_count" and count or 0)
      families[opcode or ""] = (field == "specializable" or field == "specialization.hit") and opcode
        or families[opcode or ""]
      -- Hundreds of raw counts move by a tenth in an ordinary week, so they only explain.
      out:add("", key, count, { unit = "count", better = false, exact = true, explains = true })
    end
    if executed == 0 then
      input:fail(
        nil,
        "no instruction was counted. Counting starts with sys._stats_on(), or with pyperf's --hook pystats"
      )
    end
    local hits = 0
    for opcode in pairs(families) do
      hits = hits + add_family(out, counts, ("opcode[%s]"):format(opcode))
    end
    add_rate(out, "specialized_rate", hits, executed)
    for name, keys in pairs(SHARES) do
      add_rate(out, name, counts[keys[1]] or 0, (counts[keys[1]] or 0) + (counts[keys[2]] or 0))
    end
    out:case("").numbering = numbered and table.concat(tables.keys(families), " ") or nil
  end,
  sections = SECTIONS,
  numbered = "opcode",
  related = function(row, others)
    local family = row.metric:match "^(.+%]%.)hit_rate$"
    return family and grown_failures(others, family)
      or bench.summary.moved(tables.filter(others, function(other)
        return not other.metric:find "%]%." -- each family has a row of its own
      end))
  end,
}
