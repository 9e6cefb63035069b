-- What is left to show of a report's comparisons once its findings are shown.
local summary = require "bench.report.summary"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.digest
local digest = {}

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

---@class bench.DigestPart: bench.Summary
---@field verdict string of the whole part, with the rows that findings show

---Of a run over many commits, only those with more to tell than the findings are left.
---@param report bench.Report
---@param is_verbose? boolean keep every commit
---@return bench.DigestPart[] parts
---@return string? line that counts the commits, if some are left out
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
  local quiet, undecided = 0, 0
  for _, own in ipairs(commits) do
    local is_undecided = tables.filter(own, function(part)
      local statuses = tables.index(part.rest, "status")
      return statuses.undecided or statuses.unmeasured or part.head.left
    end)[1]
    local is_calm = not tables.filter(own, has_news)[1]
    quiet, undecided =
      quiet + (is_calm and not is_undecided and 1 or 0), undecided + (is_calm and is_undecided and 1 or 0)
  end
  local words = { summary.verdict(whole) }
  tables.append(words, quiet > 0 and text.count(quiet, "quiet commit"))
  tables.append(words, undecided > 0 and text.count(undecided, "commit") .. " with a row that is not decided")
  tables.append(words, next(repeats) and text.count(#tables.keys(repeats), "more commit") .. " failed in the same way")
  return tables.filter(parts, has_news), ("%d commits: %s (-v shows each)"):format(#commits, table.concat(words, "; "))
end

return digest
