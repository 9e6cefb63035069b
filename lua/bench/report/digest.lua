-- What is left to show of a report's comparisons once its findings are shown.
local result = require "bench.core.result"
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.digest
local digest = {}

local MOST_DOUBTS = 10 -- commits

---@param part bench.Summary
---@param findings bench.Finding[]
---@return bench.Summary part without the rows of the findings
local function without_findings(part, findings)
  local shown = {}
  for _, finding in ipairs(findings) do
    for _, row in tables.each(tables.contains(finding.results, part.head.id) and finding.rows) do
      shown[table.concat({ row.variant, row.case, row.metric }, "\0")] = true
    end
  end
  ---@param row bench.Row
  ---@return boolean
  local function is_left(row)
    return not shown[table.concat({ part.head.variant, row.case, row.metric }, "\0")]
  end
  local regressed, improved = tables.filter(part.regressed, is_left), tables.filter(part.improved, is_left)
  return tables.merge(part, { regressed = regressed, improved = improved })
end

---@param part bench.Summary
---@return string
local function commit_of(part)
  return part.head.project .. "\0" .. (part.head.commit or "")
end

---@param part bench.Summary
---@return boolean
local function has_news(part)
  return #part.regressed + #part.improved + #part.suspected + #part.changed + #part.failures + #part.removed > 0
end

---@param part bench.Summary loses the failures that an earlier commit had too
---@param seen table<string, boolean>
---@return boolean is_repeat it had such a one
local function drop_known_failures(part, seen)
  local count = #part.failures
  part.failures = tables.filter(part.failures, function(failed)
    local name = (part.by_case[failed.name] and failed.name or "") .. "\0" .. failed.failure.message
    local is_new = not seen[name]
    seen[name] = true
    return is_new
  end)
  return #part.failures < count
end

---@param parts bench.Summary[] of one commit
---@return string[] names of the rows without a verdict
local function undecided_in(parts)
  local names = {}
  for _, part in ipairs(parts) do
    local variant = part.head.variant ~= "default" and " in " .. part.head.variant or ""
    for _, row in ipairs(part.rest) do
      if row.status == "undecided" or row.status == "unmeasured" then
        table.insert(names, text.trim(row.case .. " " .. summary.metric(row)) .. variant)
      end
    end
    for _, name in ipairs(part.head.left or {}) do
      table.insert(names, name .. variant)
    end
  end
  return names
end

---@class bench.DigestPart: bench.Summary
---@field verdict string of the whole part, with the rows that findings show

---Of a run over many commits, only those with more to tell than the findings are left.
---@param report bench.Report
---@param is_verbose? boolean keep every commit
---@return bench.DigestPart[] parts
---@return string? line that counts the commits, if some are left out
---@return string[]? lines that name the rows of those commits which are not decided
function digest.parts(report, is_verbose)
  local whole, findings = summary.parts(report), report:news()
  local parts = tables.map(whole, function(part)
    return tables.merge(without_findings(part, findings), { verdict = summary.verdict { part } })
  end)
  local commits = tables.group(whole, commit_of)
  local projects = tables.index(tables.pluck(whole, "head"), "project")
  if is_verbose or #commits <= #tables.keys(projects) then
    return parts
  end
  local seen, repeats = {}, {}
  for _, part in ipairs(parts) do
    repeats[commit_of(part)] = drop_known_failures(part, seen) or repeats[commit_of(part)] or nil
  end
  local quiet, undecided, doubts = 0, 0, {}
  for _, own in ipairs(commits) do
    local names = undecided_in(own)
    local is_calm = not tables.filter(own, has_news)[1]
    quiet, undecided = quiet + (is_calm and not names[1] and 1 or 0), undecided + (is_calm and names[1] and 1 or 0)
    tables.append(doubts, names[1] and ("not decided in %s: %s"):format(result.title(own[1].head), text.some(names)))
  end
  if #doubts > MOST_DOUBTS then
    doubts = tables.flatten(
      tables.slice(doubts, 1, MOST_DOUBTS),
      ("and in %s"):format(text.count(#doubts - MOST_DOUBTS, "more commit"))
    )
  end
  local words = { summary.verdict(whole) }
  tables.append(words, quiet > 0 and text.count(quiet, "quiet commit"))
  tables.append(words, undecided > 0 and text.count(undecided, "commit") .. " with a row that is not decided")
  tables.append(words, next(repeats) and text.count(#tables.keys(repeats), "more commit") .. " failed in the same way")
  return tables.filter(parts, has_news),
    ("%d commits: %s (-v shows each)"):format(#commits, table.concat(words, "; ")),
    doubts
end

return digest
