-- Findings in words: in full for a mail or an issue, and in a line or two for a list.
local case_names = require "bench.report.case_names"
local explanations = require "bench.report.explanations"
local markdown = require "bench.report.markdown"
local result = require "bench.core.result"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

---@class bench.findings
local findings = {}

local MOST_ROWS, MOST_EXPLAINED, MOST_COMMITS = 8, 3, 20 -- without -v
local MOST_IN_MARKDOWN = 50

---@param point string
---@return string
local function short(point)
  return result.short_commit(point)
end

---@param commit bench.FindingCommit|bench.Finding
---@param point string
---@return string
local function signed(commit, point)
  local subject = (commit.subject or "") ~= "" and (' "%s"'):format(text.shorten(commit.subject, 60)) or ""
  return short(point) .. subject .. ((commit.author or "") ~= "" and " by " .. text.shorten(commit.author, 40) or "")
end

---@param finding bench.Finding
---@return string place its commit, with subject and author, or its range
function findings.place(finding)
  local good, bad = finding.range[1], finding.range[2]
  local is_one = finding.commit or good == bad
  local range = ("%s..%s"):format(short(good), short(bad))
  if finding.rows[1].kind == "creep" then
    return text.one_line("creep over " .. range)
  end
  local before, after = finding.moments[1].position, finding.moments[2].position
  local count = finding.commits and #finding.commits or before and after and after - before
  return text.one_line(
    is_one and signed(finding, bad) or count and ("the %s %s"):format(text.count(count, "commit"), range) or range
  )
end

---@param finding bench.Finding
---@return string? words on who accepted it, and when
function findings.acceptor(finding)
  local who = finding.accepted_by and " by " .. finding.accepted_by or ""
  local when = finding.accepted and (" on %s at %s UTC"):format(finding.accepted:match "^(.-)T(%d+:%d+)") or ""
  return finding.state == "accepted" and who .. when ~= "" and "accepted" .. who .. when or nil
end

---@param finding bench.Finding
---@return string? remark on its state, where the state's name does not say all
function findings.remark(finding)
  return finding.cause and ("not this commit's doing: %s"):format(finding.cause)
    or finding.gone_at and ("withdrawn: it is not measured from %s on"):format(short(finding.gone_at))
    or finding.fixed_by and "fixed by " .. short(finding.fixed_by)
    or finding.note and finding.state == "accepted" and "accepted: " .. finding.note
    or finding.state == "withdrawn" and "withdrawn: the history no longer shows it, or another finding does"
    or finding.single_value and "it rests on a single value, and goes away if the next one is normal"
    or nil
end

---@param finding bench.Finding
---@return bench.FindingRow[] rows whose case also names the variant and environment, where they differ
local function labelled(finding)
  local has_variants = #tables.keys(tables.index(finding.rows, "variant")) > 1
  local has_environments = #tables.keys(tables.index(finding.rows, "environment")) > 1
  return tables.map(finding.rows, function(row)
    local more = tables.flatten(
      (has_variants or finding.repeat_command and row.variant ~= "default") and row.variant or nil,
      has_environments and row.environment or nil
    )
    return tables.merge(row, { case = row.case .. (more[1] and (" (%s)"):format(table.concat(more, ", ")) or "") })
  end)
end

---@param finding bench.Finding
---@return string words on its worst row, and how many more it has
function findings.worst(finding)
  local row, more = finding.rows[1], #finding.rows - 1
  local name = case_names.shorten(row.case, 100, tables.pluck(finding.rows, "case"))
  local words = ("%s %s %s"):format(name, summary.metric(row), (summary.change(row)))
  return text.one_line(text.trim(words) .. (more > 0 and ", and " .. text.count(more, "more row") or ""))
end

---@param store? string the folder, if a command must name it
---@return string words to add to the command
function findings.store_flag(store)
  return store and " --store " .. text.shell_quote(store) or ""
end

---@param finding bench.Finding
---@param store? string
---@return string command
local function accept_command(finding, store)
  return ("bench accept %s%s --note REASON"):format(finding.id, findings.store_flag(store))
