-- Fills {name} in commands. In a shell command each value stays one word of plain text, whatever
-- quotes stand around its placeholder.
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

---@param value any
---@param context string what the shell is inside of
---@return string
local function quoted(value, context)
  if type(value) == "table" and (context == "'" or context == '"') then
    value = table.concat(value, " ")
  elseif type(value) == "table" then
    return table.concat(tables.map(value, text.shell_quote), " ")
  end
  value = text.spell(value)
  if context == "'" then
    return (value:gsub("'", "'\\''"))
  elseif context == '"' or context == "<<" then
    return (value:gsub(context == '"' and '[$`"\\]' or "[$`\\]", "\\%0"))
  elseif context == "<<'" or context == "#" then
    return (value:gsub("\n", " "))
  end
  return context == "`" and text.shell_quote(value):gsub("[`\\]", "\\%0") or text.shell_quote(value)
end

---Follows the shell's quoting over one character, or over a few that belong together.
---@param script string
---@param at integer
---@param open table what is open, innermost last
---@return integer next
local function advance(script, at, open)
  local inside, character = open[#open], script:sub(at, at)
  local is_code = inside == nil or inside == "(" or inside == "`"
  if inside == "<<" or inside == "<<'" then
    if character == "\n" and script:match("^\t*([^\n]*)", at + 1) == open.delimiter then
      open[#open], open.delimiter = nil, nil
    end
  elseif character == "\n" and (is_code or inside == "#") then
    open[#open + (is_code and 1 or 0)] = open.delimiter and open.document or nil
  elseif inside == "#" then
    return at + 1
  elseif character == inside and inside ~= "(" or character == ")" and inside == "(" then
    open[#open] = nil
  elseif inside == "'" then
    return at + 1
  elseif character == "\\" then
    return at + 2
  elseif script:sub(at, at + 1) == "$(" then
    open[#open + 1] = "("
    return at + 2
  elseif character == "`" or is_code and character:find "['\"(]" then
    open[#open + 1] = character
  elseif is_code and character == "#" and (at == 1 or script:find("^[%s;]", at - 1)) then
    open[#open + 1] = "#"
  elseif is_code and character == "<" then
    local quote, delimiter, after = script:match("^<<%-?%s*(['\"\\]?)([%a_][%w_]*)['\"]?()", at)
    if delimiter then
      open.delimiter, open.document = delimiter, quote == "" and "<<" or "<<'"
      return after
    end
  end
  return at + 1
end

---@param script string
---@param values table<string, any>
---@return string
local function fill_script(script, values)
  local pieces, open, at = {}, {}, 1
  while at <= #script do
    local dollar, name, after = script:match("^" .. PLACEHOLDER .. "()", at)
    if dollar == "" and values[name] ~= nil then
      pieces[#pieces + 1] = quoted(values[name], open[#open])
    else
      after = after or advance(script, at, open)
      pieces[#pieces + 1] = script:sub(at, after - 1)
    end
    at = after
  end
  return table.concat(pieces)
end

---@param command bench.Command
---@param values table<string, any> a list among them stands for several words
---@return bench.Command
function placeholders.command(command, values)
  if type(command) == "string" then
    return fill_script(command, values)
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
