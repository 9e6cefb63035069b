-- Reads a file, or a tree of files, into results.
local Collection = require "bench.read.collection"
local Input = require "bench.read.input"
local blame = require "bench.read.blame"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local mixed = require "bench.read.mixed"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local reader = {}

reader.SCOPE = { project = "imported", environment = "imported" } -- where nothing says otherwise

---@class bench.Format
---@field name string
---@field detect? fun(input: bench.Input): any whether the content is in this format
---@field read? fun(input: bench.Input, out: bench.Collection)
---@field write? fun(result: bench.Result): string for `bench export`
---@field streams? boolean it reads input:pieces() and calls out:flush(), so import takes files of any size
---@field per_folder? fun(input: bench.Input): any whether a folder's files add up to one reading
---@field sections? table[] for Markdown, each a title, a pattern of metrics, and how many of the largest to show
---@field log? boolean it is read from among other output, beside the other formats that are
---@field console? string[] a pattern of the tool's output that cannot be read, and what to do instead
---@field failures? fun(printed: string): table<string, string> messages by benchmark, where only the console tells of them
---@field companion? fun(input: bench.Input): any whether the tool keeps such a file beside its results
---@field json? boolean it reads only JSON, so anything else is refused before `read`
---@field related? fun(row: bench.Row, others: bench.Row[]): string[] words on what moved with a row
---@field numbered? string what the numbers in a case's `numbering` stand for

---@class bench.Found
---@field path string as it was given
---@field is_tree boolean
---@field results table[] oldest first; reader.complete makes them whole
---@field extras table<string, table[]>
---@field origins table<table, string> the folder of the file, for each result of bench's own
---@field files table<string, boolean> every file in the tree
---@field broken table<string, string> messages, by file
---@field strays string[] files in no known format
---@field warnings bench.Warning[]

---@param input bench.Input
---@param name? string of the format, to override detection
---@return bench.Format?
function reader.format_of(input, name)
  if name then
    local format, problem = plugins.find("format", name, "read")
    return format or errors.usage("%s", problem)
  end
  return mixed.first_format(input)
end

local IS_SCATTER = { stddev = true, stdev = true, cv = true, iqr = true, variance = true } -- by a name's last word
local COARSE = 0.02 -- of a value, for one step of its last digit

---A rate that only explains a time is judged in its place, if the time has too few digits.
---@param metrics table<string, bench.Metric>
local function prefer_finer(metrics)
  local time = metrics.wall_time
  if time and time.resolution and time.resolution > COARSE * time.values[1] then
    local rate = metrics.bandwidth or metrics.bytes_per_second or metrics.items_per_second
    if rate and (rate.resolution or 0) / rate.values[1] <= time.resolution / time.values[1] * (1 + 1e-9) then
      time.explains, rate.explains = true, nil
    end
  end
end

---@param collection bench.Collection
---@param format bench.Format
local function finish(collection, format)
  for _, one in ipairs(collection.results) do
    for _, case in ipairs(one.id and {} or one.cases) do
      case.format = (format.sections or format.related or format.numbered) and format.name or nil
      case.metrics = case.status == "ok" and case.metrics or json.object()
      prefer_finer(case.metrics)
      for name, metric in pairs(case.metrics) do
        if IS_SCATTER[name:match "%l+$"] then
          metric.explains, metric.undirected = true, nil
        end
      end
    end
    one.format = not one.id and format.name or one.format
  end
end

