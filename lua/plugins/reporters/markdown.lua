-- The report as Markdown: the text of a pull-request comment.
local bench = require "bench"

local digest, findings = bench.digest, bench.findings
local markdown, result, summary = bench.markdown, bench.result, bench.summary
local tables, text, units = bench.tables, bench.text, bench.units

local SHOWN, EXPLAINED = 20, 5 -- rows above the fold, and those with their causes
-- GitHub refuses a comment of more than 65,536 characters. This leaves room for a marker.
local COMMENT_LIMIT = 65400

local LABELS = { regressed = "**regressed**", improved = "improved", added = "new" }

---@param row bench.Row
---@return string
local function label_of(row)
  if row.status == "suspected" then
    return row.status
  elseif row.status == "new" or row.verdict == "added" then
    return LABELS[row.verdict]
  end
  return row.verdict
end

---@param part bench.Summary
---@param rows bench.Row[]
---@return string
local function rows_table(part, rows)
  return markdown.table(
    { "case", "metric", "base", "head", "change", "interval", "verdict", "why" },
    "llrrrrll",
    tables.map(rows, function(row)
      local change, interval = summary.change(row)
      local more = row.counts and "counts: " .. summary.counts(row)
        or row.status == "new" and summary.related(part, row)
      return {
        markdown.code(row.case, true),
        markdown.code(summary.metric(row), true),
        markdown.plain(units.format(row.base, row.unit)),
        markdown.plain(units.format(row.head, row.unit)),
        markdown.plain(change),
        markdown.plain(interval:sub(2, -2):gsub(", ", " to ")),
        label_of(row),
        markdown.plain(row.reason .. (more and "; " .. more or "")),
      }
    end)
  )
end

---@param subject bench.Result
---@return string
local function title_of(subject)
  local info = subject.commit_info
  return text.trim(
    markdown.code(result.title(subject)) .. " " .. markdown.code(info and text.shorten(info.subject, 100) or "")
  )
end

---@param failed { name: string, failure: bench.Failure }
---@return string
local function failure_block(failed)
  local output, fence = text.harmless(failed.failure.output or ""), "```"
  while output:find(fence, 1, true) do
    fence = fence .. "`"
  end
  local line = ("**Failed:** %s: %s\n"):format(markdown.code(failed.name), markdown.plain(failed.failure.message))
  return output ~= "" and ("%s\n%stext\n%s\n%s\n"):format(line, fence, output, fence) or line
end

---@param head bench.Result
---@param flags string[] that say what it is compared with
---@param store? string
---@return string? line with the command that measures the same again
local function repeat_line(head, flags, store)
  if head.invocation and head.commit and not head.dirty then
    local words = tables.map(tables.flatten("--ref", head.commit, flags), text.shell_quote)
    return ("To repeat it: %s\n"):format(
      markdown.code(head.invocation .. " " .. table.concat(words, " ") .. findings.store_flag(store))
    )
  end
end

---One of the tables that a format sorts its metrics into: for one run, or for two side by side.
---@param section table
---@param head bench.CaseResult
---@param base? bench.CaseResult
---@return string?
local function render_section(section, head, base)
  local names = tables.filter(tables.keys(head.metrics), function(name)
    return name:find(section[2])
  end)
  if section[3] then
    table.sort(names, function(a, b)
      local first, second = result.center(head.metrics[a]), result.center(head.metrics[b])
      return first > second or first == second and a < b
    end)
  end
  local rows = tables.map(tables.slice(names, 1, section[3]), function(name)
    local metric = head.metrics[name]
    local value, cells = result.center(metric), { markdown.code(table.concat({ name:match(section[2]) }, " "), true) }
    local before = base
        and base.metrics[name]
        and result.means_the_same(base, head, name)
        and result.center(base.metrics[name])
      or nil
    local change = before
      and (
        metric.unit == "ratio" and units.difference(value - before, "ratio")
        or before > 0 and units.percent(value / before - 1)
      )
    local shown = units.format(value, metric.unit == "ratio" and "ratio" or "")
    return tables.extend(
      cells,
      base and { units.format(before, metric.unit == "ratio" and "ratio" or ""), shown, change or "" } or { shown }
    )
  end)
  local header = base and { "name", "base", "head", "change" } or { "name", "value" }
  local body = markdown.table(header, base and "lrrr" or "lr", rows)
  return #rows > 0 and ("<details><summary>%s</summary>\n\n%s\n</details>\n"):format(section[1], body) or nil
