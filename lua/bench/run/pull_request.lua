-- Finds a pull request's head, and the tip of the branch that it is to be merged into.
local errors = require "bench.util.errors"
local git = require "bench.git"
local log = require "bench.util.log"
local result = require "bench.core.result"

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

---@param source bench.Source
---@param number integer
---@return string sha
local function head_of(source, number)
  local is_trial = pull_request.from_ci() == number
    and ((variable "GITHUB_REF" or ""):find "/merge$" or variable "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA")
    and source.repository:resolve "HEAD"
      == (variable "GITHUB_SHA" or variable "CI_COMMIT_SHA" or source.repository:resolve "HEAD")
  local sha = is_trial and merged_here(source)
  for _, pattern in ipairs { "refs/pull/%d/head", "refs/merge-requests/%d/head" } do
    sha = sha or source:fetch_ref(pattern:format(number)) or source.repository:resolve(pattern:format(number))
  end
  return sha
    or errors.usage(
      "%s has no pull request %d: it lacks refs/pull/%d/head and refs/merge-requests/%d/head",
      source.location,
      number,
      number,
      number
    )
end

---The target as the remote has it now. A stale one would blame the request for others' commits.
---@param source bench.Source
---@param name? string
---@return string ref
local function target_of(source, name)
  name = name or variable "GITHUB_BASE_REF" or variable "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
  if source:is_mirror() then
    return name or "HEAD"
  end
  return source:fetch_ref(name and "refs/heads/" .. name or "HEAD")
    or name
    or source:find "main" and "main"
    or source:find "master" and "master"
    or "HEAD"
end

---Settles the job's base too. Such results stay out of the history.
---@param job bench.Work
---@return bench.Revision? head nil unless the job is about a request, or about a fork's branch
function pull_request.head(job)
  local options, source = job.options, job.source
  if not job.is_request then
    return nil
  end
  local number = options.pr or not options.ref and pull_request.from_ci() or nil
  local sha = number and not options.ref and head_of(source, number)
  if job.fork then
    local problem
    sha, problem = source:fetch_ref(options.ref or "HEAD", job.fork)
    sha = sha
      or errors.raise(
        git.is_url(job.fork) and errors.FAILED or errors.USAGE,
        "cannot fetch %s from %s: %s",
        options.ref or "HEAD",
        job.fork,
        problem
      )
  end
  job.pull_request, job.in_history = number, false
  if not options.base and not options.across then
    job.choice = { base = "none", merge_base = target_of(source, options.merge_base or job.recipe.plan.merge_base) }
  end
  local head = sha and source:revision(sha) or options.ref and source:latest(options.ref) or nil
  if
    head
    and job.choice.merge_base
    and source.repository:merge_base(head.sha, source:resolve(job.choice.merge_base).sha) == head.sha
  then
    log.alert("%s is part of the target branch already, so it is compared with itself", result.short_commit(head.sha))
  end
  return head
end

return pull_request