end

---@param finding bench.Finding
---@return string
local function first_seen(finding)
  return ("it is first seen there; any commit after %s that was not measured may be the cause"):format(
    text.one_line(short(finding.range[1]))
  )
end

local SECTIONS = {
  { "open", "Regressed", "red" },
  { "suspected", "Suspected", "yellow" },
  { "changed", "Changed", "yellow" },
  { "accepted", "Accepted" },
  { "fixed", "Fixed", "green" },
  { "withdrawn", "No longer measured" },
  { "environment", "Moved" },
  { "improved", "Improved", "green" },
}

---@param finding bench.Finding
---@param style bench.Style
---@return string block for the terminal
function findings.text(finding, style)
  local about = finding.id .. (finding.news == "narrowed" and ", narrowed" or "")
  local title = ("%s: %s (finding %s)"):format(text.one_line(finding.project), findings.place(finding), about)
  local lines, remark = { terminal.paint(style, "bold", title) }, findings.remark(finding)
  tables.append(lines, remark and text.one_line(remark))
  tables.append(lines, findings.acceptor(finding) and text.one_line(findings.acceptor(finding) or ""))
  tables.append(lines, finding.is_first_seen and first_seen(finding))
  for _, section in ipairs(SECTIONS) do
    local rows = tables.filter(labelled(finding), function(row)
      return row.state == section[1]
    end)
    local shown = style.verbose and rows or tables.slice(rows, 1, MOST_ROWS)
    terminal.add_section(lines, section[2], section[3], shown, style, function(row)
      ---@cast row bench.FindingRow
      return row.reason, row.related
    end)
    tables.append(lines, #shown < #rows and ("  and %d more (-v lists them)"):format(#rows - #shown))
  end
  explanations.add_section(
    lines,
    tables.pluck(tables.slice(finding.rows, 1, not style.verbose and MOST_EXPLAINED or nil), "explanation"),
    style
  )
  local commits = finding.state == "open" and finding.commits or {}
  tables.extend(lines, commits[1] and { "", "It is among these commits" })
  for _, commit in ipairs(style.verbose and commits or tables.slice(commits, 1, MOST_COMMITS)) do
    lines[#lines + 1] = "  " .. text.one_line(signed(commit, commit.commit))
  end
  tables.append(
    lines,
    not style.verbose and #commits > MOST_COMMITS and ("  and %d more (-v lists them)"):format(#commits - MOST_COMMITS)
  )
  if finding.state == "open" then
    lines[#lines + 1] = ""
    tables.append(
      lines,
      finding.repeat_command
        and "To repeat it: " .. text.one_line(finding.repeat_command .. findings.store_flag(style.store))
    )
    lines[#lines + 1] = "To accept it: " .. text.one_line(accept_command(finding, style.store))
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param commit bench.FindingCommit|bench.Finding
---@param point string
---@return string
local function signed_in_markdown(commit, point)
  local author = (commit.author or "") ~= "" and " by " .. markdown.code(text.shorten(commit.author, 60)) or ""
  return text.trim(markdown.code(short(point)) .. " " .. markdown.code(text.shorten(commit.subject or "", 100)))
    .. author
end

---@param finding bench.Finding
---@param most? integer rows and commits; 50 by default
---@param store? string the folder that its commands must name
---@return string block
function findings.markdown(finding, most, store)
  most = math.min(most or MOST_IN_MARKDOWN, MOST_IN_MARKDOWN)
  local place = finding.commit and signed_in_markdown(finding, finding.commit)
    or markdown.plain(findings.place(finding))
  local title = "**%s:** %s in %s (finding %s)\n"
  local state = finding.state == "open" and "Regressed" or finding.state:gsub("^.", string.upper)
  local blocks, remark =
    { title:format(state, place, markdown.code(finding.project), markdown.code(finding.id)) }, findings.remark(finding)
  tables.append(blocks, remark and markdown.line((remark:gsub("^.", string.upper)) .. "."))
  tables.append(blocks, finding.is_first_seen and markdown.line((first_seen(finding):gsub("^.", string.upper)) .. "."))
  local names = tables.pluck(labelled(finding), "case")
  local cells = tables.map(tables.slice(labelled(finding), 1, most), function(row)
    local change, interval = summary.change(row)
    return {
      markdown.code(case_names.shorten(row.case, 150, names), true),
      markdown.code(text.shorten(summary.metric(row), 80), true),
      markdown.plain(units.format(row.base, row.unit)),
      markdown.plain(units.format(row.head, row.unit)),
      markdown.plain(change),
      markdown.plain(interval:sub(2, -2):gsub(", ", " to ")),
      row.state == "open" and "**regressed**" or row.state,
      markdown.plain(text.shorten(row.reason .. (row.related and "; " .. row.related or ""), 200)),
    }
  end)
  local header = { "case", "metric", "base", "head", "change", "interval", "verdict", "why" }
  tables.append(blocks, cells[1] and markdown.table(header, "llrrrrll", cells))
  tables.append(blocks, #finding.rows > most and ("And %s.\n"):format(text.count(#finding.rows - most, "more row")))
  for _, explanation in
    ipairs(tables.pluck(tables.slice(finding.rows, 1, math.min(most, MOST_EXPLAINED)), "explanation"))
  do
    blocks[#blocks + 1] = explanations.markdown(explanation)
  end
  local commits = finding.state == "open" and finding.commits or {}
  local items = tables.map(tables.slice(commits, 1, most), function(commit)
    return "- " .. signed_in_markdown(commit, commit.commit) .. "\n"
  end)
  tables.append(items, #commits > most and ("- and %d more\n"):format(#commits - most))
  tables.append(blocks, commits[1] and "It is among these commits:\n\n" .. table.concat(items))
  if finding.state == "open" then
    tables.append(
      blocks,
      finding.repeat_command
        and ("To repeat it: %s\n"):format(markdown.code(finding.repeat_command .. findings.store_flag(store)))
    )
    blocks[#blocks + 1] = ("To accept it: %s\n"):format(markdown.code(accept_command(finding, store)))
  end
  return table.concat(blocks, "\n")
end

---@param case bench.Undecidable|bench.Gap
---@return string sentences on it, and on what would help
function findings.undecidable(case)
  local name = table.concat(
    tables.flatten(case.case, case.metric or nil, case.variant ~= "default" and "in " .. case.variant or nil),
    " "
  )
  local words = "%s cannot be decided for %s..%s after %d tries (%s), so bench moves on. %s."
  return words:format(name, short(case.range[1]), short(case.range[2]), case.tries, case.reason, case.advice)
end

---@param same bench.Gap[] with one range and cause
---@return string sentences
local function gap_line(same)
  local gap = same[1]
  if gap.advice and not same[2] then
    return findings.undecidable(gap)
  end
  local names = tables.map(same, function(one)
    return table.concat({ one.case, one.metric }, " ")
  end)
  local variant = gap.variant ~= "default" and " in " .. gap.variant or ""
  local range = ("%s..%s"):format(short(gap.range[1]), short(gap.range[2]))
  if gap.advice then
    return findings.undecidable(
      tables.merge(gap, { case = text.some(names), metric = false, reason = "the first: " .. gap.reason })
    )
  end
  return ("%s%s %s no verdict for %s: %s."):format(
    text.some(names),
    variant,
    names[2] and "have" or "has",
    range,
    gap.reason
  )
end

---@param gaps bench.Gap[]
---@return string[] lines one for the gaps that have the same range and cause
function findings.gaps(gaps)
  local groups = tables.group(gaps, function(gap)
    local kind = gap.advice and "given up" or gap.cause == "undecided" and "open" or gap.reason
    return table.concat({ gap.project, gap.variant, gap.range[1], gap.range[2], kind }, "\0")
  end)
  return tables.map(groups, gap_line)
end

return findings
