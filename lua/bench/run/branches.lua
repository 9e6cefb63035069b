-- Tells the store where its commits lie in the repository. A series is one list, in which commits
-- of different branches would lie among each other, and show as steps.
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

---@param workspace bench.Workspace
---@return string? sha of the main branch, as far as the names tell
local function trunk_of(workspace)
  local repository, ref = workspace.source.repository, workspace.settings.recipe.project.ref
  for _, name in ipairs(ref and { ref, "origin/" .. ref } or { "main", "master", "origin/HEAD" }) do
    local sha = repository:resolve(name)
    if sha then
      return sha
    end
  end
end

---@class bench.Link: bench.Placed
---@field before? bench.Link the nearest first-parent ancestor that was measured
---@field on_trunk integer how many commits of the chain that ends here are on the trunk
---@field length integer

---@param placed bench.Placed[] ancestors first
---@param parents table<string, string>
---@param trunk? string
---@return bench.Link[]
local function linked(placed, parents, trunk)
  local is_on_trunk, links = {}, {}
  while trunk do
    is_on_trunk[trunk], trunk = true, parents[trunk]
  end
  return tables.map(placed, function(commit)
    local ancestor = parents[commit.sha]
    while ancestor and not links[ancestor] do
      ancestor = parents[ancestor]
    end
    local before = links[ancestor]
    local on_trunk = (before and before.on_trunk or 0) + (is_on_trunk[commit.sha] and 1 or 0)
    local length = (before and before.length or 0) + 1
    links[commit.sha] = tables.merge(commit, { before = before, on_trunk = on_trunk, length = length })
    return links[commit.sha]
  end)
end

---The line is the chain with the most commits of the trunk, then the longest. What forks from it or
---lies among its commits is aside. Releases that follow each other, each on its own branch, are not.
---@param links bench.Link[]
---@return string[]
local function aside_of(links)
  local tip, is_on_line, is_aside = links[1], {}, {}
  for _, link in ipairs(links) do
    local is_better = link.on_trunk > tip.on_trunk or link.on_trunk == tip.on_trunk and link.length >= tip.length
    tip = is_better and link or tip
  end
  ---@type bench.Link?, integer
  local on_line, start = tip, tip.position
  while on_line do
    is_on_line[on_line], start, on_line = true, on_line.position, on_line.before
  end
  return tables.map(links, function(link)
    local is_among = link.position >= start and link.position <= tip.position
    is_aside[link] = not is_on_line[link] and (is_among or is_on_line[link.before] or is_aside[link.before])
    return is_aside[link] and link.sha or nil
  end)
end

---@param workspace bench.Workspace
function branches.note_aside(workspace)
  local placed = tables.filter(coverage.placed(workspace.store, workspace.settings.project), function(commit)
    return commit.abandoned == 0
  end)
  local trunk, parents = trunk_of(workspace), {}
  local tips = tables.extend(tables.pluck(placed, "sha"), { trunk })
  local listing = placed[2] and walk(workspace.source.repository, tips, { "--first-parent", "--parents" })
  if listing then
    for sha, parent in listing:gmatch "(%x+) (%x+)[^\n]*" do
      parents[sha] = parent
    end
    coverage.set_aside(workspace.store, workspace.settings.project, aside_of(linked(placed, parents, trunk)))
  end
end

return branches
