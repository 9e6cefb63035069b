-- Fills {name} in commands, paths and variables.
local shell = require "bench.recipe.shell"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local placeholders = {}

local PLACEHOLDER = "(%$?){([%w_.-]+)}"

---@param template string
---@param values table<string, any>
---@return string
function placeholders.fill(template, values)
  return (
    template:gsub(PLACEHOLDER, function(dollar, name)
      local value = dollar == "" and values[name]
      if type(value) == "table" then
        return table.concat(value, " ")
      end
      return dollar == "" and values[name] ~= nil and text.spell(value) or nil
    end)
  )
end

---@param command bench.Command
---@param values table<string, any> a list among them stands for several words
---@return bench.Command
function placeholders.command(command, values)
  if type(command) == "string" then
    return shell.command(command, values)
  end
  local words = {}
  for _, word in ipairs(command) do
    local several = values[text.spell(word):match "^{([%w_]+)}$" or ""]
    tables.extend(words, type(several) == "table" and several or { placeholders.fill(text.spell(word), values) })
  end
  return words
end

---@param value any a command, or any table of strings
---@return string text all the strings in it
local function all_text(value)
  if type(value) ~= "table" then
    return type(value) == "string" and value or ""
  end
  local parts = {}
  for _, item in tables.sorted(value) do
    parts[#parts + 1] = all_text(item)
  end
  return table.concat(parts, "\n")
end

---@param value any
---@return table<string, boolean> names of the placeholders in it
function placeholders.names(value)
  local names = {}
  for dollar, name in all_text(value):gmatch(PLACEHOLDER) do
    names[name] = dollar == "" or names[name]
  end
  return names
end

---@param value any
---@return string[] paths that follow {recipe_dir} in it
function placeholders.recipe_paths(value)
  local paths = {}
  for path in all_text(value):gmatch "{recipe_dir}[\"']?(/[^%s\"';|&<>()]+)" do
    paths[#paths + 1] = path
  end
  return paths
end

return placeholders
