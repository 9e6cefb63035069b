-- The commits that a bisection searches: the first parents of the bad end, back to the good one.
--
-- A release's tag often lies beside that line. The list then goes from it back to the fork, so
-- that every later step is one from a parent to its child.
local errors = require "bench.util.errors"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local candidates = {}

---@class bench.Candidates
---@field commits string[] from the good one to the bad one
---@field fork? string the second of them, if the good one is beside the line
---@field joined? integer the index of the merge that brought the good one into the line

---@param source bench.Source
---@param range string
---@return bench.Candidates
function candidates.of(source, range)
  local good, bad = range:match "^(.-[^.])%.%.([^.].*)$"
  if not good then
    errors.usage('bisect takes GOOD..BAD, not "%s"', range)
  end
  local first, last = source:resolve(good).sha, source:resolve(bad).sha
  ---@param which string
  ---@return string[]
  local function between(which)
    return text.words(
      errors.must(source.repository:run { "rev-list", which, "--reverse", first .. ".." .. last, "--" })
    )
  end
  local line, fork = {}, nil
  source:with_history({ first, last }, function()
    line = between "--first-parent"
    fork = line[1] and source.repository:resolve(line[1] .. "^")
    return fork or not line[1] or nil
  end)
  if not line[1] then
    errors.usage("%s has no commit that %s lacks. Give the older one first", bad, good)
  elseif not fork then
    errors.usage("no first parent of %s is an ancestor of %s in %s", bad, good, source.location)
  elseif fork == first then
    return { commits = tables.extend({ first }, line) }
  end
  local found, descends = { commits = tables.extend({ first, fork }, line), fork = fork }, {}
  for _, sha in ipairs(between "--ancestry-path") do
    descends[sha] = true
  end
  for index, sha in ipairs(found.commits) do
    found.joined = found.joined or descends[sha] and index
  end
  return found
end

---The commit to try next. Those that hold the good one come first: an earlier one may look bad only
---because it lacks that one's changes.
---@param list bench.Candidates
---@param good integer
---@param bad integer
---@param skipped integer[]
---@return integer? index nil when none is left between the two
function candidates.middle(list, good, bad, skipped)
  for _, after in ipairs { math.max(good, (list.joined or 0) - 1), good } do
    local middle
    for index = after + 1, bad - 1 do
      local is_nearer = not middle or math.abs(2 * index - after - bad) < math.abs(2 * middle - after - bad)
      middle = is_nearer and not tables.contains(skipped, index) and index or middle
    end
    if middle then
      return middle
    end
  end
end

return candidates
