-- Sorts a report into what a reader needs first, for the terminal and for Markdown alike.
local Report = require "bench.report"
local decisions = require "bench.core.decision"
local errors = require "bench.util.errors"
local plugins = require "bench.core.plugins"
local result = require "bench.core.result"
local rows = require "bench.judge.rows"
local stats = require "bench.stats"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.summary
local summary = {}

---@class bench.Summary one head, with all its comparisons
---@field head bench.Result
---@field base? bench.Result that of most rows; a note names any other commit
---@field all bench.Row[]
---@field by_case table<string, bench.Row[]>
---@field formats table<string, string> by case, where it was read from one with more to show
---@field regressed bench.Row[] interesting, worst first
---@field improved bench.Row[]
---@field suspected bench.Row[] neither confirmed nor refuted
---@field changed bench.Row[] they moved, but nothing says which way is better
---@field added bench.Row[]
---@field removed bench.Row[]
---@field ties bench.Row[] inconclusive times that counts speak to
---@field unaffected bench.Row[]
---@field rest bench.Row[] watched, but nothing to tell
---@field failures { name: string, failure: bench.Failure }[]
---@field notes string[]
---@field explanations bench.Explanation[]
---@field geometric_mean? number
---@field across? string what its sides differ in, if that is not their commit
---@field base_names? table<string, string>

---@param case bench.CaseResult
---@return string? share how near an I/O-bound case comes to its device's limit
function summary.disk_share(case)
  local limits, best, words = case.storage and case.storage.limits, 0, nil
  local wall = limits and case.timing ~= false and case.metrics.wall_time
  ---@param name string
  ---@param limit? number
  ---@param per number
  ---@param unit string
  ---@param kind string
  local function consider(name, limit, per, unit, kind)
    local rate = case.metrics[name] and limit and limit > 0 and result.center(case.metrics[name]) / per
    if rate and rate / limit > best then
      best = rate / limit
      words = ("%.0f%% of the disk's %s limit (%s of %s)"):format(
        best * 100,
        kind,
        units.format(rate, unit),
        units.format(limit, unit)
      )
    end
  end
  if wall and limits then
    consider("disk_read_bytes", limits.read_bandwidth, result.center(wall), "B/s", "read")
    -- Unflushed writes count for the process before they reach the device.
    consider("device_write_bandwidth", limits.write_bandwidth, 1, "B/s", "write")
    consider("device_iops", limits.read_iops, 1, "ops/s", "IOPS")
  end
  local own = (case.metrics.disk_read_bytes and result.center(case.metrics.disk_read_bytes) or 0)
    + (case.metrics.disk_write_bytes and result.center(case.metrics.disk_write_bytes) or 0)
  return own > 0 and best >= 0.02 and words or nil
end

