-- Fills {name} in a shell command. A value reaches the shell as an argument, and the command only
-- refers to it, so no value can become code. The command's quoting is followed just to spell that
-- reference: a mistake in doing so can garble a value, but cannot run it.
local errors = require "bench.util.errors"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local shell = {}

---A command as it is being rewritten.
---@class bench.ShellCommand
---@field script string
---@field values table<string, any>
---@field at integer
---@field pieces string[]
---@field arguments string[]
---@field documents { delimiter: string, is_quoted: boolean, strips_tabs: boolean }[] those that start on the next line

-- How a variable is written in each kind of place. In the others it takes no quotes.
local REFERENCES = { code = '"${%s}"', single = "'\"${%s}\"'" }

---A word that has no meaning to the shell stays in the text, where it can also be part of a name,
---as in $SIZE_{kind}. Only a here-document can be ended by such a word.
---@param command bench.ShellCommand
---@param value string
---@return boolean
local function is_inert(command, value)
  return value:find "^%-?[%d.]+$" ~= nil
    or value:find "^[%w_%%+,./:@-]+$" ~= nil and not command.script:find("<<", 1, true)
end

---@param command bench.ShellCommand
---@param value any a list stands for several words
---@param place string
---@return string
local function reference(command, value, place)
  if type(value) == "table" then
    return table.concat(
      tables.map(value, function(word)
        return reference(command, word, place)
      end),
      " "
    )
  end
  value = text.spell(value)
  if is_inert(command, value) then
    return value
  elseif place == "arithmetic" and value:find "[%[$`]" then -- bash runs the commands in an array's index
    errors.usage(
      '"%s" cannot be used in the arithmetic of: %s',
      text.shorten(value, 60),
      text.shorten(command.script, 100)
    )
  end
  table.insert(command.arguments, value)
  return (REFERENCES[place] or "${%s}"):format("bench_value_" .. #command.arguments)
end

---Copies the text that a pattern matches here, if it does.
---@param command bench.ShellCommand
---@param pattern string
---@return string? copied
local function copy(command, pattern)
  local found = command.script:match("^" .. pattern, command.at)
  if found then
    command.pieces[#command.pieces + 1], command.at = found, command.at + #found
  end
  return found
end

---@param command bench.ShellCommand
---@param place string
---@return boolean filled there was a placeholder here
local function fill(command, place)
  local name, after = command.script:match("^{([%w_.-]+)}()", command.at)
  if name and command.values[name] ~= nil then
    command.pieces[#command.pieces + 1], command.at = reference(command, command.values[name], place), after
    return true
  end
  return false
end

local follow

---What the shell expands in all places but single quotes.
---@param command bench.ShellCommand
---@return boolean followed there was such a thing here
local function expansion(command)
  if copy(command, "%$%(%(") then
    follow(command, "arithmetic", "%)%)")
  elseif copy(command, "%$%(") then
    follow(command, "code", "%)")
  elseif copy(command, "`") then
    follow(command, "code", "`")
  else
    return (copy(command, "\\.") or copy(command, "%${[%w_.-]+}")) ~= nil
  end
  return true
end

---Notes a here-document's delimiter, and drops its quotes: a document needs its variables expanded.
---@param command bench.ShellCommand
---@return boolean noted there was one here
local function open_document(command)
  local operator, word, after = command.script:match("^(<<%-?[ \t]*)([^%s;&|<>()]+)()", command.at)
  local delimiter = word and word:gsub("['\"\\]", "")
  if not delimiter or not delimiter:find "^[^$`]+$" or word:find "^['\"][^'\"]*$" then
    return false
  end
  table.insert(
    command.documents,
    { delimiter = delimiter, is_quoted = delimiter ~= word, strips_tabs = operator:find "-" ~= nil }
  )
  command.pieces[#command.pieces + 1], command.at = operator .. delimiter, after
  return true
end

---@param command bench.ShellCommand at the start of a line
local function follow_documents(command)
  local documents = command.documents
  command.documents = {}
  for _, document in ipairs(documents) do
    local ending = (document.strips_tabs and "\t*" or "") .. text.escape_pattern(document.delimiter) .. "%f[\n%z]\n?"
    while command.at <= #command.script and not copy(command, ending) do
      follow(command, document.is_quoted and "literal" or "double", "\n")
    end
  end
end

---One step through commands, where quotes, comments and here-documents can start.
---@param command bench.ShellCommand
local function follow_code(command)
  local starts_word = command.at == 1 or command.script:find("^[%s;&|(`]", command.at - 1)
  if copy(command, "'") then
    follow(command, "single", "'")
  elseif copy(command, '"') then
    follow(command, "double", '"')
  elseif copy(command, "%(") then
    follow(command, "code", "%)")
  elseif copy(command, "\n") then
    follow_documents(command)
  elseif starts_word and command.script:find("^case%s[^\n]-%sin%s.*%f[%w]esac%f[%W]", command.at) then
    copy(command, "case")
    follow(command, "code", "%f[%w_]esac%f[^%w_]") -- a pattern's ")" closes nothing
  elseif not (starts_word and copy(command, "#[^\n]*") or copy(command, "<<<") or open_document(command)) then
    copy(command, ".")
  end
end

---Rewrites the command up to and with what closes the place that it is in.
---@param command bench.ShellCommand
---@param place "code"|"single"|"double"|"arithmetic"|"literal" the last is a here-document whose delimiter was quoted
---@param closing? string a pattern
function follow(command, place, closing)
  local is_literal = place == "single" or place == "literal"
  while command.at <= #command.script and not (closing and copy(command, closing)) do
    if place == "literal" and command.script:find("^[\\$`]", command.at) then
      table.insert(command.pieces, "\\")
      copy(command, command.script:find("^%${", command.at) and ".." or ".")
    elseif not (fill(command, place) or not is_literal and expansion(command)) then
      if place == "code" then
        follow_code(command)
      elseif place == "arithmetic" and copy(command, "%(") then
        follow(command, "arithmetic", "%)")
      elseif not copy(command, "%${[%w_.-]+}") then
        copy(command, ".")
      end
    end
  end
end

---@param script string
---@param values table<string, any>
---@return boolean
local function has_placeholder(script, values)
  for name in script:gmatch "{([%w_.-]+)}" do
    if values[name] ~= nil then
      return true
    end
  end
  return false
end

---@param script string
---@param values table<string, any> a list among them stands for several words
---@return bench.Command command in which `$0` and `$@` are as they would have been
function shell.command(script, values)
  if not has_placeholder(script, values) then
    return script
  end
  local command = { script = script, values = values, at = 1, pieces = {}, arguments = {}, documents = {} }
  follow(command, "code")
  local body, assignments = table.concat(command.pieces), {}
  for index in ipairs(command.arguments) do
    assignments[index] = ("bench_value_%d=${%d}"):format(index, index)
  end
  return assignments[1]
      and tables.extend(
        { "/bin/sh", "-c", table.concat(assignments, " ") .. "; set --; " .. body, "/bin/sh" },
        command.arguments
      )
    or body
end

return shell
