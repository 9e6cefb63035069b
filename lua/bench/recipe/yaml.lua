-- Datasets and workloads from a YAML file, through the same checks as those in Lua.
local check = require "bench.core.check"
local declare = require "bench.recipe.declare"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local lyaml = require "lyaml"
local parser = require "yaml"
local text = require "bench.util.text"

local yaml = {}

local MAX_VALUES = 1000000 -- aliases can make a small file stand for a vast one

---The line of each item of the two lists. lyaml's tables do not keep lines, nor notice a key that
---is given twice.
---@param path string
---@param content string
---@return table<string, integer[]>
local function item_lines(path, content)
  local lines, open, section = {}, {}, nil
  for event in parser.parser(content) do
    local line, parent = event.start_mark.line + 1, open[#open]
    local starts = event.type == "MAPPING_START" or event.type == "SEQUENCE_START"
    if parent and (starts or event.type == "SCALAR" or event.type == "ALIAS") then
      parent.count = parent.count + 1
      if parent.keys and parent.count % 2 == 1 and event.value and event.value ~= "<<" then
        if parent.keys[event.value] then
          errors.usage('%s:%d: "%s" is given twice', path, line, event.value)
        end
        parent.keys[event.value] = true
        if #open == 1 then
          section, lines[event.value] = event.value, {}
        end
      elseif #open == 2 and section then
        table.insert(lines[section], line)
      end
    end
    if starts then
      open[#open + 1] = { count = 0, keys = event.type == "MAPPING_START" and {} or nil }
    elseif event.type == "MAPPING_END" or event.type == "SEQUENCE_END" then
      open[#open] = nil
    end
  end
  return lines
end

---@param path string
---@param document any
---@return any document without its nulls
local function plain(path, document)
  local count = 0
  local function copy(value, depth)
    count = count + 1
    if count > MAX_VALUES or depth > 100 then
      errors.usage("%s: the YAML is too large or too deeply nested", path)
    elseif type(value) ~= "table" or value == lyaml.null then
      return value ~= lyaml.null and value or value ~= false and nil
    end
    local copied = {}
    for key, item in pairs(value) do
      copied[key] = copy(item, depth + 1)
    end
    return copied
  end
  return copy(document, 0)
end

---Only true and false are booleans, and only plain decimals are numbers: to YAML 1.1, `no` is
---false, 1.10 is 1.1 and 010 is 8, none of which a parameter means.
---@param word string
---@return any
local function scalar(word)
  local number = word:find "^-?[%d.]+$" and tonumber(word)
  if number and (text.spell(number) == word or word:find "^0%.%d+$") then
    return number
  elseif word == "" or word == "~" or word == "null" then
    return lyaml.null
  elseif word:lower() == "true" or word:lower() == "false" then
    return word:lower() == "true"
  end
  return word
end

---@param path string
function yaml.declare(path)
  if not declare.recipe or type(path) ~= "string" then
    error("bench.yaml takes a path, and can only be called while a recipe is being loaded", 0)
  end
  path = fs.absolute(path, declare.recipe.dir)
  local bytes, problem = fs.read(path)
  local content, stray_line = text.read(bytes or error(problem, 0))
  if stray_line then
    errors.usage("%s:%d: this line is not UTF-8. Save the file in that encoding", path, stray_line)
  end
  local ok, documents = pcall(lyaml.load, content, { all = true, implicit_scalar = scalar })
  if not ok then
    errors.usage("%s:%s", path, documents)
  elseif #documents > 1 then
    errors.usage("%s: holds %d YAML documents, and a recipe is one", path, #documents)
  end
  local lines, items = item_lines(path, content), check.type("a list", require("bench.util.tables").is_list)
  local document = plain(path, documents[1]) or {}
  check.fields("YAML recipe", document, { datasets = items, workloads = items }, { path = path, line = 1 })
  for _, kind in ipairs { "dataset", "workload" } do
    for index, item in ipairs(document[kind .. "s"] or {}) do
      declare[kind](item, { path = path, line = (lines[kind .. "s"] or {})[index] or 1 })
    end
  end
end

return yaml
