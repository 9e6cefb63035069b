-- The size of a build's programs and libraries, by section and symbol.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

---Those whose size is the metric; or else those that the command names; or else all programs and libraries.
---@param command string[]
---@param case bench.ProfiledCase
---@return string[] paths
local function files_of(command, case)
  local sized, named, all, words = {}, {}, {}, " " .. table.concat(command, " ") .. " "
  fs.walk(case.build, function(path, status)
    local kind = status.type == "file" and (fs.read(path, 18) or ""):match "^\127ELF............(.)"
    local is_named = kind and words:find("[%s/'\"<]" .. text.escape_pattern(fs.name(path)) .. "[%s'\")|;]")
    tables.append(sized, kind and status.size == case.metrics[case.metric] and not sized[1] and path)
    tables.append(named, is_named and path)
    tables.append(all, (kind == "\2" or kind == "\3") and not path:find "/CMakeFiles/" and path)
    return fs.name(path) ~= ".git"
  end)
  return sized[1] and sized or named[1] and named or all
end

---@param path string
---@param name string
---@param stacks bench.Stacks gains it
---@return boolean has_symbols
local function add_file(path, name, stacks)
  local listing, problem = bench.process.output(
    { "readelf", "--wide", "--sections", "--syms", path },
    { env = { LC_ALL = "C" } }
  )
  listing = listing or bench.fail("%s", problem)
  local sections, left, seen = {}, fs.stat(path).size, {}
  for number, section, kind, size in listing:gmatch "%[ *(%d+)%] (%S+) +(%u[%w_]*) +%x+ %x+ (%x+)" do
    sections[number] = kind ~= "NOBITS" and number ~= "0" and { name = section, left = tonumber(size, 16) } or nil
  end
  for address, size, number, symbol in listing:gmatch "\n *%d+: (%x+) +(%w+) %u+ +%u+ +%u+ +(%d+) ([^\n@ ]+)" do
    local section, bytes = sections[number], tonumber(size)
    -- Two names for the same bytes count once.
    if section and bytes > 0 and not seen[number .. address] then
      local stack = ("%s;%s;%s"):format(name, section.name, symbol:gsub("%.%d+$", ""))
      stacks[stack], seen[number .. address] = (stacks[stack] or 0) + bytes, true
      section.left, left = section.left - bytes, left - bytes
    end
  end
  for _, section in pairs(sections) do
    local stack = name .. ";" .. section.name
    stacks[stack], left = (stacks[stack] or 0) + math.max(section.left, 0), left - math.max(section.left, 0)
  end
  stacks["headers and padding of " .. name] = left
  return listing:find("'.symtab'", 1, true) ~= nil
end

bench.profiler {
  name = "symbols",
  order = 10,
  exact = true,
  suits = function(case)
    return case.wants == "size"
  end,
  profile = function(command, case)
    if not bench.process.which "readelf" then
      return nil, "readelf is not installed (the package is binutils)"
    end
    local stacks, stripped = {}, nil
    for _, path in ipairs(files_of(command, case)) do
      local name = path:sub(#case.build + 2):gsub(";", ",")
      stripped = not add_file(path, name, stacks) and name or stripped
    end
    local note = stripped
      and stripped .. " has no symbols, so only its sections are known. Build it without -s or strip"
    return next(stacks) and stacks or nil,
      next(stacks) and { unit = "B", least = 64, note = note } or "the build has no program or library"
  end,
}
