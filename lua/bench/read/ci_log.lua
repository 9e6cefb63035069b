-- Takes out what CI services write before the lines of a log. Only some lines may have it.
local tables = require "bench.util.tables"

local ci_log = {}

local STAMP = "%d%d%d%d%-%d%d%-%d%dT%d%d:%d%d:%d%d[%d.]*[Z+-][%d:]*"
local CLOCK = "%d%d:%d%d:%d%d"

-- In the order in which they stand where one service runs another.
local PREFIXES = {
  "^%[?" .. STAMP .. "%]? ()", -- GitHub, Azure, Jenkins's pipelines, kubectl
  "^%[?" .. STAMP .. "%]?()$",
  "^%[" .. CLOCK .. "%][ iWEF]?:\t? ?()", -- TeamCity
  "^" .. CLOCK .. " ()", -- Jenkins
  "^ *%[Step %d+/%d+%] ()", -- TeamCity again
  '^Step #%d+ %- "[^"]*": ()', -- Cloud Build
  "^Step #%d+: ()",
  "^%[[^%]]+/[^%]]+%] +| ?()", -- act
  "^[%w_.-]+[-_]%d+  +| ?()", -- docker compose
  "^#%d+ %d+%.%d+ ()", -- docker build
}

---Patterns are slow over megabytes, so each is tried only where some plain text of it is there.
---@param content string
---@return any may_have_prefixes
local function may_have_prefixes(content)
  ---@param plain string
  ---@return integer?
  local function has(plain)
    return content:find(plain, 1, true)
  end
  return has "Step #"
    or has "  | "
    or has "\n#" and content:find "\n#%d+ %d"
    or (has " " or has "]") and content:find ":%d%d:%d%d[^,;\t]-[ \n]"
end

---@param line string
---@return string
local function without_prefix(line)
  for _, prefix in ipairs(PREFIXES) do
    local at = line:match(prefix)
    -- In a table whose first column is a date, a delimiter follows.
    line = at and not line:find("^ *[,;]", at) and line:sub(at) or line
  end
  return line
end

---@class bench.CiJob
---@field name string
---@field first integer its first line

---@param content string
---@return string content
---@return bench.CiJob[] jobs of a log that holds a whole workflow
function ci_log.strip(content)
  if not may_have_prefixes(content) then
    return content, {}
  end
  local lines, jobs, steps, last_of_stream = {}, {}, {}, {}
  for whole in content:gmatch "[^\n]*" do
    -- `gh run view --log` names the job and the step. Each step's part starts with a byte-order mark.
    local line = whole:gsub("\u{feff}", "")
    local step, job, rest = line:match "^(([^\t]+)\t[^\t]+\t)(.*)$"
    if step and (steps[step] or rest:find("^" .. STAMP .. " [^\t,;]")) then
      tables.append(jobs, (jobs[#jobs] or {}).name ~= job and { name = job, first = #lines + 1 })
      line, steps[step] = rest, true
    end
    -- GitLab names the stream, and has "+" where that goes on with a line that it began earlier.
    local stream, mark, own = line:match("^" .. STAMP .. " (%x%x[OE])([ +]?)(.*)$")
    if stream and mark == "+" and last_of_stream[stream] then
      lines[last_of_stream[stream]], line = lines[last_of_stream[stream]] .. own, ""
    elseif stream and (mark ~= "" or own == "") then
      line, last_of_stream[stream] = own, #lines + 1
    end
    lines[#lines + 1] = without_prefix(line)
  end
  return table.concat(lines, "\n"), jobs
end

return ci_log
