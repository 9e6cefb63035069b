-- Makes and reads results: the runs of one commit and variant, measured at one time. shape.lua has
-- their fields.
local dates = require "bench.util.dates"
local json = require "bench.json"
local stats = require "bench.stats"
local system = require "bench.host.system"

---@class bench.result
local result = {}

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

local indexes = setmetatable({}, { __mode = "k" }) -- by list of cases, which can only grow

---@param subject bench.Result
---@param name string
---@return bench.CaseResult?
function result.case(subject, name)
  local cases = subject.cases
  local index = indexes[cases] or { count = 0, by_name = {} }
  for number = index.count + 1, #cases do
    index.by_name[cases[number].name] = cases[number]
  end
  indexes[cases], index.count = index, #cases
  return index.by_name[name]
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

---@param a bench.CaseResult
---@param b bench.CaseResult
---@return boolean paired their nth runs were made together
function result.are_paired(a, b)
  return a.pairing ~= nil and b.pairing ~= nil and a.pairing.id == b.pairing.id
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

---@param a string
---@param b string
---@return boolean
local function share_most(a, b)
  local common, count, theirs, their_count = 0, 0, {}, 0
  for number in b:gmatch "%S+" do
    theirs[number], their_count = true, their_count + 1
  end
  for number in a:gmatch "%S+" do
    common, count = common + (theirs[number] and 1 or 0), count + 1
  end
  return common >= 0.75 * math.min(count, their_count)
end

local numberings = {} -- every metric of a case asks about the same two

---A few numbers come and go between commits. When most differ, all were assigned anew.
---@param a? string
---@param b? string
---@return boolean
function result.same_numbering(a, b)
  if a == b or not a or not b then
    return a == b
  end
  local known = numberings[a] or {}
  if known[b] == nil then
    numberings[a], known[b] = known, share_most(a, b)
  end
  return known[b]
end

---@param a bench.CaseResult
---@param b bench.CaseResult
---@param metric string
---@return boolean comparable the name means the same in both
function result.means_the_same(a, b, metric)
  return not metric:find("[", 1, true) or result.same_numbering(a.numbering, b.numbering)
end

---@param subject bench.Result
---@return bench.Moment
function result.moment(subject)
  return { position = subject.position, date = subject.commit_info and subject.commit_info.date or subject.date }
end

---@param subject bench.Result
---@return string name of its point in a series
function result.point(subject)
  return subject.commit or subject.label or subject.id
end

---@param subject bench.Result
---@return bench.NamedMoment
function result.named_moment(subject)
  local moment = result.moment(subject)
  return { point = result.point(subject), position = moment.position, date = moment.date }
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

---Checks decoded JSON with `results`, and perhaps `comparisons` and `acceptances`, against their shape.
---@param document table gains what a file may leave out
---@return string? path to the first mistake
---@return string? problem
function result.validate(document)
  return require("bench.core.validate").document(document)
end

---@param subject bench.Result
---@return string? commit whose run led to it: its own, or the one that set its triage off
function result.found_at(subject)
  return subject.triage or subject.commit
end

return result
