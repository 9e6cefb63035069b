-- What `bench try` prints: one table, and the edits so far.
local document = require "bench.report.document"
local explanations = require "bench.report.explanations"
local judged_rows = require "bench.judge.rows"
local result = require "bench.core.result"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"
local units = require "bench.util.units"

local try_report = {}

local MOST_EDITS = 10 -- beside the best, without -v

---@param row bench.Row
---@return string
local function key_of(row)
  return row.case .. "\0" .. (row.metric or "")
end

---@param try bench.EditTry
---@param style bench.Style
---@return bench.Row[] rows one for each line: each case's leading one, and any other that has moved
local function lines_of(try, style)
  local all, shown, is_shown = {}, {}, {}
  for index = #try.report.comparisons, 1, -1 do
    tables.extend(all, try.report.comparisons[index].rows)
  end
  local by_case = tables.group(tables.extend(all, try.carried), function(row)
    return row.case
  end)
  for _, own in ipairs(by_case) do
    for _, row in ipairs(tables.extend({ judged_rows.leading(own) }, own)) do
      local is_wanted = row.status == "new" or style.verbose and row.watched or row == judged_rows.leading(own)
      if is_wanted and row.head and not is_shown[key_of(row)] then
        shown[#shown + 1], is_shown[key_of(row)] = row, true
      end
    end
  end
  return shown
end

---@param try bench.EditTry
---@param style bench.Style
---@return string[] lines
local function table_of(try, style)
  local header, columns = { "", "", "now" }, {}
  for index = #try.references, 1, -1 do
    local reference, by_key = try.references[index], {}
    for _, row in ipairs(tables.flatten(reference.comparison.rows, not reference.edit and try.carried or nil)) do
      by_key[key_of(row)] = row
    end
    table.insert(columns, by_key)
    tables.extend(header, { "against " .. reference.revision.name })
  end
  local cells = tables.map(lines_of(try, style), function(line)
    local own = tables.map({ line.case, summary.metric(line), units.format(line.head, line.unit) }, text.one_line)
    for _, column in ipairs(columns) do
      table.insert(own, terminal.change_cell(column[key_of(line)], style) or "unaffected")
    end
    return own
  end)
  return cells[1] and terminal.columns(tables.extend({ header }, cells), "llrl") or {}
end

---@param try bench.EditTry
---@param style bench.Style
---@return string[] lines
local function edits_of(try, style)
  local cells = {}
  for index, edit in ipairs(try.ranked) do
    if style.verbose or edit.is_best or index > #try.ranked - MOST_EDITS then
      local change = edit.change and units.percent(edit.change) or "?"
      local mark = edit.is_best and terminal.paint(style, "green", "best") or edit.is_undecided and "not decided" or ""
      table.insert(
        cells,
        { "edit " .. edit.number, change, mark, text.one_line(text.some(edit.files, 2)), edit.restore }
      )
    end
  end
  local mean = try.ranked_by > 1 and (", as the geometric mean of %d cases"):format(try.ranked_by) or ""
  local heading = terminal.paint(style, "bold", "Edits so far, against HEAD" .. mean)
  return cells[1] and tables.extend({ "", heading }, terminal.columns(cells, "lrl")) or {}
end

---@param try bench.EditTry
---@return string[] notes
local function notes_of(try)
  local head, notes = try.measurement.head, {}
  for _, comparison in ipairs(try.report.comparisons) do
    for _, note in ipairs(comparison.notes or {}) do
      tables.append(notes, not tables.contains(notes, note) and note)
    end
  end
  local nearest = try.references[#try.references]
  local unaffected = nearest and #tables.keys(nearest.unaffected) or 0
  if unaffected > 0 then
    local words = "%s unaffected since %s"
    table.insert(notes, words:format(text.count(unaffected, "case is", "cases are"), nearest.revision.name))
  end
  for _, case in ipairs(head.cases) do
    tables.append(notes, case.status == "skipped" and ("%s is skipped: %s"):format(case.name, case.reason))
  end
  tables.append(notes, head.interrupted and "measuring was cut short; this is what was known by then")
  tables.append(notes, not try.edit and "the working tree has no changes; edit a file, and try again")
  return tables.map(notes, text.one_line)
end

---@param try bench.EditTry
---@param style bench.Style
---@return string
function try_report.text(try, style)
  local head, failures = try.measurement.head, {}
  local title = ("%s: %s%s %s"):format(
    head.project,
    try.edit and head.label .. " on " or "",
    result.short_commit(try.commit.sha),
    ('"%s"'):format(text.shorten(try.commit.subject, 60))
  )
  local lines, body = { terminal.paint(style, "bold", text.one_line(title)) }, table_of(try, style)
  tables.extend(lines, body[1] and tables.extend({ "" }, body))
  for _, subject in ipairs(try.report.results) do
    tables.append(failures, subject.failure and { name = subject.label, failure = subject.failure })
    for _, case in ipairs(subject.cases) do
      tables.append(failures, case.failure and { name = case.name .. " in " .. subject.label, failure = case.failure })
    end
  end
  terminal.add_failures(lines, failures, style)
  local notes = notes_of(try)
  tables.extend(lines, notes[1] and tables.extend({ "" }, notes))
  return table.concat(tables.extend(lines, not head.failure and edits_of(try, style) or nil), "\n") .. "\n"
end

---@param reference? bench.Reference whose comparison has been explained
---@param style bench.Style
---@return string
function try_report.explained(reference, style)
  local lines = {}
  if reference then
    local words = "Where %s %s has moved since " .. reference.revision.name
    explanations.add_section(lines, reference.comparison.explanations or {}, style, words)
  end
  return lines[1] and table.concat(lines, "\n") .. "\n" or "\nnothing has moved that a profiler could explain\n"
end

---@param try bench.EditTry
---@return string
function try_report.json(try)
  return document.encode(tables.merge(document.fields(try.report), { edits = try.ranked }))
end

return try_report
