-- Tells the store where its commits lie in the repository. A series is one list, in which commits
-- of different branches would lie among each other, and show as steps.
local ancestry = require "bench.history.ancestry"
local coverage = require "bench.store.coverage"
local log = require "bench.util.log"
local result = require "bench.core.result"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local branches = {}

---@param repository bench.Repository
---@param commits string[] of which some may be gone
---@param flags string[]
---@return string? listing nil where the history is cut off
local function walk(repository, commits, flags)
  if commits[1] and not repository:is_shallow() then
    local arguments = tables.extend({ "rev-list", "--ignore-missing", "--stdin" }, flags)
    return (repository:run(arguments, { input = table.concat(commits, "\n") .. "\n" }))
  end
end

---What a force push took away. Only commits that the repository still has, on no branch, tag or
---fetched ref, are known to be gone.
---@param workspace bench.Workspace
function branches.note_abandoned(workspace)
  local repository = workspace.source.repository
  local listing = walk(
    repository,
    tables.pluck(coverage.placed(workspace.store, workspace.settings.project), "sha"),
    { "--not", "--all" }
  )
  if listing then
    coverage.abandon(workspace.store, workspace.settings.project, text.words(listing), function(sha)
      return repository:resolve(sha) ~= nil -- not if git has cleared it away
    end)
  end
end

---Where a head has no measured ancestor, as after a force push: the last commit that it shares with what was
---measured. Each commit since then is new.
---@param workspace bench.Workspace
---@param scope bench.Scope
---@param head string
---@return string? sha nil if nothing was measured, or if the head is older than that
function branches.fork_point(workspace, scope, head)
  local repository, last = workspace.source.repository, coverage.last_commit(workspace.store, scope)
  local shared = last and repository:merge_base(last, head)
  if not last or shared == head or shared == last then
    return nil
  end
  -- A fresh clone lacks what a force push took away, but may have its parent or its base.
  local known = not shared and coverage.earlier_commits(workspace.store, scope)
  for _, sha in tables.each(known and repository:first_parents(head)) do
    shared = shared or known and known[sha] and sha or nil
  end
  local problem = ("no measured commit is an ancestor of %s, as after a force push"):format(result.short_commit(head))
  if not shared then
    log.alert("%s, and none shares a commit with it. What came before it is not checked", problem)
  elseif shared ~= head then
    log.warn("%s; going on from %s, where they part", problem, result.short_commit(shared))
    return shared
  end
end

local MAIN = { "main", "master", "origin/main", "origin/master", "origin/HEAD" }

---Every recipe of a project must take the same branch for the main one, whichever it tracks itself.
---@param workspace bench.Workspace
---@return string? sha of the main branch, as far as the names tell
local function trunk_of(workspace)
  local repository, ref = workspace.source.repository, workspace.settings.recipe.project.ref
  local tracked = tables.flatten(ref, ref and coverage.branches(workspace.store, workspace.settings.project))
  table.sort(tracked, function(a, b)
    if tables.contains(MAIN, a) ~= tables.contains(MAIN, b) then
      return tables.contains(MAIN, a)
    end
    return a > b
  end)
  for _, name in ipairs(ref and tracked or MAIN) do
    local sha = repository:resolve(name) or repository:resolve("origin/" .. name)
    if sha then
      return sha
    end
  end
end

---@param workspace bench.Workspace
function branches.note_aside(workspace)
  local placed = ancestry.standing(workspace.store, workspace.settings.project)
  local trunk, parents = trunk_of(workspace), {}
  local tips = tables.extend(tables.pluck(placed, "sha"), { trunk })
  local listing = placed[2] and walk(workspace.source.repository, tips, { "--first-parent", "--parents" })
  if listing then
    for sha, parent in listing:gmatch "(%x+) (%x+)[^\n]*" do
      parents[sha] = parent
    end
    workspace.store:transaction(function(store)
      coverage.set_aside(store, workspace.settings.project, ancestry.aside(placed, parents, trunk))
    end)
  end
end

local MOST_SENT = 1000 -- commits of each list

---@param workspace bench.Workspace
---@param head bench.Result
---@return bench.Ancestry? ancestry what a store without the repository needs to place the head
function branches.ancestry_of(workspace, head)
  local repository = workspace.source and workspace.source.repository
  if not (repository and head.in_history and head.position and head.commit and repository:resolve(head.commit)) then
    return nil
  end
  local tip = trunk_of(workspace)
  local trunk, own, is_on_trunk = tip and repository:first_parents(tip, MOST_SENT) or {}, {}, {}
  for _, sha in ipairs(trunk) do
    is_on_trunk[sha] = true
  end
  for _, sha in ipairs(repository:first_parents(head.commit, MOST_SENT)) do
    tables.append(own, not is_on_trunk[own[#own] or ""] and sha)
  end
  local abandoned = coverage.marked(workspace.store, head.project, "abandoned")
  return { project = head.project, trunk = trunk, head = own, abandoned = abandoned }
end

return branches