---@param part bench.Summary
---@param row bench.Row
local function file_row(part, row)
  local list = row.watched and part.rest or nil
  if row.verdict == "failed" then
    local own, bases = Report.failure_of(part.head, row.case), part.base and Report.failure_of(part.base, row.case)
    table.insert(part.failures, { name = row.case, failure = tables.merge(own or bases, { message = row.reason }) })
    return
  elseif row.basis == "unaffected" then
    list = part.unaffected
  elseif row.status == "suspected" then
    list = part.suspected
  elseif row.status == "new" or row.watched and (row.verdict == "added" or row.verdict == "removed") then
    list = part[row.verdict]
  elseif row.undirected and decisions.note(row, "no_direction") then
    list = part.changed
  elseif row.counts then
    table.insert(part.ties, row)
  end
  if list then
    list[#list + 1] = row
  end
end

---@param head bench.Result
---@param shown table<string, any> by case
---@return string?
local function busy_note(head, shown)
  local shares = tables.map(head.cases, function(case)
    return shown[case.name] and case.busy or nil
  end)
  local note = "the machine was busy during %s: other work wanted up to %.0f%% of its cores, which widens intervals"
  return shares[1] and note:format(text.count(#shares, "case"), select(2, stats.range(shares)) * 100)
end

---@param part bench.Summary
---@return string?
local function processor_note(part)
  local old, new = (part.base and part.base.machine or {}).cpu, (part.head.machine or {}).cpu
  local is_apart = tables.index(
    tables.filter(part.all, function(row)
      return row.method
    end),
    "method"
  )
  local note = "the two sides ran on different CPUs (%s → %s), so their times say little about the code"
  return old and new and old ~= new and (is_apart.apart or is_apart.history) and note:format(old, new) or nil
end

---A head has several where some cases ran beside their base and others use its stored result, or where
---their bases differ.
---@param comparisons bench.Comparison[] of one head
---@param by_id table<string, bench.Result>
---@return table comparison of all their rows
---@return bench.Result? base with the cases of all their bases
local function joined(comparisons, by_id)
  if #comparisons == 1 then
    return comparisons[1], by_id[comparisons[1].base]
  end
  local all, notes, main, cases = {}, {}, nil, {}
  for _, one in ipairs(comparisons) do
    main = by_id[one.base] and (not main or #one.rows > #main.rows) and one or main
  end
  local base = main and by_id[main.base]
  for _, one in ipairs(comparisons) do
    local own, names = by_id[one.base], tables.index(one.rows, "case")
    tables.extend(all, one.rows)
    for _, note in tables.each(one.notes) do
      tables.append(notes, not tables.contains(notes, note) and note)
    end
    for _, case in tables.each(own and own.cases) do
      tables.append(cases, names[case.name] and case)
    end
    if own and next(names) and result.title(own) ~= result.title(base) then
      notes[#notes + 1] = ("%s: compared with %s"):format(text.some(tables.keys(names)), result.title(own))
    end
  end
  return { rows = all, notes = notes, geometric_mean = rows.geometric_mean(all) },
    base and tables.merge(base, { cases = cases })
end

---@param head bench.Result
---@param comparisons bench.Comparison[]
---@param by_id table<string, bench.Result>
---@return bench.Summary
local function new_part(head, comparisons, by_id)
  local comparison, base = joined(comparisons, by_id)
  local part =
    tables.merge { head = head, base = base, all = comparison.rows, geometric_mean = comparison.geometric_mean }
  part.across, part.base_names = comparisons[1].across, comparisons[1].base_names
  for list in
    ("regressed improved suspected changed added removed ties unaffected rest failures notes explanations by_case formats"):gmatch "%S+"
  do
    part[list] = {}
  end
  local subjects = { head }
  for _, one in ipairs(comparisons) do
    tables.append(subjects, one.base ~= head.id and by_id[one.base])
    tables.extend(part.explanations, one.explanations)
  end
  for _, subject in ipairs(subjects) do
    tables.append(part.failures, subject.failure and { name = result.title(subject), failure = subject.failure })
  end
  for _, row in ipairs(comparison.rows) do
    part.by_case[row.case] = tables.extend(part.by_case[row.case] or {}, { row })
    file_row(part, row)
  end
  table.sort(part.regressed, rows.is_worse)
  table.sort(part.improved, rows.is_worse)
  table.sort(part.suspected, rows.is_worse)
  tables.extend(part.notes, comparison.notes)
  for _, case in ipairs(head.cases) do
    part.formats[case.name] = case.format
    local share = (part.by_case[case.name] or base == head) and summary.disk_share(case)
    tables.append(part.notes, share and ("%s: %s"):format(case.name, share))
  end
  tables.append(part.notes, processor_note(part))
  tables.append(part.notes, busy_note(head, part.by_case))
  tables.append(part.notes, head.machine_change and "the machine has changed: " .. head.machine_change)
  tables.append(part.notes, head.left and "the time limit left no time for " .. text.some(head.left))
  tables.append(part.notes, head.interrupted and "measuring was cut short; only the finished cases are here")
  return part
end

---@param report bench.Report
---@return bench.Summary[]
function summary.parts(report)
  local by_id, parts, compared = tables.index(report.results, "id"), {}, {}
  for _, comparison in ipairs(report.comparisons) do
    compared[comparison.head] = tables.extend(compared[comparison.head] or {}, { comparison })
  end
  for _, head in ipairs(report:heads()) do
    -- Cases that are compared with each other are another matter than those compared with a commit.
    local kinds = tables.group(compared[head.id] or { { rows = {} } }, function(comparison)
      return comparison.base == head.id
    end)
    for _, comparisons in ipairs(kinds) do
      parts[#parts + 1] = new_part(head, comparisons, by_id)
    end
  end
  return parts
end

---@param row bench.Row
---@return string change
---@return string interval
function summary.change(row)
  local absolute = row.difference_interval or row.unit == "ratio" or not row.change
  local change = absolute and row.difference and units.difference(row.difference, row.unit)
    or row.change and units.percent(row.change)
  local ends = row.difference_interval or not absolute and row.interval
  if rows.is_vague(row) then
    return change or "", "[not decided]"
  elseif not ends or ends[1] == ends[2] then
    return change or "", ""
  end
  local spell = absolute and units.difference or units.percent
  return change or "", ("[%s, %s]"):format(spell(ends[1], row.unit), spell(ends[2], row.unit))
end

---@param row bench.Row
---@return string word on what it comes to
function summary.outcome(row)
  if row.status == "suspected" or row.status == "accepted" then
    return row.status
  elseif row.status == "undecided" then
    return "not decided"
  end
  return row.verdict == "added" and "new" or row.verdict
end

---@param others bench.Row[]
---@return string[] words on those that moved, the worst first
function summary.moved(others)
  local moved = tables.filter(others, decisions.has_moved)
  table.sort(moved, rows.is_worse)
  return tables.map(moved, function(other)
    return summary.metric(other) .. " " .. summary.change(other)
  end)
end

-- What bench's own counters bear on. A workload's own metrics may bear on anything.
local MEMORY_COUNTERS = { peak_memory = true, peak_rss = true, page_faults = true, major_page_faults = true }
-- Counts of a handful of events change by large shares for no reason.
local FEWEST_EVENTS = 100

---@param row bench.Row
---@param other bench.Row
---@return boolean
local function bears_on(row, other)
  if other.reported then
    return true
  elseif row.auto_duet and other.metric == "cpu_time" then
    return false -- it is the same figure
  elseif not other.difference or other.unit == "" and math.abs(other.difference) < FEWEST_EVENTS then
    return false
  elseif row.unit == "s" and not row.reported and other.unit == "s" then
    return math.abs(other.difference) >= math.abs(row.difference or 0) / 10
  elseif row.unit == "s" or row.unit:find "/s$" then
    return true
  elseif row.stands_for == "peak_memory" or MEMORY_COUNTERS[row.metric] then
    return MEMORY_COUNTERS[other.metric] == true
  end
  return not row.reported and other.unit == row.unit
end

---@param row bench.Row
---@return string name of its metric, for a person
function summary.metric(row)
  return (row.metric or "") .. (row.source == "client" and " (the client's)" or "")
end

---@param others bench.Row[] of one case
---@param row bench.Row
---@return string? words on both sides' percentiles, if the row is one of them
local function percentiles_of(others, row)
  local name, by_metric =
    row.metric:match "^(.*)_p%d%d$", tables.index(
      tables.filter(others, function(other)
        return other.metric and other.base and other.head
      end),
      "metric"
    )
  local words = tables.map(name and { "p50", "p90", "p99", "max" } or {}, function(ending)
    local other = by_metric[name .. "_" .. ending]
    return other
      and ("%s %s → %s"):format(ending, units.format(other.base, other.unit), units.format(other.head, other.unit))
  end)
  return words[2] and table.concat(words, ", ")
end

---@param part bench.Summary
---@param row bench.Row
---@return string? words on the other metrics of its case that moved with it
function summary.related(part, row)
  local percentiles = row.metric and percentiles_of(part.by_case[row.case], row)
  if percentiles or not row.metric then
    return percentiles
  end
  local others = tables.filter(part.by_case[row.case], function(other)
    return other.metric and not other.watched and not other.machine_wide and bears_on(row, other)
  end)
  local format = part.formats[row.case] and plugins.find("format", part.formats[row.case], "related")
  local words = format and errors.call(format.related, row, others) or summary.moved(others)
  if not tables.is_list(words) then
    plugins.reject("format", format, format.related, "must return a list of words")
  end
  return #words > 0 and "with " .. table.concat(tables.slice(words, 1, 5), ", ") or nil
end

---@param row bench.Row
---@return string
function summary.counts(row)
  return table.concat(
    tables.map(row.counts, function(count)
      return ("%s %s%s"):format(
        count.metric,
        units.percent(count.change),
        count.source and " (" .. count.source .. ")" or ""
      )
    end),
    ", "
  )
end

---@param inconclusive bench.Row[]
---@return string words on the row of which least is known
local function widest_bound(inconclusive)
  local widest = inconclusive[1]
  for _, row in ipairs(inconclusive) do
    local ends, known = row.interval, widest.interval
    widest = known and (not ends or ends[2] - ends[1] > known[2] - known[1]) and row or widest
  end
  local bound, words = rows.worst_case(widest), " (%s %s is %s)"
  if bound then
    local spell = widest.difference_interval and units.difference or units.percent
    return words:format(widest.case, widest.metric, "no worse than " .. spell(bound, widest.unit))
  end
  return widest.status == "undecided" and words:format(widest.case, widest.metric, "not decided") or ""
end

---@param row bench.Row that has not moved
---@return number? bound how much worse it can be, as a share; nil if that is not known
local function bound_of(row)
  local worst = row.interval and not rows.is_vague(row) and row.interval[row.better == "higher" and 1 or 2]
  local bound = worst and (row.better == "higher" and -worst or worst) or nil
  if row.verdict == "unchanged" then -- also where a small amount makes a large share
    local threshold = decisions.note(row, "threshold") or {}
    return math.min(bound or 0, threshold.unit == "%" and threshold.value or 0)
  end
  return row.status ~= "undecided" and bound or nil
end

---@param part bench.Summary
---@return string? words on the bound that holds for all cases that have not moved, and are decided
local function common_bound(part)
  local by_case, count, most = {}, 0, 0
  for _, row in ipairs(tables.flatten(part.regressed, part.suspected)) do
    by_case[row.case] = math.huge
  end
  for _, row in ipairs(part.rest) do
    local bound = row.verdict == "improved" and 0 or row.verdict ~= "regressed" and bound_of(row)
    by_case[row.case] = math.max(by_case[row.case] or 0, bound or math.huge)
  end
  for _, bound in pairs(by_case) do
    if bound < math.huge then
      count, most = count + 1, math.max(most, bound)
    end
  end
  local words = "%d cases are no worse than %s"
  return count > 1 and most > 0 and words:format(count, units.percent(math.ceil(most * 1000) / 1000)) or nil
end

---@param part bench.Summary
---@return string line that counts what is not listed
function summary.tally(part)
  local unchanged, known, refuted, inconclusive, uncompared = 0, 0, 0, {}, {}
  for _, row in ipairs(part.rest) do
    if row.status == "unmeasured" then
      table.insert(uncompared, row)
    elseif row.verdict == "inconclusive" then
      table.insert(inconclusive, row)
    elseif row.verdict == "unchanged" then
      unchanged = unchanged + 1
    else
      known = known + 1
    end
    refuted = refuted + (decisions.note(row, "refuted") and 1 or 0)
  end
  local words, first = {}, uncompared[1]
  tables.append(words, common_bound(part))
  tables.append(words, part.unaffected[1] and text.count(#part.unaffected, "case") .. " unaffected")
  tables.append(words, first and ("%s %s: %s"):format(first.case, first.metric, first.reason))
  tables.append(words, unchanged > 0 and unchanged .. " unchanged")
  tables.append(words, inconclusive[1] and #inconclusive .. " inconclusive" .. widest_bound(inconclusive))
  tables.append(words, known > 0 and known .. " changed as known or accepted")
  tables.append(words, refuted > 0 and text.count(refuted, "alarm") .. " refuted when measured again")
  local skipped = #tables.filter(part.head.cases, function(case)
    return case.status == "skipped" and not case.unaffected_since
  end)
  tables.append(words, skipped > 0 and text.count(skipped, "case") .. " skipped")
  tables.append(words, part.geometric_mean and "geometric mean of times " .. units.percent(part.geometric_mean))
  return table.concat(words, ", ")
end

---@param list bench.Row[]
---@return integer cases
function summary.case_count(list)
  return #tables.keys(tables.index(list, "case"))
end

---"No regression" takes a row that was compared, and none that leaves a large one possible.
---@param parts bench.Summary[]
---@return string verdict in one line
function summary.verdict(parts)
  local all = { rest = {}, suspected = {}, improved = {}, regressed = {}, failures = {}, unaffected = {}, changed = {} }
  local added, removed, left = 0, 0, 0
  for _, part in ipairs(parts) do
    for name, list in pairs(all) do
      tables.extend(list, part[name])
    end
    added, removed = added + summary.case_count(part.added), removed + summary.case_count(part.removed)
    left = left + #(part.head.left or {})
  end
  local counts = {}
  for _, row in ipairs(all.rest) do
    counts[row.status] = (counts[row.status] or 0) + 1
  end
  local undecided, uncompared = counts.undecided or 0, counts.unmeasured or 0
  local words = {}
  if not all.regressed[1] then
    tables.append(words, undecided > 0 and text.count(undecided, "row") .. " not decided")
    tables.append(words, uncompared > 0 and text.count(uncompared, "row") .. " not compared")
    local is_in_doubt = words[1] or left > 0 or tables.filter(all.suspected, decisions.is_open)[1]
    if not is_in_doubt and #all.rest + #all.improved + #all.suspected + #all.unaffected > 0 then
      words[1] = tables.index(all.rest, "verdict").regressed and "no new regression" or "no regression"
    end
  end
  for _, counted in ipairs {
    { #all.regressed, "regression" },
    { #all.failures, "failure" },
    { #all.suspected, "suspected change" },
    { #all.improved, "improvement" },
    { #all.changed, "change" },
    { added, "new benchmark" },
    { removed, "removed benchmark" },
  } do
    tables.append(words, counted[1] > 0 and text.count(counted[1], counted[2]))
  end
  tables.append(words, left > 0 and text.count(left, "case") .. " not measured")
  return words[1] and table.concat(words, ", ") or "nothing was compared"
end

return summary
