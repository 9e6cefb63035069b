-- Joins the comparisons of `across` into one table, with a column for each variant or value.
local explanations = require "bench.report.explanations"
local judged_rows = require "bench.judge.rows"
local result = require "bench.core.result"
local stats = require "bench.stats"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local across = {}

---@class bench.AcrossLine
---@field case string without the parameter
---@field metric string
---@field unit string
---@field base? number the reference's value
---@field rows table<string, bench.Row> by column

---@class bench.AcrossTable
---@field head bench.Result one of its heads
---@field is_of_variants boolean
---@field reference string the name of the first column
---@field columns string[] of the others
---@field lines bench.AcrossLine[]
---@field explanations bench.Explanation[] whose cases name their columns
---@field failures { name: string, failure: bench.Failure }[]
---@field notes string[]
---@field verdict string

---@param part bench.Summary
---@param row bench.Row
---@return string case
---@return string column
---@return string reference
local function place_of(part, row)
  if not part.base_names then
    return row.case, part.head.variant, part.base.variant
  end
  local base_name = part.base_names[row.case] or row.case
  ---@param name string
  ---@return string
  local function choice_in(name)
    local value = ((result.case(part.head, name) or {}).params or {})[part.across]
    return value ~= nil and part.across .. "=" .. text.spell(value) or name
  end
  local choice = text.escape_pattern(choice_in(base_name))
  local case =
    base_name:gsub("%[" .. choice .. "%]", ""):gsub("," .. choice .. "%f[],]", ""):gsub("%[" .. choice .. ",", "[")
  return case, choice_in(row.case), choice_in(base_name)
end

---@param whole bench.AcrossTable gains the part's rows
---@param by_name table<string, bench.AcrossLine>
---@param part bench.Summary
local function add_rows(whole, by_name, part)
  for _, row in ipairs(part.all) do
    local case, column, reference = place_of(part, row)
    if row.watched and row.metric then
      local name = case .. "\0" .. row.metric
      if not by_name[name] then
        by_name[name] = { case = case, metric = summary.metric(row), unit = row.unit, rows = {} }
        table.insert(whole.lines, by_name[name])
      end
      by_name[name].rows[column] = row
    end
    whole.reference = reference
    tables.append(whole.columns, not tables.contains(whole.columns, column) and column)
  end
end

---Memory that is the same everywhere would double the table.
---@param line bench.AcrossLine
---@return boolean
local function is_worth_a_line(line)
  for _, row in pairs(line.rows) do
    if judged_rows.is_time(row) or row.reported or row.status == "new" or row.status == "suspected" then
      return true
    end
  end
  return false
end

---Each variant was paired with other runs of the reference. The machine's drift between those is taken out.
---@param line bench.AcrossLine
local function give_one_base(line)
  local bases = {}
  for _, row in pairs(line.rows) do
    tables.append(bases, row.base)
  end
  line.base = bases[1] and stats.median(bases)
  for column, row in pairs(line.rows) do
    if row.method == "paired" and row.change and row.base ~= line.base then
      line.rows[column] = tables.merge(row, { head = line.base * (1 + row.change) })
    end
  end
end

---@param parts bench.Summary[] of one commit
---@return bench.AcrossTable
local function table_of(parts)
  local whole, by_name = { columns = {}, lines = {}, explanations = {}, failures = {}, notes = {} }, {}
  whole.head, whole.is_of_variants, whole.verdict = parts[1].head, not parts[1].base_names, summary.verdict(parts)
  for _, part in ipairs(parts) do
    local suffix = part.base_names and "" or " in " .. part.head.variant
    add_rows(whole, by_name, part)
    for _, one in ipairs(explanations.of(part.explanations, part.regressed)) do
      table.insert(whole.explanations, tables.merge(one, { case = one.case .. suffix }))
    end
    for _, failed in ipairs(part.failures) do
      table.insert(whole.failures, tables.merge(failed, { name = failed.name .. suffix }))
    end
    for _, note in ipairs(part.notes) do
      tables.append(whole.notes, not tables.contains(whole.notes, note) and note)
    end
  end
  local worthy = tables.filter(whole.lines, is_worth_a_line)
  whole.lines = worthy[1] and worthy or whole.lines
  for _, line in ipairs(whole.lines) do
    give_one_base(line)
  end
  return whole
end

---@generic T: bench.Summary
---@param report bench.Report
---@param parts T[] those that a digest shows
---@return bench.AcrossTable[] tables one for each commit that has such comparisons
---@return T[] parts that are in none of them
function across.split(report, parts)
  ---@param part bench.Summary
  ---@return boolean
  local function is_across(part)
    return part.across ~= nil and part.all[1] ~= nil
  end
  local groups = tables.group(
    tables.pluck(report.comparisons, "across")[1] and tables.filter(summary.parts(report), is_across) or {},
    function(part)
      return table.concat(
        { part.head.project, part.head.commit or "", part.base_names and part.head.variant or "" },
        "\0"
      )
    end
  )
  return tables.map(groups, table_of), tables.filter(parts, function(part)
    return not is_across(part)
  end)
end

return across
