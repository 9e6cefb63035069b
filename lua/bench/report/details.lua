-- One result in full, for `bench show` and `bench time`.
local json = require "bench.json"
local result = require "bench.core.result"
local stats = require "bench.stats"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

local details = {}

local LEADING = { "wall_time", "cpu_time", "user_time", "system_time", "peak_rss", "peak_memory" }
local MOST_RUNS, MOST_COLUMNS, MOST_METRICS = 20, 8, 60
local TRACED = { cpu_utilization = "cores", memory = "B" }

---@param case bench.CaseResult
---@return string[] main bench's chief metrics, and the workload's own
---@return string[] others
local function metric_names(case)
  local main, others = tables.filter(LEADING, function(name)
    return case.metrics[name]
  end), {}
  for name, metric in tables.sorted(case.metrics) do
    if not tables.contains(LEADING, name) then
      table.insert(metric.reported and not metric.explains and main or others, name)
    end
  end
  return main, others
end

---@param value? number
---@param metric bench.Metric
---@return string
local function spelt(value, metric)
  return text.one_line(units.format(value, metric.unit))
end

---@param case bench.CaseResult
---@param names string[]
---@param most integer
---@return string[] lines
local function runs_table(case, names, most)
  local rows, count = { tables.extend({ "run" }, tables.map(names, text.one_line)) }, 0
  for column, name in ipairs(names) do
    local metric = case.metrics[name]
    for index, value in ipairs(metric.values) do
      local run = metric.runs and metric.runs[index] or index
      count = math.max(count, run)
      for number = #rows, math.min(run, most) do
        rows[number + 1] = tables.extend({ tostring(number) }, text.words(("- "):rep(#names)))
      end
      if run <= most then
        rows[run + 1][column + 1] = spelt(value, metric)
      end
    end
  end
  local lines = terminal.columns(rows, "r")
  tables.append(lines, count > most and ("  and %d more runs (-v lists them)"):format(count - most))
  return tables.extend(lines, { "" })
end

---@param case bench.CaseResult
---@param names string[]
---@return string[] lines
local function metrics_table(case, names)
  local rows = tables.map(names, function(name)
    local metric = case.metrics[name]
    local least, most = stats.range(metric.values)
    local range = least ~= most and ("%s … %s"):format(spelt(least, metric), spelt(most, metric)) or ""
    local about = metric.machine_wide and "machine-wide" or metric.source or ""
    return { text.one_line(name), spelt(result.center(metric), metric), range, text.one_line(about) }
  end)
  return terminal.columns(rows, "lrll")
end

---@param trace table<string, number[]>
---@return string[] lines
local function trace_table(trace)
  local rows = {}
  for name, values in tables.sorted(trace) do
    local _, most = stats.range(values)
    local unit = TRACED[name] or "B/s"
    tables.append(
      rows,
      name ~= "time"
        and { text.one_line(name), terminal.sparkline(values, 60, true), "up to " .. units.format(most, unit) }
    )
  end
  local heading = ("  trace of the last run, over %s:"):format(units.format(trace.time[#trace.time], "s"))
  return tables.extend({ "", heading }, terminal.columns(rows, "l"))
end

---@param case bench.CaseResult
---@param style bench.Style
---@param brief? boolean only the chief metrics, and no table of runs
---@return string[] lines
function details.case(case, style, brief)
  local storage = not brief and case.storage
  local about = case.status ~= "ok"
      and case.status .. ": " .. (case.reason or case.failure and case.failure.message or "no reason given")
    or (case.runs and text.count(case.runs, "run") or "")
      .. (storage and (", on %s (%s)"):format(storage.file_system, storage.medium) or "")
  local lines =
    { terminal.paint(style, "bold", text.one_line(case.name)) .. (about ~= "" and "  " .. text.one_line(about) or "") }
  local main, others = metric_names(case)
  if not brief and main[1] and #case.metrics[main[1]].values > 1 then
    tables.extend(
      lines,
      runs_table(case, tables.slice(main, 1, MOST_COLUMNS), style.verbose and math.maxinteger or MOST_RUNS)
    )
  end
  local names = tables.extend(
    main,
    tables.filter(others, function(name)
      local moved_data = name:find "^disk_" and result.center(case.metrics[name]) > 0
      return not brief or moved_data or name == "instructions"
    end)
  )
  local shown = style.verbose and names or tables.slice(names, 1, MOST_METRICS)
  tables.extend(lines, metrics_table(case, shown))
  tables.append(lines, #shown < #names and ("  and %d more metrics (-v lists them)"):format(#names - #shown))
  local absent = not brief and case.absent or {}
  for _, group in
    ipairs(tables.group(tables.keys(absent), function(name)
      return absent[name]
    end))
  do
    lines[#lines + 1] = terminal.paint(
      style,
      "faint",
      text.one_line(("  absent: %s (%s)"):format(table.concat(group, ", "), absent[group[1]]))
    )
  end
  local share = summary.disk_share(case)
  tables.append(lines, share and "  " .. share)
  tables.append(lines, not brief and case.metadata and "  metadata: " .. json.encode(case.metadata))
  return tables.extend(lines, case.trace and trace_table(case.trace))
end

---@param machine bench.Machine
---@return string? words on what is known of it
local function machine_words(machine)
  local known = tables.flatten(
    machine.cpu,
    machine.cores and text.count(machine.cores, "core"),
    machine.memory and units.format(machine.memory, "B"),
    machine.kernel and "kernel " .. machine.kernel,
    machine.load and "load " .. machine.load
  )
  return known[1] and table.concat(known, ", ")
end

---@param subject bench.Result
---@param style bench.Style
---@return string
function details.render(subject, style)
  local info = subject.commit_info
  local facts = tables.filter({
    { "result", subject.id },
    { "commit", subject.commit and subject.commit .. (info and (" by %s, %s"):format(info.author, info.date) or "") },
    {
      "measured",
      ("%s, %s, %s%s"):format(
        subject.date,
        subject.mode,
        subject.status,
        subject.in_history and "" or ", not in the history"
      ),
    },
    { "variant", subject.variant },
    { "environment", subject.environment },
    { "machine", machine_words(subject.machine or {}) },
    { "metadata", subject.metadata and text.shorten(json.encode(subject.metadata), style.verbose and 100000 or 300) },
  }, function(fact)
    return fact[2]
  end)
  local lines = { terminal.paint(style, "bold", text.one_line(subject.project) .. ": " .. terminal.title(subject)) }
  tables.extend(
    lines,
    terminal.columns(
      tables.map(facts, function(fact)
        return tables.map(fact, text.one_line)
      end),
      "l"
    )
  )
  terminal.add_failures(
    lines,
    subject.failure and { { name = result.title(subject), failure = subject.failure } } or {},
    style
  )
  for _, case in ipairs(subject.cases) do
    tables.extend(tables.extend(lines, { "" }), details.case(case, style))
  end
  return table.concat(lines, "\n") .. "\n"
end

---For `bench time`, where every command's verdict is wanted.
---@param report bench.Report
---@param style bench.Style
---@return string
function details.against_first(report, style)
  local lines = {}
  for _, part in ipairs(summary.parts(report)) do
    local shown = tables.filter(part.all, function(row)
      return row.base and row.watched and (row.unit == "s" or row.status == "new")
    end)
    terminal.add_section(lines, "Against " .. text.one_line(part.head.cases[1].name), nil, shown, style, function(row)
      local words = row.unit == "s" and ({ regressed = "slower", improved = "faster" })[row.verdict] or row.verdict
      return words .. ": " .. row.reason, row.counts and "counts: " .. summary.counts(row)
    end)
    terminal.add_failures(lines, part.failures, style)
  end
  return table.concat(lines, "\n", 2) .. "\n"
end

return details
