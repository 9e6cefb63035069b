-- Which commits of a history lie on other branches, by their first parents.
local coverage = require "bench.store.coverage"
local tables = require "bench.util.tables"

local ancestry = {}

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
  while trunk and not is_on_trunk[trunk] do
    is_on_trunk[trunk], trunk = true, parents[trunk]
  end
  return tables.map(placed, function(commit)
    local ancestor, seen = parents[commit.sha], {}
    while ancestor and not links[ancestor] and not seen[ancestor] do -- an upload may hold a circle
      ancestor, seen[ancestor] = parents[ancestor], true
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
---@return string[] aside
---@return table<bench.Link, boolean> is_on_line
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
  end),
    is_on_line
end

---@param store bench.Store
---@param project string
---@return bench.Placed[] commits that no force push took away, ancestors first
function ancestry.standing(store, project)
  return tables.filter(coverage.placed(store, project), function(commit)
    return commit.abandoned == 0
  end)
end

---@param placed bench.Placed[] at least one
---@param parents table<string, string> of all their ancestors
---@param trunk? string the tip of the main branch
---@return string[] aside
function ancestry.aside(placed, parents, trunk)
  return (aside_of(linked(placed, parents, trunk)))
end

---For a store that has no repository. An upload shows only the latest part of the graph, so a commit
---stays aside until one shows that it is on the line. Call it within a transaction.
---@param store bench.Store
---@param given bench.Ancestry
function ancestry.learn(store, given)
  local project, parents, is_listed = given.project, coverage.parents(store, given.project), {}
  for _, chain in ipairs { given.trunk, given.head } do
    for index, sha in ipairs(chain) do
      parents[sha], is_listed[sha] = chain[index + 1] or parents[sha], true
    end
  end
  coverage.abandon(store, project, given.abandoned, function(sha)
    return is_listed[sha]
  end)
  local links = linked(ancestry.standing(store, project), parents, given.trunk[1])
  if links[1] then
    local aside, is_on_line = aside_of(links)
    local by_sha = tables.index(links, "sha")
    for _, sha in ipairs(coverage.marked(store, project, "aside")) do
      local link = by_sha[sha]
      tables.append(aside, link and not is_on_line[link] and sha)
    end
    coverage.set_aside(store, project, aside)
  end
end

return ancestry
