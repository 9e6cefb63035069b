-- What was measured, and is yet to be stored, judged or told. Any later run finishes it.
--
-- A measurement goes into a file first, so that it is safe however long the database is busy.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local results = require "bench.store.results"
local tables = require "bench.util.tables"

local owed = {}

---A bench.Match, with its base's id.
---@class bench.StoredMatch
---@field base? string
---@field cases table<string, boolean>
---@field across? string
---@field base_names? table<string, string>

---@class bench.Debt
---@field recipe string the path of the one that measured the head
---@field publishes boolean its publishers are to be told
---@field matches? bench.StoredMatch[] unless the head is judged already

---@class bench.Measured: bench.Debt
---@field results bench.Result[] the head last

---@class bench.OwedHead: bench.Debt
---@field id string

---A pull request or a working tree is measured anew each time, so a later run owes it nothing.
---@param head bench.Result
---@return boolean
function owed.applies_to(head)
  return head.in_history or head.triage ~= nil
end

---Call it within the transaction that stores the head.
---@param store bench.Store
---@param head bench.Result
---@param debt bench.Debt
function owed.add(store, head, debt)
  if owed.applies_to(head) then
    local statement = "INSERT OR REPLACE INTO owed SELECT key, ?, ?, ? FROM results WHERE id = ?"
    store:query(statement, debt.recipe, debt.publishes, debt.matches and json.encode(debt.matches), head.id)
  end
end

---@param store bench.Store
---@param measured bench.Measured
---@return string path
local function file_of(store, measured)
  return ("%s.measured-%s"):format(store.path, measured.results[#measured.results].id)
end

---Where the file cannot be written, the database may still have room.
---@param store bench.Store
---@param measured bench.Measured
function owed.set_aside(store, measured)
  if store.path ~= ":memory:" then
    fs.write(file_of(store, measured), json.encode(measured), true)
  end
end

---@param store bench.Store
---@param measured bench.Measured
function owed.store(store, measured)
  store:transaction(function()
    local is_new
    for _, subject in ipairs(measured.results) do
      is_new = results.insert(store, subject)
    end
    if is_new then
      owed.add(store, measured.results[#measured.results], measured)
    end
  end)
  os.remove(file_of(store, measured))
end

---@param store bench.Store
---@return bench.Measured[] measurements that were set aside, and never reached the database
function owed.left_aside(store)
  return tables.map(fs.list(store.dir) or {}, function(name)
    local content = store.path ~= ":memory:"
      and name:find "^results%.db%.measured%-%x+$"
      and fs.read(store.dir .. "/" .. name)
    return content and errors.must(json.decode(content)) or nil
  end)
end

---@param store bench.Store
---@param project string
---@return bench.OwedHead[] heads in the order of measuring
function owed.list(store, project)
  local statement =
    "SELECT id, recipe, publishes, matches FROM owed CROSS JOIN results ON key = result WHERE project = ? ORDER BY result"
  return tables.map(store:query(statement, project), function(row)
    return {
      id = row.id,
      recipe = row.recipe,
      publishes = row.publishes == 1,
      matches = row.matches and json.decode(row.matches),
    }
  end)
end

---@param store bench.Store
---@param id string of a head
---@return boolean was_told its report was printed
function owed.was_told(store, id)
  return not store:value("SELECT 1 FROM results JOIN owed ON result = key WHERE id = ?", id)
end

---@param store bench.Store
---@param sha string
---@param id string of a result
---@return boolean was_told the commit was measured after that result, and its report was printed
function owed.was_told_after(store, sha, id)
  local statement = [[SELECT 1 FROM results WHERE commit_sha = ?1 AND in_history
    AND key > (SELECT key FROM results WHERE id = ?2) AND key NOT IN (SELECT result FROM owed)]]
  return store:value(statement, sha, id) ~= nil
end

---@param store bench.Store
---@param ids string[] of heads that the terminal has been told of
function owed.settle(store, ids)
  local statement = [[DELETE FROM owed WHERE matches IS NULL
    AND result IN (SELECT r.key FROM json_each(?) JOIN results r ON r.id = value)]]
  store:query(statement, json.encode(ids))
end

return owed
