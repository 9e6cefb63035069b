-- Chooses the commits of a day, of a range, or since the last run.
local branches = require "bench.run.branches"
local coverage = require "bench.store.coverage"
local dates = require "bench.util.dates"
local errors = require "bench.util.errors"
local log = require "bench.util.log"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local commits = {}

---@class bench.Visit
---@field sha string
---@field earlier string[] what to compare it with: the first of these that works
---@field is_repeat? boolean an earlier run was there, and may have left cases to measure

local DAY = 86400
-- How far back to look for a base that works.
local MOST_EARLIER = 32

---@param workspace bench.Workspace
---@param revisions string[] as rev-list takes them
---@return { sha: string, time: integer }[] commits oldest first, and never before a parent
local function walk(workspace, revisions)
  local all = workspace.settings.commits.all
  local arguments = { "rev-list", "--timestamp", "--reverse", all and "--date-order" or "--first-parent" }
  local listing =
    errors.must(workspace.source.repository:run(tables.extend(tables.extend(arguments, revisions), { "--" })))
  local found = {}
  for time, sha in listing:gmatch "(%d+) (%x+)" do
    found[#found + 1] = { sha = sha, time = tonumber(time) }
  end
  return found
end

---@param workspace bench.Workspace
---@param tip string
---@param day string
---@return string[] shas
---@return string? last the commit at which the line stood when the day ended
local function of_day(workspace, tip, day)
  local start, all = assert(dates.named_day(day)), {}
  -- The whole history is walked: git's --since stops at the first commit whose clock was wrong.
  workspace.source:with_history({ tip }, function()
    all = walk(workspace, { tip })
    local is_cut_within = false
    for _, commit in
      tables.each(workspace.source.repository:is_shallow() and walk(workspace, { "--max-parents=0", tip }))
    do
      is_cut_within = is_cut_within or commit.time >= start
    end
    return not is_cut_within or nil
  end)
  local shas, last = {}, nil
  for _, commit in ipairs(all) do
    last = commit.time < start + DAY and commit.sha or last
    tables.append(shas, commit.time >= start and commit.time < start + DAY and commit.sha)
  end
  return shas, shas[#shas] or last
end

---@param workspace bench.Workspace
---@param range string
---@param tip fun(): string
---@return string[]
local function of_range(workspace, range, tip)
  local from, to = range:match "^(.-[^.])%.%.([^.]?.*)$"
  if not from or to:find "^%." then
    errors.usage('a range is A..B, the commits after A up to B, not "%s"', range)
  end
  local source = workspace.source
  local last = to ~= "" and source:latest(to).sha or tip()
  local first = source:resolve(from).sha
  if
    not source:with_history({ first, last }, function()
      return source.repository:merge_base(first, last)
    end)
  then
    errors.usage("%s and %s have no common ancestor in %s", from, to, source.location)
  end
  return tables.pluck(walk(workspace, { last, "^" .. first }), "sha")
end

---A commit that failed counts as measured: it is news once, not every night.
---@param workspace bench.Workspace
---@param tip string
---@param variant bench.Variant
---@return string[]
local function since_last(workspace, tip, variant)
  local visited = coverage.visited(workspace.store, workspace:scope(variant))
  local last = next(visited)
    and workspace.source:with_history({ tip }, function()
      for _, sha in ipairs(workspace.source.repository:first_parents(tip)) do
        if visited[sha] then
          return sha
        end
      end
    end)
  last = last or branches.fork_point(workspace, workspace:scope(variant), tip)
  if last then
    return tables.pluck(walk(workspace, { tip, "^" .. last }), "sha")
  end
  -- The first run. If one began and was interrupted, it starts from the same commit.
  for _, sha in tables.each(next(visited) and workspace.source.repository:first_parents(tip)) do
    last = visited[sha] == false and sha or last
  end
  return last and tables.extend({ last }, tables.pluck(walk(workspace, { tip, "^" .. last }), "sha")) or { tip }
end

---@param shas string[]
---@param count integer
---@return string[] shas evenly spread, with the last and, if there is room, the first
local function spread(shas, count)
  local picked = {}
  for index = 1, count do
    picked[index] = shas[count == 1 and #shas or 1 + ((index - 1) * (#shas - 1) + (count - 1) // 2) // (count - 1)]
  end
  return picked
end

---@param workspace bench.Workspace
---@param shas string[]
---@param is_sample boolean each is compared with the one before it in the list, and not with its parent
---@return bench.Visit[]
function commits.visits_of(workspace, shas, is_sample)
  local visits, known = {}, {}
  for index, sha in ipairs(shas) do
    local revision = workspace.source:revision(sha) --[[@as bench.Revision]]
    local before = is_sample and shas[index - 1] or (workspace.source:parent(revision) or {}).sha
    local earlier = before
      and (
        known[before] and tables.extend({ before }, tables.slice(known[before], 1, MOST_EARLIER - 1))
        or workspace.source.repository:first_parents(before, MOST_EARLIER)
      )
    visits[index] = { sha = sha, earlier = earlier or {} }
    known[sha] = visits[index].earlier
  end
  return visits
end

---@param workspace bench.Workspace
---@return bench.Visit[][]? visits for each variant, oldest first; nil if just one head is wanted
---@return string? words on which commits were looked for
---@return string? tip the newest commit that the run is about
function commits.select(workspace)
  local variants = workspace.settings.variants
  local choice = workspace.settings.commits
  if not choice then
    return nil
  end
  local function tip()
    return workspace.source:latest(workspace.settings.ref or "HEAD").sha
  end
  ---@param shas string[]
  ---@return bench.Visit[]
  local function visit(shas)
    local count = choice.sample or #shas
    local is_sample = count < #shas
    log.detail("found %s", text.count(#shas, "commit"))
    return commits.visits_of(workspace, is_sample and spread(shas, count) or shas, is_sample)
  end
  if choice.new then -- the only choice that depends on the variant
    local last = tip()
    local lists = tables.map(variants, function(variant)
      local shas = since_last(workspace, last, variant)
      local list = visit(shas[1] and shas or { last })
      list[1].is_repeat = not shas[1] or nil
      return list
    end)
    return lists, "since the last run", last
  end
  local shas, last, sought
  if choice.date then
    shas, last = of_day(workspace, tip(), choice.date)
    sought = "on " .. dates.format(dates.named_day(choice.date)):sub(1, 10)
  else
    shas, sought = of_range(workspace, choice.range, tip), "in " .. choice.range
    last = shas[#shas]
  end
  local visits = visit(shas)
  local lists = tables.map(variants, function()
    return visits
  end)
  return lists, sought, last
end

return commits
