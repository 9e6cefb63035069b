-- The terminal report: findings first, then what else is interesting, and the rest as a count.
local bench = require "bench"

local digest, findings = bench.digest, bench.findings
local summary, tables, terminal, text = bench.summary, bench.tables, bench.terminal, bench.text

---@param part bench.DigestPart
---@param style bench.Style
---@return string
local function render_part(part, style)
  local head, base = part.head, part.base
  local title = text.one_line(head.project) .. ": " .. terminal.title(head)
  local lines = { terminal.paint(style, "bold", title) }
  lines[2] = base and base ~= head and "against " .. terminal.title(base, head) or nil
  local function explain(row)
    return row.reason, summary.related(part, row)
  end
  terminal.add_section(lines, "Regressed", "red", part.regressed, style, explain)
  bench.explanations.add_section(lines, bench.explanations.of(part.explanations, part.regressed), style)
  terminal.add_failures(lines, part.failures, style)
  terminal.add_section(lines, "Suspected", "yellow", part.suspected, style, function(row)
    return row.reason
  end)
  terminal.add_section(lines, "Improved", "green", part.improved, style, explain)
  terminal.add_section(lines, "Changed", "yellow", part.changed, style, function(row)
    return row.reason
  end)
  terminal.add_section(lines, "Time is inconclusive; what the counts say", nil, part.ties, style, summary.counts)
  local unexplained = tables.index(base and base.cases or {}, "name")
  terminal.add_section(lines, "New", nil, part.added, style, function(row)
    -- A case that the base could not run says so once.
    local before = unexplained[row.case]
    unexplained[row.case] = nil
    if before and before.status ~= "ok" then
      return row.reason, before.failure and before.failure.log and "log: " .. before.failure.log
    end
  end)
  terminal.add_section(lines, "Removed", nil, part.removed, style)
  terminal.add_section(lines, "The rest", nil, style.verbose and part.rest or {}, style, function(row)
    return row.verdict .. ": " .. row.reason
  end)
  lines[#lines + 1] = ""
  tables.extend(lines, tables.map(part.notes, text.one_line))
  local tally = text.one_line(summary.tally(part))
  lines[#lines + 1] = part.verdict .. (tally ~= "" and "; " .. tally or "")
  return table.concat(lines, "\n") .. "\n"
end

---@param whole bench.AcrossTable
---@param style bench.Style
---@return string
local function render_across(whole, style)
  local title = text.one_line(whole.head.project) .. ": " .. terminal.title(whole.head, whole.head)
  local header = { "", "", text.one_line(whole.reference) }
  for _, column in ipairs(whole.columns) do
    tables.extend(header, { text.one_line(column), "" })
  end
  local cells = tables.map(whole.lines, function(line)
    local own = tables.map({ line.case, line.metric, bench.units.format(line.base, line.unit) }, text.one_line)
    for _, column in ipairs(whole.columns) do
      local row = line.rows[column]
      table.insert(own, row and text.one_line(bench.units.format(row.head, row.unit)) or "-")
      table.insert(own, terminal.change_cell(row, style) or "")
    end
    return own
  end)
  local lines = { terminal.paint(style, "bold", title), "" }
  tables.extend(lines, terminal.columns(tables.extend({ header }, cells), "llr" .. ("rl"):rep(#whole.columns)))
  bench.explanations.add_section(lines, whole.explanations, style)
  terminal.add_failures(lines, whole.failures, style)
  local last = ("against %s: %s"):format(whole.reference, whole.verdict)
  return table.concat(tables.extend(lines, tables.map(tables.flatten("", whole.notes, last), text.one_line)), "\n")
    .. "\n"
end

---@param report bench.Report
---@param style bench.Style
---@return string
local function render(report, style)
  local parts, tally, doubts = digest.parts(report, style.verbose)
  local blocks = tables.map(report:news(), function(finding)
    return findings.text(finding, style)
  end)
  local across, others = bench.across.split(report, parts)
  for _, whole in ipairs(across) do
    blocks[#blocks + 1] = render_across(whole, style)
  end
  for _, part in ipairs(style.verbose and parts or others) do
    blocks[#blocks + 1] = render_part(part, style)
  end
  local lines = tables.flatten(findings.gaps(report:new_gaps()), doubts, tally, report.messages)
  tables.append(blocks, lines[1] and table.concat(tables.map(lines, text.one_line), "\n") .. "\n")
  return table.concat(blocks, "\n")
end

bench.reporter { name = "text", render = render }
