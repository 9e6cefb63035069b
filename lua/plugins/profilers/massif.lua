-- The heap at its peak, by the function that allocated, in every process. Each counts with its own peak.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

---The tree has the allocating functions at its top, and their callers below them.
---@param content string
---@param stacks bench.Stacks gains those of the peak
local function add_peak(content, stacks)
  -- It marks a peak only when memory is freed, so every snapshot has a tree.
  local tree, most = "", -1
  for bytes, own in (content .. "\n#"):gmatch "\nmem_heap_B=(%d+)\n(.-)\n#" do
    local heap = math.tointeger(bytes) or 0
    tree, most = heap > most and own or tree, math.max(heap, most)
  end
  local outwards = {}
  for indent, callers, bytes, about in tree:gmatch "( *)n(%d+): (%d+) ([^\n]*)" do
    local depth, name = #indent, about:match "^0x%x+: (.*)"
    local object = name and name:match "^%?%?%? %(in (.*)%)$"
    outwards[depth] = object and "[" .. object .. "]"
      or name and name:gsub(" %(in [^)]*%)$", ""):gsub(";", ",")
      or false
    if callers == "0" then
      local inwards = {}
      for level = depth, 1, -1 do
        tables.append(inwards, outwards[level])
      end
      local stack = inwards[1] and table.concat(inwards, ";") or "[unknown]"
      stacks[stack] = (stacks[stack] or 0) + tonumber(bytes)
    end
  end
end

bench.profiler {
  name = "massif",
  order = 30,
  exact = true,
  suits = function(case)
    return case.wants == "memory"
  end,
  profile = function(command, case)
    if not bench.process.which "valgrind" then
      return nil, "valgrind is not installed (the package is valgrind)"
    end
    local ok, problem = case.run(
      tables.flatten(
        bench.process.which "valgrind",
        text.words "--quiet --tool=massif --trace-children=yes --time-unit=B --detailed-freq=1 --threshold=0.05 --peak-inaccuracy=0.5 --demangle=no --read-inline-info=yes --fullpath-after=",
        "--massif-out-file=" .. case.folder:gsub("%%", "%%%%") .. "/heap.%p",
        command
      )
    )
    local stacks = {}
    for _, name in tables.each(ok and fs.list(case.folder)) do
      add_peak(name:find "^heap%." and fs.read(case.folder .. "/" .. name) or "", stacks)
    end
    return ok and stacks or nil, problem or { unit = "B", least = 64 << 10 }
  end,
}
