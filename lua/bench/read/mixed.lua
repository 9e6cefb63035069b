-- One log can hold the output of several harnesses, and of several jobs.
local CargoLog = require "bench.read.cargo_log"
local Input = require "bench.read.input"
local plugins = require "bench.core.plugins"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local mixed = {}

---@class bench.LogPart
---@field input bench.Input
---@field format bench.Format
---@field job? string

---@param format bench.Format
---@param input bench.Input
---@return boolean
local function recognises(format, input)
  local ok, detected = pcall(format.detect, input)
  return ok and detected and format.read ~= nil or false
end

---@param input bench.Input
---@return bench.Format? format the one that the file's ending names, or else the latest, that recognises it
function mixed.first_format(input)
  local formats = plugins.list("format", "detect")
  -- The cells of a table can look like any tool's output.
  local named = tables.index(formats, "name")[input.path:lower():gsub("%.gz$", ""):match "%.(%w+)$"]
  for _, format in ipairs(tables.extend({ named }, formats)) do
    if recognises(format, input) then
      return format
    end
  end
end

---@param input bench.Input
---@return { name?: string, text: string }[] jobs whose lines keep their numbers
local function jobs_of(input)
  if not input.jobs[2] then
    return { { text = input.text } }
  end
  local lines, jobs = text.split(input.text, "\n"), {}
  for index, job in ipairs(input.jobs) do
    local last = input.jobs[index + 1] and input.jobs[index + 1].first - 1 or #lines
    jobs[index] = { name = job.name, text = ("\n"):rep(job.first - 1) .. table.concat(lines, "\n", job.first, last) }
  end
  return jobs
end

---@param input bench.Input
---@param job { name?: string, text: string }
---@param parts bench.LogPart[] gains the JSON documents that start and end at the left edge
---@return bench.Input rest with empty lines in their place
local function take_documents(input, job, parts)
  local content, kept, copied, at = "\n" .. job.text, {}, 2, 1
  while true do
    local first = content:find('\n[[{]%s*[\n"{]', at)
    local line_end = first and content:find("\n", first + 1, true) or #content + 1
    local is_one_line = first and content:sub(line_end - 1, line_end - 1):find "[]}]"
    local last = is_one_line and line_end - 1 or first and select(2, content:find("\n[]}]", first))
    if not first or not last then
      break
    end
    local document = Input.part(input, content:sub(first + 1, last))
    local format = document.is_only_json and mixed.first_format(document)
    if format then
      document.printed = input.printed or job.text
      table.insert(parts, { input = document, format = format, job = job.name })
      tables.extend(kept, { content:sub(copied, first), (document.text:gsub("[^\n]+", "")) })
      copied = last + 1
    end
    at = last
  end
  local rest = Input.part(input, table.concat(kept) .. content:sub(copied))
  rest.json, rest.json_problem = nil, nil
  return rest
end

---@param rest bench.Input
---@param read table<bench.Format, any> those that the file is read as
---@return string[] warnings
local function unread_in(rest, read)
  local warnings = tables.map(plugins.list("format", "console"), function(format)
    local at = not read[format] and rest.text:find(format.console[1])
    local line = at and select(2, rest.text:sub(1, at):gsub("\n", "")) + 1
    local message = "%s:%d: this output of %s is not read; %s"
    return line and message:format(rest.path, line, format.name, format.console[2]) or nil
  end)
  for _, target in ipairs(CargoLog.targets(rest.text)) do
    local output = target.output
    local is_read = output:find "test result: " or not output:find "%d" or mixed.first_format(Input.part(rest, output))
    local message = "%s: the output of the target %s is in no format that bench knows, and is not read"
    tables.append(warnings, not is_read and message:format(rest.path, target.name))
  end
  return warnings
end

---@param input bench.Input
---@return bench.LogPart[] parts none where it is no log
---@return string[] warnings on benchmarks' output that is in none of them
function mixed.parts(input)
  local parts, warnings, first = {}, {}, not input.json and mixed.first_format(input)
  if input.is_only_json or first and not first.log then
    return parts, warnings
  end
  for _, job in ipairs(jobs_of(input)) do
    local rest = take_documents(input, job, parts)
    for _, format in ipairs(plugins.list("format", "log")) do
      tables.append(parts, recognises(format, rest) and { input = rest, format = format, job = job.name })
    end
    tables.extend(warnings, unread_in(rest, tables.index(parts, "format")))
  end
  return parts, warnings
end

---Makes one result of what the parts of a log gave. A name that two jobs have gets the job's in front.
---@param whole bench.Collection
---@param readings { collection: bench.Collection, job?: string }[]
function mixed.join(whole, readings)
  local jobs_by_name, joined = {}, whole:result()
  for _, reading in ipairs(readings) do
    for _, case in tables.each((reading.collection.results[1] or {}).cases) do
      jobs_by_name[case.name] = tables.merge(jobs_by_name[case.name], { [reading.job or ""] = true })
    end
  end
  for _, reading in ipairs(readings) do
    local results = reading.collection.results
    local is_history = results[2] or results[1] and results[1].id
    tables.extend(whole.results, is_history and results or nil)
    for key, value in pairs(not is_history and results[1] or {}) do
      joined[key] = joined[key] or value
    end
    for _, case in tables.each(not is_history and results[1] and results[1].cases) do
      local name = (#tables.keys(jobs_by_name[case.name]) > 1 and reading.job .. ":" or "") .. case.name
      local own = whole:case(whole:unique(name))
      for key, value in pairs(tables.merge(case, { name = own.name })) do
        own[key] = value
      end
      own.full_name = reading.job and reading.job .. ":" .. (case.full_name or case.name) or case.full_name
    end
    tables.extend(whole.warnings, reading.collection.warnings)
  end
end

return mixed
