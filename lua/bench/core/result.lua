-- A result: the runs of one commit and variant from one sitting. The table has the same shape in
-- memory and in JSON.
local dates = require "bench.util.dates"
local json = require "bench.json"
local stats = require "bench.stats"
local system = require "bench.host.system"

local result = {}

---@alias bench.Status "ok"|"failed"|"timeout"|"skipped"

---@class bench.Metric: bench.MetricKind
---@field values number[] one for each run
---@field runs? integer[] which runs the values are from, if some runs had none
---@field summary? number another tool's own figure for the values, used in place of their median
---@field error? number the standard error of a summary whose samples are not known
---@field events? number how many events a ratio is taken over
---@field explains? boolean by default never interesting
---@field rule? table the settings that the recipe's rules gave it
---@field paired? number[] the change against the base that it was paired with, then its interval

---@class bench.Pairing
---@field id string the nth runs of cases with the same id were made together
---@field most? integer the most pairs allowed, if measuring could stop early
---@field suite integer how many cases were measured in the sitting
---@field members? integer how many benchmarks the harness reported
---@field base_commit? string

---@class bench.Failure
---@field message string
---@field output? string the end of what was printed
---@field log? string the path of all of it

---@class bench.CaseResult
---@field name string
---@field status bench.Status
---@field metrics table<string, bench.Metric>
---@field runs? integer
---@field params? table<string, any>
---@field tags? string[]
---@field metadata? table
---@field fingerprint? string of the command, its data and the build settings
---@field overlay? string a digest of the overlaid paths that it ran with
---@field pairing? bench.Pairing
---@field exit_codes? integer[] of each run, where more than 0 is accepted
---@field duet? boolean
---@field timing? false it ran once, and its times mean nothing
---@field failure? bench.Failure
---@field reason? string why it was skipped
---@field absent? table<string, string> why each missing metric is missing
---@field storage? bench.Storage
---@field trace? table<string, number[]>
---@field artifacts? string[] paths within the store
---@field suite? string the case that discovered it
---@field format? string the format that it was read from, if that has more to show
---@field numbering? string the opcode numbers in its metrics, which another commit may deal out anew

---@class bench.Result: bench.Scope
---@field id string
---@field project string
---@field commit? string
---@field variant string
---@field environment string
---@field date string
---@field mode "alone"|"paired"|"duet"
---@field status bench.Status
---@field cases bench.CaseResult[]
---@field in_history boolean it is its commit's point in a series
---@field role? "head"|"base"
---@field dirty? boolean
---@field interrupted? boolean
---@field label? string
---@field commit_info? bench.Commit
---@field position? integer the commit's number along its first parents
---@field shard? bench.Shard it is only a part of a run
---@field pull_request? integer
---@field invocation? string the command that measured it, less the commits
---@field commit_url? string
---@field build_log? string
---@field machine_change? string how the machine differs from the environment's last result
---@field suites? table<string, string[]> the cases that each suite was found to have
---@field machine? table
---@field metadata? table
---@field failure? bench.Failure of the build
---@field format? string the format that it was read from

---@return string id unique across machines
function result.new_id()
  return ("%016x%016x"):format(string.unpack("i8i8", system.random_bytes(16)))
end

---@param fields table
---@return bench.Result
function result.new(fields)
  fields.id = fields.id or result.new_id()
  fields.date = fields.date or dates.format()
  fields.variant = fields.variant or "default"
  fields.mode = fields.mode or "alone"
  fields.status = fields.status or "ok"
  fields.in_history = fields.in_history or false
  fields.cases = fields.cases or {}
  return fields
end

---@param name string
---@return bench.CaseResult
function result.new_case(name)
  return { name = name, status = "ok", metrics = json.object() }
end

---@param case { status: bench.Status }
---@return boolean
function result.has_failed(case)
  return case.status == "failed" or case.status == "timeout"
end

---Sets a result's status and mode from its cases.
---@param subject bench.Result
function result.settle(subject)
  subject.status = subject.failure and subject.status or "ok"
  for _, case in ipairs(subject.cases) do
    if result.has_failed(case) and subject.status ~= "failed" then
      subject.status = case.status
    end
    if case.pairing and subject.mode ~= "paired" then
      subject.mode = case.duet and "duet" or "paired"
    end
  end
end

---@param metric bench.Metric
---@return number center the one value that stands for all runs
function result.center(metric)
  return metric.summary or stats.median(metric.values)
end

---The values of the runs that both sides have.
---@param base bench.Metric
---@param head bench.Metric
---@return number[] base
---@return number[] head
function result.aligned(base, head)
  if not base.runs and not head.runs and #base.values == #head.values then
    return base.values, head.values
  end
  local by_run, base_values, head_values = {}, {}, {}
  for index, value in ipairs(base.values) do
    by_run[base.runs and base.runs[index] or index] = value
  end
  for index, value in ipairs(head.values) do
    local partner = by_run[head.runs and head.runs[index] or index]
    if partner then
      base_values[#base_values + 1], head_values[#head_values + 1] = partner, value
    end
  end
  return base_values, head_values
end

---A few numbers come and go between commits. When most differ, all were dealt out anew.
---@param a? string
---@param b? string
---@return boolean
function result.same_numbering(a, b)
  if a == b or not a or not b then
    return a == b
  end
  local common, count = 0, 0
  for number in a:gmatch "%S+" do
    common, count = common + ((" " .. b .. " "):find(" " .. number .. " ", 1, true) and 1 or 0), count + 1
  end
  return common >= 0.75 * math.min(count, select(2, b:gsub("%S+", "")))
end

---@param a bench.CaseResult
---@param b bench.CaseResult
---@param metric string
---@return boolean comparable the name means the same in both
function result.means_the_same(a, b, metric)
  return not metric:find("[", 1, true) or result.same_numbering(a.numbering, b.numbering)
end

---@class bench.Moment a place in a project's history
---@field position? integer
---@field date string

---@param subject bench.Result
---@return bench.Moment
function result.moment(subject)
  return { position = subject.position, date = subject.commit_info and subject.commit_info.date or subject.date }
end

---@param a bench.Moment
---@param b bench.Moment
---@return boolean
function result.is_before(a, b)
  if a.position and b.position then
    return a.position < b.position
  end
  return a.date < b.date
end

---@param sha string
---@return string
function result.short_commit(sha)
  return sha:find "^%x+$" and #sha > 12 and sha:sub(1, 9) or sha
end

---What a person calls a result.
---@param subject bench.Result
---@return string
function result.title(subject)
  local name = subject.label or subject.commit and result.short_commit(subject.commit) or subject.id:sub(1, 9)
  return name .. (subject.dirty and " (dirty)" or "")
end

return result
