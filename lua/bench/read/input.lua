-- One file as a format sees it: unpacked, decoded, and parsed as JSON if it is that.
local ci_log = require "bench.read.ci_log"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local host = require "bench.host.text"
local json = require "bench.json"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.Input
---@field path string
---@field name string its path within the tree; "" for a file by itself
---@field text string UTF-8, with "\n" line ends, and no colour codes or CI service's prefixes
---@field bytes? string unpacked, but not decoded; only of a profile
---@field json? any with its nulls left out of objects; in lists they are bench.json.null
---@field json_problem? string why it is not JSON, if it starts like JSON
---@field printed? string what its tool wrote to the console, if that is at hand
---@field is_only_json? boolean nothing stands around the JSON
---@field jobs bench.CiJob[] where it is the log of a whole workflow
---@field place? integer|string the line or the benchmark that is being read
---@field options table what the command line says of reading
---@field stray_line? integer the first that is not text in its encoding
---@field is_cut? boolean `text` is only the start of a large file
---@field others? bench.Input[] for a format that reads per folder, all of the folder's files
local Input = {}
Input.__index = Input

Input.MAX_BYTES = 256 << 20 -- also when unpacked

---A harness may print its own lines around the JSON.
---@param content string
---@return any value
---@return string? problem
---@return boolean is_all of the content
local function find_json(content)
  local value, problem, has_null
  if content:find "^%s*[[{]" then
    value, problem, has_null = json.decode(content)
  end
  local is_all = value ~= nil
  local first = not value and content:find '\n[[{]%s*[\n"{]'
  if not value and (first or problem) then
    local from = content:find '^%s*[[{]%s*["{]' and 1 or first
    local last = from and content:match "^.*\n[]}]()\n" or from and content:match "^.*[]}]()%s*$"
    value = from
        and last
        and last > from
        and not content:find("^%s*[,[{]", last)
        and json.decode(content:sub(from, last - 1))
      or nil
  end
  if type(value) == "table" and has_null ~= false then
    json.without_nulls(value)
  end
  return type(value) == "table" and value or nil, not value and problem or nil, is_all
end

---@param content string
---@return string text
---@return bench.CiJob[] jobs
local function clean(content)
  -- Buildkite's times are escape sequences.
  content = content:find("\27", 1, true) and text.without_colour((content:gsub("\27_bk;[^\7\n]*\7", ""))) or content
  if content:find '^%s*%[?%s*{%s*"' and content:sub(-1024):find "[]}]%s*$" then
    return content, {}
  end
  return ci_log.strip(content)
end

---@param path string
---@param content string
---@param options? table
---@return bench.Input
function Input.from_text(path, content, options)
  options = options or {}
  local decoded, stray_line = text.read(content, options.encoding)
  local cleaned, jobs = clean(decoded)
  return Input.part({ path = path, name = "", options = options, jobs = jobs, stray_line = stray_line }, cleaned)
end

---Names and units would be misread in another encoding, so it takes the user's word to go on.
---@param line? integer that is not text
function Input:insist_on_text(line)
  if line and not self.options.encoding then
    local remedy =
      "Name its encoding, such as --encoding windows-1252 for a file from Excel, or --encoding utf-8 to pass over a few stray bytes"
    self:fail(line, "this line is not UTF-8. %s", remedy)
  end
end

---@param whole table an input
---@param content string some of its text
---@return bench.Input
function Input.part(whole, content)
  local input = { path = whole.path, name = whole.name, options = whole.options, jobs = whole.jobs, text = content }
  input.stray_line = whole.stray_line
  input.json, input.json_problem, input.is_only_json = find_json(content)
  return setmetatable(input, Input)
end

---@param path string
---@param options? table
---@return bench.Input
function Input.open(path, options)
  local limit, is_too_large = units.format(Input.MAX_BYTES, "B"), nil
  local bytes, problem = fs.read_within(path, Input.MAX_BYTES)
  if problem then
    errors.usage("cannot read %s", problem)
  elseif not bytes then
    errors.usage("%s: larger than the limit of %s", path, limit)
  elseif bytes:find "^\31\139" then
    bytes, problem, is_too_large = host.gunzip(bytes, Input.MAX_BYTES)
  end
  if problem then
    errors.usage("%s: %s", path, is_too_large and "unpacks to more than the limit of " .. limit or problem)
  end
  local input = Input.from_text(path, bytes --[[@as string]], options)
  input.bytes = options and options.keeps_bytes and bytes or nil
  return input
end

local PIECE, LARGE = 1 << 20, 8 << 20

---@param path string
---@param options table
---@return bench.Input? input with only the file's start, if it is large and can be read in pieces
function Input.peek(path, options)
  local status = fs.stat(path)
  local start = status and status.type == "file" and status.size > LARGE and fs.read(path, PIECE)
  local lines = start and not start:find("\0", 1, true) and start:match "^.*\n"
  local input = lines and Input.from_text(path, lines, options) or nil
  if input then
    input.is_cut = true
  end
  return input
end

---@return fun(): string? pieces of the whole text, each of whole lines
function Input:pieces()
  local file, is_done = self.is_cut and errors.must(io.open(self.path, "rb")), false
  return function()
    if not file or is_done then
      local piece = not is_done and self.text or nil
      is_done = true
      return piece
    end
    local parts = { file:read(PIECE) }
    local ending = parts[1] and parts[1]:match "^.*\n()"
    while parts[#parts] and not ending and #parts * PIECE <= Input.MAX_BYTES do
      parts[#parts + 1] = file:read(PIECE) or "\n"
      ending = parts[#parts]:match "^.*\n()"
    end
    if not parts[1] then
      is_done = file:close() or true
      return nil
    elseif not ending then
      self:fail(nil, "a line is longer than the limit of %s", units.format(Input.MAX_BYTES, "B"))
    end
    file:seek("cur", ending - 1 - #parts[#parts])
    parts[#parts] = parts[#parts]:sub(1, ending - 1)
    local piece, stray_line = text.read(table.concat(parts), self.options.encoding)
    if stray_line and not self.options.encoding then
      local lines_before, done = 0, file:seek() - #table.concat(parts)
      file:seek "set"
      while file:seek() < done and file:read() do
        lines_before = lines_before + 1
      end
      self:insist_on_text(lines_before + stray_line)
    end
    return (clean(piece))
  end
end

-- No result takes a longer line, and patterns can be very slow on one.
local LONGEST_LINE = 4096

---@return fun(): integer?, string lines each with its number; a web page's fixed spaces are plain ones again
function Input:lines()
  local next_line, number = self.text:gmatch "[^\n]*", 0
  return function()
    local line = next_line()
    number = number + 1
    self.place = line and number
    return line and number, line and (line:sub(1, LONGEST_LINE):gsub("\u{a0}", " "))
  end
end

---@param place? integer|string a line's number, or words such as a benchmark's name
---@param format string
---@param ... any
---@return any never
function Input:fail(place, format, ...)
  local position = type(place) == "number" and ":" .. place
    or place and ": " .. text.shorten(tostring(place), 200)
    or ""
  return errors.usage("%s%s: %s", self.path, position, format:format(...))
end

---The value at a path of keys in the JSON, or nil: `input:get("benchmarks", 1, "stats")`.
---@param ... string|integer
---@return any
function Input:get(...)
  local value = self.json
  for _, key in ipairs { ... } do
    value = type(value) == "table" and value[key] or nil
  end
  return value ~= json.null and value or nil
end

return Input
