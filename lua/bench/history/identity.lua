-- Gives findings their ids. One keeps its id when its range is narrowed, when more points move its step,
-- and when its commit is rebased.
local remembered = require "bench.store.findings"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local identity = {}

---@param word string
---@return boolean
function identity.is_id(word)
  return word:find "^f%-%x%x%x%x%x%x%x%x$" ~= nil
end

---@param finding bench.Finding
---@return table<string, boolean> rows each series, with the way that it moved
local function rows_of(finding)
  local names = {}
  for _, row in ipairs(finding.rows) do
    names[table.concat({ row.case, row.metric, row.variant, row.verdict, tostring(row.kind == "creep") }, "\0")] = true
  end
  return names
end

---@param a bench.Finding
---@param b bench.Finding
---@return boolean
local function share_a_row(a, b)
  local own = rows_of(a)
  for name in pairs(rows_of(b)) do
    if own[name] then
      return true
    end
  end
  return false
end

---@param a bench.Finding
---@param b bench.Finding
---@return boolean
local function is_same_place(a, b)
  return a.range[2] == b.range[2]
    and (a.range[1] == b.range[1] or a.commit ~= nil and a.commit == b.commit)
    and (a.cause == nil) == (b.cause == nil)
end

---@param a bench.Finding as it was last seen
---@param b bench.Finding
---@return boolean
local function is_near(a, b)
  if result.is_before(a.moments[2], b.moments[1]) or result.is_before(b.moments[2], a.moments[1]) then
    return false
  end
  return share_a_row(a, b) and not remembered.is_wider(a, b)
end

---A run by hand tells of a rebased commit as if it were new, so no row says where it was.
---@param a bench.Finding
---@param b bench.Finding
---@return boolean
local function is_namesake(a, b)
  return a.subject ~= nil and a.subject == b.subject and a.author == b.author and share_a_row(a, b)
end

---@param old bench.Finding
---@param _ bench.Finding
---@param draft bench.Draft
---@return boolean
local function is_rebased(old, _, draft)
  for _, origin in ipairs(draft.origins) do
    if tables.contains(old.results, origin.result) and tables.index(old.rows, "case")[origin.case] then
      return true
    end
  end
  return false
end

---@param drafts bench.Draft[] their findings gain ids, and what was remembered of them
---@param known bench.Finding[] as they were last seen
function identity.assign(drafts, known)
  local taken, claimed = tables.index(known, "id"), {}
  ---@type (fun(old: bench.Finding, finding: bench.Finding, draft: bench.Draft): boolean)[]
  local ways = { is_same_place, is_namesake, is_rebased, is_near }
  -- The first to be found in a range gets that range's id, also in a store that was made anew.
  drafts = tables.slice(drafts, 1)
  table.sort(drafts, function(a, b)
    return a.order < b.order
  end)
  for _, matches in ipairs(ways) do
    for _, draft in ipairs(drafts) do
      local finding = draft.finding
      for _, old in tables.each(not finding.id and known) do
        if not claimed[old] and old.project == finding.project and matches(old, finding, draft) then
          finding.id, finding.date, claimed[old] = old.id, old.date < finding.date and old.date or finding.date, true
          finding.commits = finding.commits or matches == is_same_place and old.commits or nil
          break
        end
      end
    end
  end
  local rest = tables.filter(drafts, function(draft)
    return not draft.finding.id
  end)
  for _, draft in ipairs(rest) do
    local attempt = 0
    repeat
      attempt = attempt + 1
      draft.finding.id = "f-" .. text.sha256(draft.names[attempt] or draft.names[#draft.names] .. attempt):sub(1, 8)
    until not taken[draft.finding.id]
    taken[draft.finding.id] = true
  end
end

return identity
