-- Reads lists of strings from a TOML file, such as the requirements in pyproject.toml. It checks nothing.
local tables = require "bench.util.tables"

---@class bench.toml
local toml = {}

---@param content string
---@param at integer
---@return string token a string with its quotes, a comment, a bare word or one character
local function token_at(content, at)
  local token = content:match('^""".-"""', at) or content:match("^'''.-'''", at) or content:match("^'[^'\n]*'", at)
  if not token and content:sub(at, at) == '"' then
    local line = content:match("^[^\n]*", at)
    token = line:sub(1, #line:gsub("\\.", "__"):match '^"[^"]*"?')
  end
  return token or content:match("^#[^\n]*", at) or content:match("^[%w_-]+", at) or content:sub(at, at)
end

---@param token string
---@return string? value if it is a string or a bare word
local function value_of(token)
  local quoted = token:match '^"(.*)"$'
  return quoted and quoted:gsub('\\(["\\])', "%1") or token:match "^'(.*)'$" or token:match "^[%w_-]+$"
end

---An inline table in a list gives its strings after its key, as in "include-group=test".
---@param content string
---@return table<string, string[]> lists by their full, dotted names
function toml.lists(content)
  local lists, section, key, at = {}, {}, {}, 1
  local list, depth, is_header, inner = nil, 0, false, nil
  while at <= #content do
    local token = token_at(content, at)
    local value = value_of(token)
    at = at + #token
    if list then
      if token == "[" or token == "{" then
        depth = depth + 1
      elseif token == "]" or token == "}" then
        depth, inner = depth - 1, nil
      elseif value and content:find("^%s*=", at) then
        inner = value
      elseif value and token:find "^[\"']" then
        table.insert(list, inner and inner .. "=" .. value or value)
      end
      list = depth > 0 and list or nil
    elseif token == "[" and key[1] and not is_header then
      list, depth = {}, 1
      lists[table.concat(tables.flatten(section, key), ".")] = list
    elseif token == "[" then
      is_header = true
    elseif token == "\n" then
      section, key, is_header = is_header and key or section, {}, false
    elseif value then
      table.insert(key, value)
    end
  end
  return lists
end

return toml
