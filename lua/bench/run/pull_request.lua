-- Finds a pull request's head, and the tip of the branch that it is to be merged into.
local errors = require "bench.util.errors"
local git = require "bench.git"
local log = require "bench.util.log"
local result = require "bench.core.result"
local tables = require "bench.util.tables"

local pull_request = {}

---@param name string
---@return string?
local function variable(name)
  return os.getenv(name) ~= "" and os.getenv(name) or nil
end

---@return integer? number of the request that this CI job is about
function pull_request.from_ci()
  return math.tointeger(
    tonumber((variable "GITHUB_REF" or ""):match "^refs/pull/(%d+)/" or variable "CI_MERGE_REQUEST_IID" or "")
  )
end

---CI checks out a trial merge, whose second parent is the very commit that the job is about.
---@param source bench.Source
---@return string? sha
local function merged_here(source)
  local commit = source.repository.work_tree and source.repository:commit "HEAD"
  return commit and #commit.parents == 2 and source:find(commit.parents[2]) or nil
end

---A fork's pipeline runs in the fork, whose own refs/merge-requests/N/head is another request, if there is one.
---@param number integer
---@return string? sha that a GitLab job is about
local function named_by_gitlab(number)
  -- With merged results, CI_COMMIT_SHA is a trial merge.
  return tonumber(variable "CI_MERGE_REQUEST_IID" or "") == number
      and (variable "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA" or variable "CI_COMMIT_SHA")
    or nil
end

---@param source bench.Source
---@param number integer
---@return string sha
local function head_of(source, number)
  local named = named_by_gitlab(number)
  local is_trial = pull_request.from_ci() == number
    and (variable "GITHUB_REF" or ""):find "/merge$"
    and source.repository:resolve "HEAD" == (variable "GITHUB_SHA" or source.repository:resolve "HEAD")
  local sha, problem = named and source:find(named) or is_trial and merged_here(source), nil
  for _, pattern in tables.each(not sha and { "refs/pull/%d/head", "refs/merge-requests/%d/head" }) do
    if not sha then
      sha, problem = source:fetch_ref(pattern:format(number))
      sha = sha or source.repository:resolve(pattern:format(number))
    end
  end
  if named then
    return source:resolve(named).sha
  end
  local message = "%s has no pull request %d: it lacks refs/pull/%d/head and refs/merge-requests/%d/head%s"
  return sha or errors.usage(message, source.location, number, number, number, source:fetch_failure(problem))
end

---The target as the remote has it now. A stale one would blame the request for others' commits.
---@param source bench.Source
---@param name? string
---@return string ref
local function target_of(source, name)
  local project = variable "CI_MERGE_REQUEST_PROJECT_ID"
  -- A fork's own branch of that name may be old, but GitLab says where the request leaves the real one.
  local fork_point = project and project ~= variable "CI_PROJECT_ID" and variable "CI_MERGE_REQUEST_DIFF_BASE_SHA"
  if fork_point and not name then
    return fork_point
  end
  local of_job = variable "GITHUB_BASE_REF" or variable "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
  name = name or of_job
  if source:is_mirror() then
    return name or "HEAD"
  end
  local sha, problem = source:fetch_ref(name and "refs/heads/" .. name or "HEAD")
  -- A job's clone is new, and often has no credentials.
  if not sha and not of_job and source:fetch_failure(problem) ~= "" then
    log.alert("cannot fetch the target branch, so it may be out of date: %s", problem)
  end
  return sha or name or source:find "main" and "main" or source:find "master" and "master" or "HEAD"
end

---@param source bench.Source
---@param request bench.ChangeRequest
---@return bench.Revision? head nil if neither a number nor a ref names it
function pull_request.head(source, request)
  if request.fork then
    local sha, problem = source:fetch_ref(request.ref, request.fork)
    local status = git.is_url(request.fork) and errors.FAILED or errors.USAGE
    return source:revision(
      sha or errors.raise(status, "cannot fetch %s from %s: %s", request.ref, request.fork, problem)
    )
  elseif request.ref then
    return source:latest(request.ref)
  end
  return request.number and source:revision(head_of(source, request.number))
end

---@param source bench.Source
---@param name? string of the branch; by default CI's, or the main one
---@param head? bench.Revision
---@return string ref
function pull_request.target(source, name, head)
  local target = target_of(source, name)
  if head and source.repository:merge_base(head.sha, source:resolve(target).sha) == head.sha then
    log.alert("%s is part of the target branch already, so it is compared with itself", result.short_commit(head.sha))
  end
  return target
end

return pull_request
