-- The report as Markdown: the text of a pull-request comment.
local formats = require "bench.formats"
local result = require "bench.result"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local markdown = {}

local SHOWN = 20 -- rows above the fold

---A code span, in which no markup, HTML, mention or link is live. Only a table's pipes are read
---before it is.
---@param words string
---@param in_table? boolean
---@return string
function markdown.code(words, in_table)
  words = text.shorten(words, 300)
  if not words:find "%S" then
    return ""
  end
  local fence = "`"
  while words:find(fence, 1, true) do
    fence = fence .. "`"
  end
  -- Renderers disagree on whether a backslash before an escaped pipe escapes the escape.
  words = in_table and words:gsub("\\|", "\\ |"):gsub("|", "\\|") or words
  local space = (#fence > 1 or words:find "\\$") and " " or ""
  return fence .. space .. words .. space .. fence
end

---Running text that may hold a user's words.
---@param words string
---@return string
function markdown.plain(words)
  words = text
    .shorten(words, 500)
    :gsub("[\\`*_%[%]|~$!]", "\\%0")
    :gsub("[<>&]", { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" })
  -- A zero-width space keeps a mention, a reference or an address from becoming a link.
  return (words:gsub("[@#]", "%0&#8203;"):gsub("://", ":&#8203;//"):gsub("([Ww][Ww][Ww])%.", "%1&#8203;."))
end

---@param header string[]
---@param sides string "l" or "r" for each column
---@param rows string[][]
---@return string
function markdown.table(header, sides, rows)
  local rule = {}
  for side in sides:gmatch "." do
    rule[#rule + 1] = side == "r" and "---:" or "---"
  end
  return table.concat(tables.map(tables.extend({ header, rule }, rows), function(cells)
    return "| " .. table.concat(cells, " | ") .. " |\n"
  end))
end

local LABELS = { regressed = "**regressed**", improved = "improved", added = "new" }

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
        or row.interesting and row.metric and summary.company(part, row)
      return {
        markdown.code(row.case, true),
        markdown.code(row.metric or "", true),
        markdown.plain(units.format(row.base, row.unit)),
        markdown.plain(units.format(row.head, row.unit)),
        markdown.plain(change),
        markdown.plain(interval:sub(2, -2):gsub(", ", " to ")),
        (row.interesting or row.verdict == "added") and LABELS[row.verdict] or row.verdict,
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

---@param part bench.Summary
---@return string
local function render_part(part)
  local head, base = part.head, part.base
  local against = base and base ~= head and " against " .. title_of(base) or ""
  local blocks = {
    ("%s: %s%s, variant %s, on %s\n"):format(
      markdown.code(head.project),
      title_of(head),
      against,
      markdown.code(head.variant),
      markdown.code(head.environment)
    ),
  }
  local news = {}
  for list in ("regressed improved removed added"):gmatch "%S+" do
    tables.extend(news, part[list])
  end
  blocks[#blocks + 1] = #news > 0 and rows_table(part, tables.slice(news, 1, SHOWN)) or nil
  tables.extend(blocks, tables.map(part.failures, failure_block))
  for _, note in ipairs(tables.extend(tables.slice(part.notes, 1), { summary.tally(part) })) do
    blocks[#blocks + 1] = note ~= "" and markdown.plain(note) .. "\n" or nil
  end
  local folded = tables.extend(tables.slice(news, SHOWN + 1), part.rest)
  if #folded > 0 then
    blocks[#blocks + 1] = ("<details><summary>%s</summary>\n\n%s\n</details>\n"):format(
      text.count(#folded, "more row"),
      rows_table(part, folded)
    )
  end
  for _, case in ipairs(head.cases) do
    local format = case.format
      and case.status == "ok"
      and part.by_case[case.name]
      and formats.find(case.format, "summary")
    if format then
      local before = base and tables.index(base.cases, "name")[case.name]
      blocks[#blocks + 1] = ("#### %s\n\n%s"):format(markdown.code(case.name), format.summary(case, before))
    end
  end
  return table.concat(blocks, "\n")
end

---@param report bench.Report
---@return string
function markdown.render(report)
  local parts = summary.parts(report)
  local blocks = tables.extend({ ("### bench: %s\n"):format(summary.verdict(parts)) }, tables.map(parts, render_part))
  for _, message in ipairs(report.messages) do
    blocks[#blocks + 1] = markdown.plain(message) .. "\n"
  end
  return table.concat(blocks, "\n")
end

return markdown