end

---@param list table[]
---@param head bench.CaseResult
---@param base? bench.CaseResult
---@return string
local function render_sections(list, head, base)
  return table.concat(
    tables.map(list, function(section)
      return render_section(section, head, base)
    end),
    "\n"
  )
end

---How much of each part is shown.
---@class bench.Room
---@field summaries boolean those of formats
---@field rest integer rows with nothing to tell
---@field news integer other rows, and failures
---@field parts integer
---@field store? string the folder that commands must name

---@param part bench.Summary
---@param room bench.Room
---@return string
local function render_part(part, room)
  local head, base = part.head, part.base
  local against = base and base ~= head and " against " .. title_of(base) or ""
  local names = tables.map({ head.project, head.variant, head.environment }, markdown.code)
  local blocks = { ("%s: %s%s, variant %s, on %s\n"):format(names[1], title_of(head), against, names[2], names[3]) }
  local all = {}
  for list in ("regressed suspected improved changed removed added"):gmatch "%S+" do
    tables.extend(all, part[list])
  end
  local news, failures = tables.slice(all, 1, room.news), tables.slice(part.failures, 1, (room.news + 3) // 4)
  tables.append(blocks, #news > 0 and rows_table(part, tables.slice(news, 1, SHOWN)))
  for _, explanation in
    ipairs(bench.explanations.of(part.explanations, tables.slice(part.regressed, 1, math.min(room.news, EXPLAINED))))
  do
    blocks[#blocks + 1] = bench.explanations.markdown(explanation)
  end
  tables.extend(blocks, tables.map(failures, failure_block))
  for _, note in ipairs(tables.extend(tables.slice(part.notes, 1, room.news), { summary.tally(part) })) do
    tables.append(blocks, note ~= "" and markdown.line(note))
  end
  local folded = tables.extend(tables.slice(news, SHOWN + 1), tables.slice(part.rest, 1, room.rest))
  if #folded > 0 then
    local count = text.count(#folded, "more row")
    blocks[#blocks + 1] = ("<details><summary>%s</summary>\n\n%s\n</details>\n"):format(count, rows_table(part, folded))
  end
  local dropped = #all + #part.rest + #part.failures - math.min(#news, SHOWN) - #folded - #failures
  local notice = "Left out to fit the size limit: %s, the least important. The JSON has all.\n"
  tables.append(blocks, dropped > 0 and notice:format(text.count(dropped, "row")))
  local base_cases = tables.index(base and base.cases or {}, "name")
  for _, case in ipairs(head.cases) do
    local format = case.format
      and case.status == "ok"
      and part.by_case[case.name]
      and bench.plugin("format", case.format, "sections")
    if format and not room.summaries then
      blocks[#blocks + 1] = "The summaries are left out to fit the size limit. --output-dir writes them.\n"
      break
    elseif format then
      local before = base_cases[case.name]
      blocks[#blocks + 1] = ("#### %s\n\n%s"):format(
        markdown.code(case.name),
        render_sections(format.sections, case, before)
      )
    end
  end
  local flags = tables.flatten(
    "--base",
    base and base.commit or "none",
    head.variant ~= "default" and { "--variant", head.variant } or nil
  )
  tables.append(
    blocks,
    base ~= head and (base or head).variant == head.variant and repeat_line(head, flags, room.store)
  )
  return table.concat(blocks, "\n")
end

---@param row? bench.Row
---@return string
local function across_cell(row)
  if not row then
    return "-"
  end
  local change, interval = summary.change(row)
  local words = units.format(row.head, row.unit)
    .. (change ~= "" and ", " .. change or "")
    .. (interval ~= "" and " (" .. interval:sub(2, -2):gsub(", ", " to ") .. ")" or "")
  return markdown.plain(words) .. " " .. label_of(row)
end

---@param whole bench.AcrossTable
---@param room bench.Room
---@return string
local function render_across(whole, room)
  local header = tables.map(tables.flatten(whole.reference, whole.columns), function(name)
    return markdown.code(name, true)
  end)
  local lines = tables.slice(whole.lines, 1, room.news)
  local cells = tables.map(lines, function(line)
    local own = { markdown.code(line.case, true), markdown.code(line.metric, true) }
    table.insert(own, markdown.plain(units.format(line.base, line.unit)))
    for _, column in ipairs(whole.columns) do
      table.insert(own, across_cell(line.rows[column]))
    end
    return own
  end)
  local head = whole.head
  local blocks = {
    ("%s: %s, on %s\n"):format(markdown.code(head.project), title_of(head), markdown.code(head.environment)),
    markdown.table(tables.flatten("case", "metric", header), "llr" .. ("l"):rep(#whole.columns), cells),
  }
  local notice = "Left out to fit the size limit: %s. The JSON has all.\n"
  tables.append(blocks, #lines < #whole.lines and notice:format(text.count(#whole.lines - #lines, "row")))
  for _, explanation in ipairs(tables.slice(whole.explanations, 1, math.min(room.news, EXPLAINED))) do
    blocks[#blocks + 1] = bench.explanations.markdown(explanation)
  end
  tables.extend(blocks, tables.map(tables.slice(whole.failures, 1, (room.news + 3) // 4), failure_block))
  tables.extend(blocks, tables.map(tables.slice(whole.notes, 1, room.news), markdown.line))
  local choice = whole.is_of_variants
    and { "--across", "variant=" .. whole.reference, "--variant", table.concat(whole.columns, ",") }
  blocks[#blocks + 1] =
    repeat_line(head, choice or { "--across", whole.reference, "--variant", head.variant }, room.store)
  return table.concat(blocks, "\n")
end

---@param report bench.Report
---@param content { verdict: string, parts: bench.Summary[], across: bench.AcrossTable[], tally?: string, doubts?: string[] }
---@param room bench.Room
---@return string
local function render_within(report, content, room)
  local parts, news = content.parts, report:news()
  local blocks, alarming, calm, shown = { ("### bench: %s\n"):format(content.verdict) }, {}, {}, {}
  for _, finding in ipairs(tables.slice(news, 1, room.parts)) do
    blocks[#blocks + 1] = findings.markdown(finding, room.news, room.store)
  end
  for _, whole in ipairs(tables.slice(content.across, 1, room.parts)) do
    blocks[#blocks + 1] = render_across(whole, room)
  end
  for _, part in ipairs(parts) do
    table.insert(#part.regressed + #part.suspected + #part.failures > 0 and alarming or calm, part)
  end
  local kept = tables.slice(tables.extend(alarming, calm), 1, room.parts)
  for _, part in ipairs(kept) do
    shown[part] = true
  end
  for _, part in ipairs(parts) do
    tables.append(blocks, shown[part] and render_part(part, room))
  end
  local notice = "Left out to fit the size limit: %s.\n"
  tables.append(blocks, #kept < #parts and notice:format(text.count(#parts - #kept, "comparison")))
  tables.append(blocks, #news > room.parts and notice:format(text.count(#news - room.parts, "finding")))
  local lines = tables.flatten(findings.gaps(report:new_gaps()), content.tally, report.messages, content.doubts)
  return table.concat(tables.extend(blocks, tables.map(tables.slice(lines, 1, 20), markdown.line)), "\n")
end

---@param report bench.Report
---@param style bench.Style
---@return string
local function render(report, style)
  local content, all = { verdict = summary.verdict(summary.parts(report)) }, 1 << 30
  content.parts, content.tally, content.doubts = digest.parts(report, style.verbose)
  content.across, content.parts = bench.across.split(report, content.parts)
  local room, limit =
    { summaries = true, rest = all, news = all, parts = all, store = style.store }, style.limit or COMMENT_LIMIT
  local whole = render_within(report, content, room)
  -- What goes first, and the least that is kept of it before the next goes.
  for _, cut in ipairs { { "summaries" }, { "rest", 0 }, { "news", SHOWN }, { "parts", 1 }, { "news", 0 } } do
    if #whole <= limit then
      break
    end
    ---@type string, any, any
    local name, fits, too_many = cut[1], cut[2], cut[2] and math.min(room[cut[1]] --[[@as integer]], limit // 20) + 1
    while fits and too_many - fits > 1 do
      room[name] = (fits + too_many) // 2
      local is_short = #render_within(report, content, room) <= limit
      fits, too_many = is_short and room[name] or fits, is_short and too_many or room[name]
    end
    room[name] = fits or false
    whole = render_within(report, content, room)
  end
  return whole
end

bench.reporter { name = "markdown", render = render }
