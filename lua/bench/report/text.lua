-- The terminal report: what is interesting first, the rest as a count.
local Report = require "bench.report"
local result = require "bench.core.result"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

local report_text = {}

local MOST_LISTED = 40 -- of new or removed rows, without -v

---@param subject bench.Result
---@param other? bench.Result
---@return string
function report_text.title(subject, other)
  local info = subject.commit_info
  local variant = (other and other.variant or "default") ~= subject.variant and ", variant " .. subject.variant or ""
  local words = info and info.subject ~= "" and (' "%s"'):format(text.shorten(info.subject, 60)) or ""
  return text.one_line(result.title(subject) .. variant) .. words
end

---@param row bench.Row
---@param colour? string
---@param style bench.Style
---@return string[]
local function cells_of(row, colour, style)
  local change, interval = summary.change(row)
  local both = row.base and row.head
  return {
    text.one_line(row.case),
    text.one_line(row.metric or ""),
    text.one_line(units.format(row.base or row.head, row.unit)),
    both and "→" or "",
    both and text.one_line(units.format(row.head, row.unit)) or "",
    terminal.paint(style, colour, text.one_line(change)),
    text.one_line(interval),
  }
end

---@param lines string[]
---@param heading string
---@param colour? string
---@param list bench.Row[]
---@param style bench.Style
---@param details? fun(row: bench.Row): string?, string?
local function add_section(lines, heading, colour, list, style, details)
  if #list == 0 then
    return
  end
  local shown = (style.verbose or colour) and list or tables.slice(list, 1, MOST_LISTED)
  tables.extend(lines, { "", terminal.paint(style, colour or "bold", heading) })
  local cells = tables.map(shown, function(row)
    return cells_of(row, colour, style)
  end)
  for index, line in ipairs(terminal.columns(cells, "llrlrrl")) do
    lines[#lines + 1] = line
    for _, detail in ipairs(details and { details(shown[index]) } or {}) do
      lines[#lines + 1] = "      " .. terminal.paint(style, "faint", text.one_line(detail))
    end
  end
  lines[#lines + 1] = #shown < #list and ("  and %d more (-v lists them)"):format(#list - #shown) or nil
end

---@param lines string[]
---@param failures { name: string, failure: bench.Failure }[]
---@param style bench.Style
function report_text.add_failures(lines, failures, style)
  if #failures > 0 then
    tables.extend(lines, { "", terminal.paint(style, "red", "Failed") })
  end
  for _, failed in ipairs(failures) do
    lines[#lines + 1] = text.one_line(("  %s: %s"):format(failed.name, failed.failure.message))
    for line in text.harmless(failed.failure.output or ""):gmatch "[^\n]+" do
      lines[#lines + 1] = "      | " .. line
    end
    lines[#lines + 1] = failed.failure.log and "      log: " .. text.one_line(failed.failure.log) or nil
  end
end

---@param part bench.Summary
---@param style bench.Style
---@return string
local function render_part(part, style)
  local head, base = part.head, part.base
  local title = text.one_line(head.project) .. ": " .. report_text.title(head)
  local lines = { terminal.paint(style, "bold", title) }
  lines[2] = base and base ~= head and "against " .. report_text.title(base, head) or nil
  local function explain(row)
    return row.reason, summary.company(part, row)
  end
  add_section(lines, "Regressed", "red", part.regressed, style, explain)
  report_text.add_failures(lines, part.failures, style)
  add_section(lines, "Improved", "green", part.improved, style, explain)
  add_section(lines, "Time is inconclusive; what the counts say", nil, part.ties, style, summary.counts)
  local explained = {}
  add_section(lines, "New", nil, part.added, style, function(row)
    local reason = not explained[row.case] and row.reason:find "^only" and row.reason or nil
    explained[row.case] = explained[row.case] or reason
    local failure = reason and base and Report.failure_of(base, row.case)
    return reason, failure and failure.log and "log: " .. failure.log or nil
  end)
  add_section(lines, "Removed", nil, part.removed, style)
  add_section(lines, "The rest", nil, style.verbose and part.rest or {}, style, function(row)
    return row.verdict .. ": " .. row.reason
  end)
  lines[#lines + 1] = ""
  tables.extend(lines, tables.map(part.notes, text.one_line))
  local tally = text.one_line(summary.tally(part))
  lines[#lines + 1] = summary.verdict { part } .. (tally ~= "" and "; " .. tally or "")
  return table.concat(lines, "\n") .. "\n"
end

---For `bench time`, where every command's verdict is wanted.
---@param report bench.Report
---@param style bench.Style
---@return string
function report_text.against_first(report, style)
  local lines = {}
  for _, part in ipairs(summary.parts(report)) do
    local shown = tables.filter(part.all, function(row)
      return row.base and row.watched and (row.unit == "s" or row.interesting)
    end)
    add_section(lines, "Against " .. text.one_line(part.head.cases[1].name), nil, shown, style, function(row)
      local words = row.unit == "s" and ({ regressed = "slower", improved = "faster" })[row.verdict] or row.verdict
      return words .. ": " .. row.reason, row.counts and "counts: " .. summary.counts(row)
    end)
    report_text.add_failures(lines, part.failures, style)
  end
  return table.concat(lines, "\n", 2) .. "\n"
end

---@param report bench.Report
---@param style bench.Style
---@return string
function report_text.render(report, style)
  local blocks = tables.map(summary.parts(report), function(part)
    return render_part(part, style)
  end)
  blocks[#blocks + 1] = report.messages[1] and table.concat(tables.map(report.messages, text.one_line), "\n") .. "\n"
  return table.concat(blocks, "\n")
end

return report_text