---@param input bench.Input
---@param format bench.Format
---@param sink? fun(finished: bench.Collection) takes results as they are finished
---@return bench.Collection
function reader.read_input(input, format, sink)
  input:insist_on_text(input.stray_line)
  local collection = Collection.new(input)
  collection.sink = sink and function()
    finish(collection, format)
    sink(collection)
  end
  if format.json and not input.json then
    input:fail(nil, "not valid as %s: %s", format.name, input.json_problem or "it is not JSON")
  end
  input.place = nil
  local ok, raised = errors.try(format.read, input, collection)
  if not ok and raised.is_unexpected and errors.is_shipped(format.read) then
    local place, cause = blame(input, format)
    log.detail("%s", raised.message)
    input:fail(place, "not valid as %s: %s", format.name, cause)
  elseif not ok and raised.is_unexpected then
    local also = input.json_problem and (" (as JSON: %s)"):format(input.json_problem) or ""
    input:fail(nil, "not valid as %s: %s%s", format.name, raised.message, also)
  elseif not ok then
    error(raised)
  end
  for name, message in
    tables.sorted(format.failures and input.printed and errors.call(format.failures, input.printed) or {})
  do
    collection:fail(name, message)
  end
  finish(collection, format)
  return collection
end

---Reads all that a log holds, which may be in several formats.
---@param input bench.Input
---@param format? bench.Format the one that it was recognised or declared as
---@param is_only? boolean no other format is wanted
---@return bench.Collection? collection nil if nothing in it is known
---@return string[] unread warnings, which the collection has too
function reader.read_all(input, format, is_only)
  local parts, unread = mixed.parts(input)
  if is_only and format then
    parts = tables.filter(parts, function(part)
      local warning = ("%s: its output of %s is not read, since --from names another"):format(
        input.path,
        part.format.name
      )
      tables.append(unread, part.format ~= format and warning)
      return part.format == format
    end)
  end
  local collection, is_log = nil, not format or format.log or tables.index(parts, "format")[format]
  if parts[2] and is_log then
    collection = Collection.new(input)
    mixed.join(
      collection,
      tables.map(parts, function(part)
        return { collection = reader.read_input(part.input, part.format), job = part.job }
      end)
    )
  elseif parts[1] and is_log then
    collection = reader.read_input(parts[1].input, parts[1].format)
  elseif format then
    collection = reader.read_input(input, format)
  end
  for _, warning in ipairs(unread) do
    table.insert(
      collection and collection.warnings or {},
      { kind = warning:sub(#input.path + 1):gsub("^:%d+", ""), text = warning }
    )
  end
  return collection, unread
end

---@param input bench.Input
---@return string? problem if it was meant to be a result file
local function why_unreadable(input)
  local is_json = fs.extension(reader.unpacked_name(input.path)) == "json"
  if input.json_problem and (is_json or input.text:find '^%s*%[?%s*{%s*"') then
    return ("%s: not valid JSON: %s"):format(input.path, input.json_problem)
  elseif is_json and not input.json then
    return ("%s: %s"):format(
      input.path,
      input.text:find "%S" and "not valid JSON: line 1, column 1: expected { or [" or "the file is empty"
    )
  end
end

---@param path string
---@return string
function reader.unpacked_name(path)
  return fs.extension(path) == "gz" and path:sub(1, -4) or path
end

---@param found bench.Found
---@param input bench.Input
---@param collection bench.Collection what was read from it
---@return { name: string, result: table }[]
local function readings_of(found, input, collection)
  tables.extend(found.warnings, collection.warnings)
  for key, list in pairs(collection.extras) do
    found.extras[key] = tables.extend(found.extras[key] or {}, list)
  end
  return tables.map(collection.results, function(one)
    found.origins[one] = one.id and fs.parent(input.path)
    return {
      name = reader.unpacked_name(input.name),
      result = one,
      is_history = #collection.results > 1 or one.id or one.variant or collection.stands_alone,
    }
  end)
end

---What --output-dir wrote is all in its report. Its logs and artifacts only look like results.
---@param folder string
---@return boolean
local function is_output_dir(folder)
  return fs.exists(folder .. "/report.md") and (fs.read(folder .. "/report.json", 64) or ""):find '^{%s*"schema"' ~= nil
end

---@param input bench.Input
---@return boolean
local function is_companion(input)
  return tables.filter(plugins.list("format", "companion"), function(format)
    return errors.call(format.companion, input)
  end)[1] ~= nil
end

---@param found bench.Found
---@param options table
---@return table[] readings
local function read_tree(found, options)
  local readings, folders, is_output, root = {}, {}, {}, found.path:gsub("(.)/+$", "%1")
  ---@param name string
  ---@param work fun()
  local function attempt(name, work)
    local ok, raised = errors.catch(work)
    found.broken[name] = not ok and raised.message or nil
  end
  fs.walk(root, function(path)
    local name, status = path:sub(#root + 2), fs.stat(path)
    local parent = fs.parent(path)
    if is_output[parent] == nil then
      is_output[parent] = is_output_dir(parent)
    end
    if
      fs.name(path):find "^%." and fs.name(path) ~= ".benchmarks"
      or is_output[parent] and fs.name(path) ~= "report.json"
    then
      return false
    elseif not status or status.type ~= "file" then
      return true
    end
    found.files[name] = true
    attempt(name, function()
      local input = Input.open(path, options)
      local format = reader.format_of(input)
      if options.from and (not format or format.name ~= options.from) then
        format = reader.format_of(input, options.from)
        format = format and not format.detect and format or nil
      end
      input.name = name
      if format and format.per_folder and format.per_folder(input) then
        input.name = name:match "^(.*)/" or ""
        folders[input.name] = folders[input.name] or { format = format }
        table.insert(folders[input.name], input)
        return
      end
      local collection = (format or not options.from) and reader.read_all(input, format, options.from ~= nil)
      if collection then
        tables.extend(readings, readings_of(found, input, collection))
      elseif why_unreadable(input) then
        errors.usage("%s", why_unreadable(input))
      else
        tables.append(found.strays, not is_companion(input) and name)
      end
    end)
  end)
  for name, inputs in tables.sorted(folders) do
    attempt(name, function()
      inputs[1].others = tables.slice(inputs, 1)
      tables.extend(readings, readings_of(found, inputs[1], reader.read_input(inputs[1], inputs.format)))
    end)
  end
  return readings
end

---Files of one commit, or of none, are parts of one result, and their paths keep equal names apart.
---A tree of several commits is a history, in which a name means the same in every file.
---@param readings table[]
---@param default_name string for a case that is named after its file
---@return table[] results
local function combine(readings, default_name)
  local commits = {}
  for _, reading in ipairs(readings) do
    commits[reading.result.commit or ""] = reading.result.commit
  end
  local is_history, whole, all = #tables.keys(commits) > 1, nil, {}
  for _, reading in ipairs(readings) do
    local one, stands_alone = reading.result, is_history or reading.is_history
    for _, case in ipairs(one.id and {} or one.cases) do
      local prefix = not stands_alone and reading.name ~= "" and reading.name
      case.name = case.name == "" and (prefix or case.format or default_name)
        or prefix and prefix .. ":" .. case.name
        or case.name
      case.full_name = case.full_name and (prefix and prefix .. ":" or "") .. case.full_name
    end
    if whole and not stands_alone then
      tables.extend(whole.cases, one.cases)
    else
      all[#all + 1], whole = one, not stands_alone and one or whole
    end
  end
  local order = {}
  for index, one in ipairs(all) do
    order[one] = index
  end
  table.sort(all, function(a, b)
    local first, second = not a.id and a.date or "", not b.id and b.date or ""
    return first < second or first == second and order[a] < order[b]
  end)
  return all
end

---A broken file by itself is an error. In a tree it is noted, and the others are read.
---@param path string
---@param options table `from` names the format
---@param default_name? string for the case of a lone file whose format has no names
---@return bench.Found
function reader.read(path, options, default_name)
  local found = {
    path = path,
    is_tree = fs.is_folder(path),
    extras = {},
    origins = {},
    files = {},
    broken = {},
    strays = {},
    warnings = {},
  }
  local readings
  if options.from then
    reader.format_of(Input.from_text(path, ""), options.from) -- a wrong name is said once, not for each file
  end
  if found.is_tree then
    readings = read_tree(found, options)
  else
    local input = Input.open(path, options)
    local format = reader.format_of(input, options.from)
      or fs.extension(reader.unpacked_name(path)) == "csv" and reader.format_of(input, "csv")
    local known = table.concat(plugins.names("format", "read"), ", ")
    local unknown = input.text:find "%S" and "%s: in no format that bench knows. --from names one of " .. known
      or "%s: the file is empty"
    local collection, unread = reader.read_all(input, format or nil, options.from ~= nil)
    if not collection then
      local nul = input.text:find("\0", 1, true) -- as in UTF-16 without its mark
      input:insist_on_text(input.stray_line or nul and (text.position(input.text, nul)))
    end
    collection = collection or errors.usage("%s", why_unreadable(input) or unread[1] or unknown:format(path))
    readings = readings_of(found, input, collection)
  end
  found.results = tables.filter(combine(readings, default_name or reader.unpacked_name(fs.name(path))), function(one)
    return one.id or #one.cases > 0
  end)
  for _, one in ipairs(found.results) do
    local twins = tables.filter(tables.group(tables.pluck(one.cases, "name"), tostring), function(same)
      return #same > 1
    end)
    if twins[1] then
      errors.usage('%s: two benchmarks are called "%s"; is a file there both packed and unpacked?', path, twins[1][1])
    end
  end
  return found
end

---Reads a large file piece by piece, if its format can.
---@param input bench.Input from Input.peek
---@param sink fun(finished: bench.Collection)
---@return bench.Warning[]? warnings nil if it has to be read whole
function reader.stream(input, sink)
  local format = reader.format_of(input)
  if format and format.streams and (input.options.from or format.name) == format.name then
    return reader.read_input(input, format, sink).warnings
  end
end

---Prints one line for each kind, and with -v the others too.
---@param warnings bench.Warning[]
function reader.warn(warnings)
  local by_kind = tables.group(warnings, function(warning)
    return warning.kind
  end)
  for _, same in ipairs(by_kind) do
    local others = tables.index(same, "text")
    others[same[1].text] = nil
    local rest = tables.keys(others)
    log.warn("%s%s", same[1].text, rest[1] and (" (and %d more like it; -v lists them)"):format(#rest) or "")
    for _, warning in ipairs(rest) do
      log.detail("%s", warning)
    end
  end
end

---Prints what could not be read at all.
---@param found bench.Found
function reader.tell(found)
  if #found.strays > 0 then
    log.warn("%s: no results that bench knows are in %s", found.path, text.some(found.strays, 10))
  end
  for _, message in tables.sorted(found.broken) do
    log.error("%s", message)
  end
end

---Raises the error for a path that gave nothing at all.
---@param found bench.Found
function reader.insist(found)
  if #found.results == 0 then
    local _, message = tables.sorted(found.broken)()
    errors.usage("%s", message or (found.warnings[1] or {}).text or found.path .. ": holds no benchmark results")
  end
end

---@param path string
---@return string label
function reader.label(path)
  local name = fs.name(fs.absolute(path))
  return fs.is_folder(path) and name or (reader.unpacked_name(name):gsub("(.)%.%a+$", "%1"))
end

---Makes a result whole. Its id comes from its content, so importing it twice adds nothing.
---@param one table
---@param given? table fields from the command line, which beat the file's
---@param defaults? table
---@return bench.Result
function reader.complete(one, given, defaults)
  if one.id and not next(given or {}) then
    return one
  end
  local fields = tables.merge(reader.SCOPE, { in_history = true }, defaults, one, given)
  -- Conditions and full names are no part of the id, which must stay what it is in stores that have the file already.
  local conditions, full_names = fields.conditions, {}
  fields.conditions = nil
  for _, case in ipairs(fields.cases) do
    full_names[case], case.full_name = case.full_name, nil
  end
  fields = tables.merge(conditions, fields, { id = text.sha256(json.encode(fields)):sub(1, 32) })
  for case, full_name in pairs(full_names) do
    case.full_name = full_name
  end
  result.settle(result.new(fields))
  return fields
end

return reader
