-- Which names a glob of -k picks.
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local picks = {}

---@param name string
---@return string[] spellings the name, and each shorter one that a person or a harness uses for it
function picks.spellings(name)
  local bare = name:match "^[^[]*"
  local spellings = { name, bare, name:match "^[^/]*", name:match "/(.*)$" }
  local after_suite = bare:find("/", 1, true)
  for _, separator in tables.each(after_suite and { "/", "::", " > ", "." }) do
    for from in bare:gmatch(text.escape_pattern(separator) .. "()", after_suite) do
      tables.extend(spellings, { name:sub(from), bare:sub(from) })
    end
  end
  return spellings
end

---asv prints the values of a benchmark's parameters in parentheses, and without their names.
---@param glob string
---@param name string
---@return boolean
local function is_as_asv_prints(glob, name)
  local stem, printed = glob:match "^([^(]+)%((.*)%)$"
  local params = stem and name:match("^" .. text.escape_pattern(stem) .. "%[(.*)%]$")
  if not params then
    return false
  end
  local values = text.split((("," .. params):gsub(",[^,=]+=", ", "):sub(3):gsub("'", "")), ", ")
  local asked = text.split((printed:gsub("'", "")), ", ")
  table.sort(values)
  table.sort(asked)
  return tables.is_same(values, asked)
end

---@param glob string
---@param name string
---@return boolean
local function matches(glob, name)
  -- Go prints a benchmark with its sub-benchmark and its number of processors.
  local go_function = glob:match "^(Benchmark[%w_]*)/.*%-%d+$" or glob:match "^(Benchmark[%w_]*)%-%d+$"
  for _, spelling in ipairs(picks.spellings(name)) do
    if text.matches(glob, spelling) or spelling == go_function then
      return true
    end
  end
  return is_as_asv_prints(glob, name)
end

---With no globs, every name is picked.
---@param globs string[]
---@param name string
---@return boolean
function picks.includes(globs, name)
  for _, glob in ipairs(globs) do
    if matches(glob, name) then
      return true
    end
  end
  return #globs == 0
end

---@param globs string[]
---@param names string[] of which they pick none
---@return string words for a message
function picks.none_of(globs, names)
  local asked, spellings = table.concat(globs, ", "), {}
  for _, name in ipairs(names) do
    for _, spelling in ipairs(picks.spellings(name)) do
      spellings[spelling] = true
    end
  end
  return ('"%s"%s (there are %s)'):format(asked, text.suggest(asked, tables.keys(spellings)), text.some(names, 8))
end

return picks
