-- Tells whether a store has changed, for those who keep what they have made from it.
local fs = require "bench.fs"
local json = require "bench.json"
local text = require "bench.util.text"

local state = {}

---SQLite counts its commits in bytes 25 to 28 of the file. Call it only while this process has the
---database closed, since closing any file on it would release the process's locks.
---@param dir string of a store
---@return string stamp that differs after any write
function state.stamp(dir)
  local path = dir .. "/results.db"
  return (fs.read(path, 28) or ""):sub(25) .. (fs.stat(path) or { inode = "" }).inode
end

-- Results and comparisons are only added, but the latest comparisons may still gain explanations.
local PARTS = {
  "SELECT project, count(*), max(key) FROM results GROUP BY project",
  "SELECT project, count(*) FROM comparisons JOIN results ON key = head GROUP BY project",
  [[SELECT project, sum(size) FROM (SELECT head, length(details) size FROM comparisons ORDER BY rowid DESC LIMIT 10)
    JOIN results ON key = head GROUP BY project]],
  [[SELECT project, count(*) FROM findings WHERE instr(details, '"explanation"') GROUP BY project]],
  "SELECT project, sum(length(details)) FROM searches GROUP BY project",
  "SELECT project, count(*), sum(stands) FROM acceptances GROUP BY project",
  "SELECT project, group_concat(details) FROM gaps GROUP BY project",
  "SELECT project, group_concat(commit_sha) FROM aside GROUP BY project",
  "SELECT project, group_concat(commit_sha) FROM abandoned GROUP BY project",
}

---@param store bench.Store
---@return table<string, string> digests by project, which differ once its results, verdicts or findings do
function state.of_projects(store)
  local digests = {}
  for index, statement in ipairs(PARTS) do
    for _, row in ipairs(store:query(statement)) do
      local before = digests[row.project] or index == 1 and ""
      digests[row.project] = before and text.sha256(before .. index .. json.encode(row)) or nil
    end
  end
  return digests
end

return state
