-- Text as people write, save and read it.
local host = require "bench.host.text"
local secrets = require "bench.util.secrets"

---@class bench.text
local text = {}

---@type fun(bytes: string): string replaces each byte that is not UTF-8
text.valid_utf8 = host.valid_utf8

---@type fun(bytes: string): string
text.sha256 = host.sha256

---@param value any
---@return string spelling for a number, the shortest that reads back exactly
function text.spell(value)
  return type(value) == "number" and host.number(value) or tostring(value)
end

---@param value string
---@return string
function text.trim(value)
  local first = value:find "%S"
  return first and value:match(".*%S", first) or ""
end

---Trims a spreadsheet's cell, also of the spaces that are not ASCII.
---@param cell string
---@return string
function text.clean_cell(cell)
  return not cell:find "[%s\128-\255]" and cell
    or text.trim((cell:gsub("\u{a0}", " "):gsub("\u{202f}", " "):gsub("\u{200b}", ""):gsub("\u{feff}", "")))
end

---@param value string
---@param separator string one character
---@return string[]
function text.split(value, separator)
  local parts, at = {}, 1
  while true do
    local found = value:find(separator, at, true)
    parts[#parts + 1] = value:sub(at, found and found - 1)
    if not found then
      return parts
    end
    at = found + math.max(#separator, 1)
  end
end

---@param value string
---@return string[]
function text.words(value)
  local words = {}
  for word in value:gmatch "%S+" do
    words[#words + 1] = word
  end
  return words
end

---@param count integer
---@param noun string
---@param plural? string
---@return string
function text.count(count, noun, plural)
  return ("%d %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

---"a, b, c and 4 more"
---@param items string[]
---@param most? integer
---@return string
function text.some(items, most)
  most = most or 3
  local shown = table.concat(items, ", ", 1, math.min(#items, most))
  return #items > most and ("%s and %d more"):format(shown, #items - most) or shown
end

---@param value string
---@return string
function text.without_colour(value)
  return (value:gsub("\27%[[0-?]*[ -/]*[@-~]", ""):gsub("\27[()][%w]", ""))
end

---Text that cannot steer a terminal. It keeps line ends and tabs.
---@param value string
---@return string
function text.harmless(value)
  value = text.valid_utf8(text.without_colour(value)):gsub("\r\n", "\n")
  return (value:gsub("[%z\1-\8\11-\31\127]", " "):gsub("\194[\128-\159]", " "))
end

---@param value string
---@return string
function text.one_line(value)
  return (text.harmless(value):gsub("[\n\t]", " "))
end

---@param value string
---@param width integer in characters
---@return string
function text.shorten(value, width)
  value = text.one_line(value)
  if utf8.len(value) <= width then
    return value
  end
  return value:sub(1, utf8.offset(value, width) - 1) .. "…"
end

---@param value string
---@return integer columns that it takes on a terminal
function text.width(value)
  local width = 0
  for _, code in utf8.codes(text.valid_utf8(text.without_colour(value))) do
    width = width + host.character_width(code)
  end
  return width
end

---Hides tokens, and the credentials inside URLs.
---@param value string
---@return string
function text.redact(value)
  return secrets.hide(value)
end

---@param value string
---@param start string
---@return boolean
function text.starts_with(value, start)
  return value:sub(1, #start) == start
end

---@param name string
---@return string name that is safe in a path
function text.file_name(name)
  return (name:gsub("[^%w_=,.-]+", "_"):gsub("^[.-]", "_"):sub(1, 80))
end

---@param word string
---@return string word as the shell must see it
function text.shell_quote(word)
  if word:find "^[%w_%%+,./:@-][%w_%%+,./:=@-]*$" and not word:find "^[%a_][%w_]*=" then
    return word
  end
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

---@param value string
---@return string value as text of an element or attribute of XML or HTML
function text.escape_xml(value)
  return (
    text.harmless(value):gsub("\239\191[\190\191]", "\u{fffd}"):gsub("[<>&\"']", function(character)
      return ("&#%d;"):format(character:byte())
    end)
  )
end

---@param value string
---@return string
function text.escape_pattern(value)
  return (value:gsub("%p", "%%%0"))
end

local globs = setmetatable({}, { __mode = "v" })

---@param glob string
---@return string[] patterns of its pieces between stars
local function patterns_of(glob)
  local pieces = text.split(glob, "*")
  for index, piece in ipairs(pieces) do
    local pattern = text.escape_pattern(piece):gsub("%%%?", "[^\128-\191][\128-\191]*")
    pieces[index] = (index == 1 and "^" or "") .. pattern .. (index == #pieces and "$" or "")
  end
  return pieces
end

---Only `*` and `?` are special in a glob.
---@param glob string
---@param value string
---@return boolean
function text.matches(glob, value)
  local patterns, at = globs[glob] or patterns_of(glob), 1
  globs[glob] = patterns
  -- Each piece between stars takes its earliest place, so nothing is ever tried twice.
  for index = 1, #patterns do
    local _, last = value:find(patterns[index], at)
    if not last then
      return false
    end
    at = last + 1
  end
  return true
end

---Edits from one word to another; swapping two neighbours is one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row = { [0] = i }
    rows[i] = row
    for j = 1, #b do
      row[j] = j
      if i > 0 then
        local differs = a:byte(i) == b:byte(j) and 0 or 1
        row[j] = math.min(row[j - 1] + 1, rows[i - 1][j] + 1, rows[i - 1][j - 1] + differs)
        if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
          row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
        end
      end
    end
  end
  return rows[#a][#b]
end

---@param word string
---@param candidates string[]
---@return string hint to end a message with, or ""
function text.suggest(word, candidates)
  local best, least = nil, math.max(1, #word // 3) + 1
  for _, candidate in ipairs(#word <= 100 and candidates or {}) do
    local edits = distance(word:lower(), candidate:sub(1, 200):lower())
    if #word >= 3 and candidate:sub(1, #word) == word then
      edits = math.min(edits, 1)
    end
    if edits < least then
      best, least = candidate, edits
    end
  end
  return best and ('; did you mean "%s"?'):format(best) or ""
end

local MARKS = { ["\u{feff}"] = "UTF-8", ["\255\254"] = "UTF-16LE", ["\254\255"] = "UTF-16BE" }

---@param content string
---@return string
local function with_plain_line_ends(content)
  return content:find("\r", 1, true) and content:gsub("\r+\n", "\n"):gsub("\r", "\n") or content
end

---@param encoding string
---@return boolean
function text.is_encoding(encoding)
  return encoding:find "^[%w_.:-]+$" ~= nil and host.to_utf8("", encoding) ~= nil
end

---A file's bytes as UTF-8 with "\n" line ends. A byte-order mark says what they are, and nothing is guessed.
---@param bytes string
---@param encoding? string one that iconv knows; UTF-8 by default
---@return string content in which a byte that is no character is spelt out
---@return integer? line of the first such byte
function text.read(bytes, encoding)
  encoding = MARKS[bytes:sub(1, 3)] or MARKS[bytes:sub(1, 2)] or encoding or "UTF-8"
  local content, stray = bytes, nil
  if encoding ~= "UTF-8" or text.valid_utf8(bytes) ~= bytes then
    content, stray = assert(host.to_utf8(bytes, encoding))
  end
  local line = stray and text.position(with_plain_line_ends(content:sub(1, stray)), stray)
  content = with_plain_line_ends(text.valid_utf8(content))
  return content:sub(1, 3) == "\u{feff}" and content:sub(4) or content, line
end

---@param bytes string
---@param encoding? string
---@return string content as from text.read
function text.decode(bytes, encoding)
  return (text.read(bytes, encoding))
end

---@param content string
---@param offset integer in bytes, from 1
---@return integer line
---@return integer column
function text.position(content, offset)
  local line, line_start = 1, 1
  for after in content:sub(1, offset - 1):gmatch "\n()" do
    line, line_start = line + 1, after --[[@as integer]]
  end
  return line, offset - line_start + 1
end

---POSIX has no escape for a closing bracket or brace, which need none in any dialect.
---@param value string
---@return string expression that matches just that text
function text.escape_regex(value)
  return (value:gsub("[%^$.|?*+()[{\\]", "\\%0"))
end

return text
