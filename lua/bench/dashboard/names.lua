-- What the dashboard calls things in file names and URLs. A name stays the same whatever is added to the store.
local text = require "bench.util.text"
local trends = require "bench.history.trends"

local names = {}

---@param ... string
---@return string
local function digest(...)
  return text.sha256(table.concat({ ... }, "\0")):sub(1, 12)
end

---An id from an upload can be any text.
---@param id string
---@return string
function names.result(id)
  return id:find "^%x+$" and #id <= 64 and id or text.sha256(id)
end

---@param scope bench.Scope
---@return string
function names.scope(scope)
  return digest(trends.scope_name(scope))
end

---@param scope bench.Scope
---@param case_name string
---@param metric string
---@return string
function names.series(scope, case_name, metric)
  return digest(trends.scope_name(scope), case_name, metric)
end

---@param scope bench.Scope
---@param point string a commit, a label or a result's id
---@return string name of one side of a comparison
function names.side(scope, point)
  return digest(trends.scope_name(scope), point)
end

---Projects that share their commits can have findings with the same id.
---@param finding { project: string, id: string }
---@return string
function names.finding(finding)
  return finding.id .. "-" .. digest(finding.project):sub(1, 6)
end

return names
