-- What is remembered of findings, which are themselves worked out from results and verdicts each time.
local json = require "bench.json"
local tables = require "bench.util.tables"

local remembered = {}

---@param store bench.Store
---@param project? string
---@return bench.Finding[] findings as they were last seen, also those that are gone
function remembered.list(store, project)
  local statement = "SELECT details FROM findings WHERE ?1 IS NULL OR project = ?1 ORDER BY rowid"
  return tables.map(store:query(statement, project), function(row)
    return json.decode(row.details)
  end)
end

---A commit that was compared with its parent is placed for good. A range around it may show its id, as after a
---rebase, but never takes it over.
---@param old bench.Finding as it was last seen
---@param finding bench.Finding
---@return boolean
function remembered.is_wider(old, finding)
  return old.commit ~= nil
    and old.rows[1].kind == "compared"
    and not finding.commit
    and finding.rows[1].kind == "compared"
end

---Writes only if something has changed, so that a command that lists findings seldom has to.
---@param store bench.Store
---@param findings bench.Finding[]
function remembered.save(store, findings)
  local changed = tables.map(findings, function(finding)
    local fields = tables.merge(finding)
    fields.news = nil
    local details = json.encode(fields)
    local old = store:value("SELECT details FROM findings WHERE id = ?", finding.id)
    if old ~= details and not (old and remembered.is_wider(json.decode(old), finding)) then
      return { finding.id, finding.project, details }
    end
  end)
  if changed[1] then
    store:transaction(function()
      for _, values in ipairs(changed) do
        local statement = "INSERT INTO findings VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET details = ?3"
        store:query(statement, table.unpack(values))
      end
    end)
  end
end

---Takes a finding that another store has named, so that it has the same id here.
---@param store bench.Store
---@param finding bench.Finding
function remembered.adopt(store, finding)
  store:query("INSERT OR IGNORE INTO findings VALUES (?, ?, ?)", finding.id, finding.project, json.encode(finding))
end

---@param store bench.Store
---@param publication string
---@return table<string, { digest: string }> told what it last heard of each finding, by id
function remembered.told(store, publication)
  return tables.index(store:query("SELECT finding, digest FROM told WHERE publication = ?", publication), "finding")
end

---@param store bench.Store
---@param publication string
---@param id string
---@param digest string
function remembered.note_told(store, publication, id, digest)
  store:query("INSERT OR REPLACE INTO told VALUES (?, ?, ?)", publication, id, digest)
end

return remembered
