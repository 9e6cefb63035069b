-- A list of findings, for `bench findings` and the top of `bench history`.
local findings = require "bench.report.findings"
local markdown = require "bench.report.markdown"
local tables = require "bench.util.tables"
local terminal = require "bench.report.terminal"
local text = require "bench.util.text"

local finding_list = {}

local STATES = {
  { "open", "Open", "red", "open finding" },
  { "suspected", "Suspected", "yellow", "suspected finding" },
  { "changed", "Changes for better or worse", "yellow", "change for better or worse", "changes for better or worse" },
  { "accepted", "Accepted", "bold", "accepted finding" },
  { "fixed", "Fixed", "bold", "fixed finding" },
  {
    "withdrawn",
    "No longer measured",
    "bold",
    "finding that is no longer measured",
    "findings that are no longer measured",
  },
  { "environment", "Changes of the environment", "yellow", "change of the environment", "changes of the environment" },
  { "improved", "Improvements", "green", "improvement" },
}

---@param all bench.Finding[]
---@param state string
---@return bench.Finding[]
local function in_state(all, state)
  return tables.filter(all, function(finding)
    return finding.state == state
  end)
end

---@param all bench.Finding[]
---@param gaps? bench.Gap[]
---@return string line that counts them by state
function finding_list.tally(all, gaps)
  local words = {}
  for _, state in ipairs(STATES) do
    local count = #in_state(all, state[1])
    tables.append(
      words,
      count > 0 and text.count(count, state[4], state[5]) or state[1] == "open" and "no open finding"
    )
  end
  tables.append(words, gaps and gaps[1] and text.count(#gaps, "gap"))
  return table.concat(words, ", ")
end

---@param finding bench.Finding
---@param has_projects boolean
---@return string
local function heading_of(finding, has_projects)
  local project = has_projects and text.one_line(finding.project) .. ": " or ""
  local place = (finding.is_first_seen and "first seen: " or "") .. findings.place(finding)
  return ("%s  %s%s"):format(finding.moments[2].date:sub(1, 10), project, place)
end

---@param shown bench.Finding[]
---@param style bench.Style
---@return string[] lines
function finding_list.lines(shown, style)
  local lines, has_projects = {}, #tables.keys(tables.index(shown, "project")) > 1
  for _, state in ipairs(STATES) do
    local own = in_state(shown, state[1])
    tables.append(lines, own[1] and terminal.paint(style, state[3], state[2]))
    for _, finding in ipairs(own) do
      local remark = finding.single_value and "a single value so far" or findings.remark(finding)
      lines[#lines + 1] = ("  %s  %s%s"):format(
        finding.id,
        heading_of(finding, has_projects),
        remark and (" (%s)"):format(text.one_line(remark)) or ""
      )
      lines[#lines + 1] = "      " .. findings.worst(finding)
    end
  end
  return lines
end

---@param shown bench.Finding[]
---@return string list
function finding_list.markdown(shown)
  local has_projects = #tables.keys(tables.index(shown, "project")) > 1
  return table.concat(tables.map(shown, function(finding)
    local remark = findings.remark(finding)
    local words = ("%s: %s%s"):format(
      heading_of(finding, has_projects),
      findings.worst(finding),
      remark and "; " .. remark or ""
    )
    return ("- %s **%s** %s\n"):format(markdown.code(finding.id), finding.state, markdown.plain(words))
  end))
end

return finding_list
