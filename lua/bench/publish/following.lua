-- Keeps the publishers that follow findings up to date. The store notes what each last heard of each
-- finding, so whatever a run fails to send is sent by the next.
local Report = require "bench.report"
local fingerprints = require "bench.core.fingerprint"
local json = require "bench.json"
local log = require "bench.util.log"
local publish = require "bench.publish"
local remembered = require "bench.store.findings"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local following = {}

local IS_REGRESSION = { open = true, accepted = true, fixed = true }

---@param finding bench.Finding
---@return string digest of what a reader is told
local function digest_of(finding)
  local rows = tables.map(finding.rows, function(row)
    return {
      row.case,
      row.metric,
      row.variant,
      row.environment,
      row.state,
      row.explanation ~= nil,
      ("%.2g"):format(row.change or row.difference or 0),
    }
  end)
  return text.sha256(json.encode { finding.state, finding.range, finding.note or "", #(finding.commits or {}), rows })
end

---@param store bench.Store
---@param project string
---@param found bench.Finding[]
---@param told table<string, { digest: string }>
---@return bench.Finding[] findings that are not as the publisher last heard
local function changed(store, project, found, told)
  local all, present = tables.slice(found, 1), tables.index(found, "id")
  for _, old in ipairs(remembered.list(store, project)) do
    tables.append(all, told[old.id] and not present[old.id] and tables.merge(old, { state = "withdrawn" }))
  end
  return tables.filter(all, function(finding)
    if told[finding.id] then
      return told[finding.id].digest ~= digest_of(finding)
    end
    -- One that is no longer open may have been told from a store that is gone, as in CI.
    return IS_REGRESSION[finding.state] and not finding.single_value
  end)
end

---@param store bench.Store
---@param publication bench.Publication
---@param project string
---@param found bench.Finding[] all of the project's, which the store remembers
---@param context bench.PublishContext
---@return boolean sent all that has changed
function following.update(store, publication, project, found, context)
  local name, options = publication.publisher.name, publication.options
  local key = fingerprints.of {
    project,
    name,
    tables.map(tables.keys(options), function(option)
      return type(options[option]) == "string" and options[option] or nil
    end),
  }
  for _, finding in ipairs(changed(store, project, found, remembered.told(store, key))) do
    local report = Report.new()
    report.findings = { finding }
    local problem = publish.send(publication, report, context)
    if problem then
      log.error("cannot publish to %s: %s. The next run or bench publish tries again", name, problem)
      return false
    end
    remembered.note_told(store, key, finding.id, digest_of(finding))
  end
  return true
end

return following
