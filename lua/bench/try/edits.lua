-- The edits that have been tried on top of one commit, with their figures. They are no part of the history.
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local json = require "bench.json"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---How one case stood against HEAD.
---@class bench.Figure
---@field fingerprint string
---@field rows bench.Row[] the leading one of each benchmark that it reports; none if it was unaffected

---@class bench.Edit
---@field number integer
---@field commit string of its snapshot
---@field files string[] that it changes
---@field figures table<string, bench.Figure> by case

---@class bench.RankedEdit
---@field number integer
---@field commit string
---@field files string[]
---@field change? number against HEAD, in the cases that were asked for; nil if it lacks one of them
---@field is_best? boolean
---@field is_undecided? boolean a large change is still possible in one of its cases
---@field restore string the command that brings it back

---@class bench.Edits
---@field private list bench.Edit[] the last tried last
---@field private path string
---@field private repository bench.Repository
---@field private head string
local Edits = {}
Edits.__index = Edits

---@param workspace bench.Workspace
---@param head string a commit. Each has its own edits
---@return bench.Edits
function Edits.of(workspace, head)
  local settings, repository = workspace.settings, workspace.source.repository
  local name = fingerprints.of { settings.project, settings.variants[1].name, repository.work_tree, head }
  local path = ("%s/cache/edits-%s.json"):format(workspace.dir, name)
  local list = tables.filter(json.decode(fs.read(path) or "") or {}, function(edit)
    return repository:resolve(edit.commit) -- in time, git removes what no ref leads to
  end)
  return setmetatable({ list = list, path = path, repository = repository, head = head }, Edits)
end

---@param commit string of a snapshot
---@return bench.Edit edit the one that has been tried before, or else a new one
function Edits:find(commit)
  local number = math.max(0, table.unpack(tables.pluck(self.list, "number"))) + 1
  local listed = self.repository:run { "diff-tree", "-r", "-z", "--name-only", self.head, commit } or ""
  return tables.index(self.list, "commit")[commit]
    or { number = number, commit = commit, files = text.split(listed:sub(1, -2), "\0"), figures = json.object() }
end

---@param commit string
---@return bench.Edit[]
function Edits:other_than(commit)
  return tables.filter(self.list, function(edit)
    return edit.commit ~= commit
  end)
end

---@param edit bench.Edit becomes the last one
function Edits:add(edit)
  self.list = tables.extend(self:other_than(edit.commit), { edit })
  errors.must(fs.write(self.path, json.encode(self.list)))
end

---@param edit bench.Edit
---@param name string of a case
---@param fingerprint string
---@return bench.Figure? figure unless the case has changed since
function Edits.figure_of(edit, name, fingerprint)
  local figure = edit.figures[name]
  return figure and figure.fingerprint == fingerprint and figure or nil
end

---@param edit bench.Edit
---@param cases table<string, string> fingerprints by name
---@return bench.Row[]? rows nil if it lacks one of the cases
local function rows_of(edit, cases)
  local rows = {}
  for name, fingerprint in pairs(cases) do
    local figure = Edits.figure_of(edit, name, fingerprint)
    if not figure then
      return nil
    end
    tables.extend(rows, figure.rows)
  end
  return rows
end

---An edit's change is the geometric mean over all that any edit has affected. The best must be surely better somewhere.
---@param cases table<string, string> fingerprints by name
---@return bench.RankedEdit[] ranked in the order of their numbers
---@return integer count of the benchmarks that each change is the mean of
function Edits:ranked(cases)
  local rows, affected, ranked, best, least = {}, {}, {}, nil, 0
  for _, edit in ipairs(self.list) do
    rows[edit] = rows_of(edit, cases)
    affected = tables.merge(affected, tables.index(rows[edit] or {}, "case"))
  end
  local count, only = #tables.keys(affected), select(2, next(affected))
  for index, edit in ipairs(self.list) do
    local harm = 0
    for _, row in ipairs(rows[edit] or {}) do
      harm = harm + math.log(math.max(1 + row.change, 1e-9)) * (row.better == "higher" and -1 or 1) / count
    end
    local sign = count == 1 and only.better == "higher" and -1 or 1
    ranked[index] = {
      number = edit.number,
      commit = edit.commit,
      files = edit.files,
      change = rows[edit] and math.exp(sign * harm) - 1,
      is_undecided = tables.index(rows[edit] or {}, "status").undecided and true,
      restore = ("git restore --source=%s :/"):format(edit.commit:sub(1, 12)),
    }
    if harm < least and tables.index(rows[edit], "verdict").improved then
      best, least = ranked[index], harm
    end
  end
  if best then
    best.is_best = true
  end
  table.sort(ranked, function(a, b)
    return a.number < b.number
  end)
  return ranked, count
end

return Edits
