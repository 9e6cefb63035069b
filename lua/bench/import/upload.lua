-- Reads the body of an upload. Decoded JSON takes many times the memory of its text, so a large report
-- is decoded a case at a time, while it is being stored.
local Input = require "bench.read.input"
local errors = require "bench.util.errors"
local host = require "bench.host.json"
local json = require "bench.json"
local reader = require "bench.read"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local validate = require "bench.core.validate"

local upload = {}

local LARGE = 1 << 20

---@alias bench.JsonSpan { [1]: integer, [2]: integer } the first and last byte of a value

---@param body string
---@param at integer
---@return any never
local function refuse_at(body, at)
  return errors.usage("the body: not valid JSON at line %d, column %d", text.position(body, at))
end

---@param body string
---@param span bench.JsonSpan
---@param path string
---@return any
local function decode(body, span, path)
  local value, problem = json.decode(body:sub(span[1], span[2]))
  return problem and errors.usage("the body: %s: not valid JSON: %s", path, problem) or value
end

---@param body string
---@param at integer
---@param opening "["|"{"
---@return bench.JsonSpan[]? spans of its items, or of its keys and values; nil if it is something else
---@return integer? after
local function spans_at(body, at, opening)
  if body:sub(at, at) ~= opening then
    return nil
  end
  local spans, closing = {}, opening == "[" and "]" or "}"
  local mark = body:match("^%s*()%" .. closing, at + 1) or at
  while body:sub(mark, mark) ~= closing do
    local first, is_key = body:match("^%s*()", mark + 1), opening == "{" and #spans % 2 == 0
    local after, _, mistake = host.skip(body, first)
    table.insert(spans, { first, (after or refuse_at(body, mistake)) - 1 })
    mark = body:match("^%s*()", after)
    if is_key and body:sub(first, first) ~= '"' or not body:find(is_key and "^:" or "^[,%" .. closing .. "]", mark) then
      refuse_at(body, mark)
    end
  end
  return spans, mark + 1
end

---@param body string
---@param spans bench.JsonSpan[] of an object
---@param path string
---@param lists string[] the fields to leave as they are
---@return table fields with those as empty lists
---@return table<string, bench.JsonSpan[]> items of those
local function decode_except(body, spans, path, lists)
  local fields, items = {}, {}
  for index = 1, #spans, 2 do
    local name, span = decode(body, spans[index], path), spans[index + 1]
    items[name] = tables.contains(lists, name) and spans_at(body, span[1], "[") or nil
    fields[name] = items[name] and {} or decode(body, span, path .. name)
  end
  return fields, items
end

---@param document table
---@param index? integer which item of its list the document's only one is
---@return { results: table[], extras: table }
local function read_document(document, index)
  local input = Input.from_text("the body", json.encode(tables.merge({ schema = 1, results = {} }, document)))
  local ok, found = errors.catch(reader.read_input, input, reader.format_of(input, "bench"))
  if not ok then
    found.message = found.message:gsub("%[0%]", ("[%d]"):format((index or 1) - 1), index and 1 or 0)
    error(found)
  end
  return found
end

---@param body string
---@param span bench.JsonSpan
---@param index integer
---@return { results: table[], extras: table } found whose result decodes a case whenever it is asked for one
local function read_result(body, span, index)
  local path, spans = ("results[%d]"):format(index - 1), spans_at(body, span[1], "{")
  local fields, items = decode_except(body, spans or {}, path .. ".", { "cases" })
  local found = read_document({ results = { json.object(fields) } }, index)
  setmetatable(found.results[1].cases, {
    __len = function()
      return #items.cases
    end,
    __index = function(_, number)
      local case_span = items.cases[number]
      local case_path = case_span and ("%s.cases[%d]"):format(path, number - 1)
      local case = case_span and decode(body, case_span, case_path)
      local within, problem = validate.case(case)
      if case_span and within then
        errors.usage("the body: %s%s: %s", case_path, within, problem)
      end
      return case and json.object(case.metrics) and case
    end,
  })
  return found
end

---@param body string a JSON report
---@param take fun(found: { results: table[], extras: table }) is given its parts, the results first
function upload.each_part(body, take)
  local start = body:match "^%s*(){" or body:match "^\u{feff}%s*(){"
  -- The parts of a sharded run are kept whole.
  if #body < LARGE or not start or body:find('"shard"', 1, true) then
    local input = Input.from_text("the body", body, { encoding = "UTF-8" })
    take(reader.read_input(input, reader.format_of(input, "bench") --[[@as bench.Format]]))
    return
  end
  local spans, after = spans_at(body, start, "{")
  if body:find("%S", after) then
    refuse_at(body, body:find("%S", after) or 0)
  end
  local fields, items = decode_except(body, spans or {}, "", { "results", "comparisons" })
  local rest = read_document(tables.merge({ schema = json.null, results = json.null }, fields))
  for index, span in ipairs(items.results) do
    take(read_result(body, span, index))
  end
  for index, span in tables.each(items.comparisons) do
    local document = { results = {}, comparisons = { decode(body, span, ("comparisons[%d]"):format(index - 1)) } }
    local path, problem = validate.document(document)
    if path then
      errors.usage("the body: %s: %s", path:gsub("%[0%]", ("[%d]"):format(index - 1), 1), problem)
    end
    take { results = {}, extras = { comparisons = document.comparisons } }
  end
  take(rest)
end

return upload
