-- A comment on a GitHub pull request, and the summary of the job.
local bench = require "bench"

local comment, log = bench.comment, bench.log

local SUMMARY_LIMIT = 1000000

bench.publisher {
  name = "github",
  token_env = "GITHUB_TOKEN",
  options = { repository = "string", api_url = "string", key = "string" },
  comments = true,
  send = function(report, options, context)
    local summary = os.getenv "GITHUB_STEP_SUMMARY" or ""
    local _, problem = nil, nil
    if summary ~= "" then
      _, problem = bench.fs.append(summary, report:render("markdown", { limit = SUMMARY_LIMIT }))
    end
    local repository = options.repository or os.getenv "GITHUB_REPOSITORY"
    if not context.pull_request then
      log.info "github: no comment, since there is no pull request. --pr names one"
      return problem
    elseif not context.token then
      return options.token_env .. " is not set"
    elseif not (repository or ""):find "^[%w_.-]+/[%w_.-]+$" then
      return 'it needs GITHUB_REPOSITORY, or repository = "OWNER/NAME"'
    end
    local api = (options.api_url or os.getenv "GITHUB_API_URL" or "https://api.github.com"):gsub("/+$", "")
    local issues = ("%s/repos/%s/issues"):format(api, repository)
    return comment.post({
      api = api,
      headers = {
        Authorization = "Bearer " .. context.token,
        Accept = "application/vnd.github+json",
        ["X-GitHub-Api-Version"] = "2022-11-28",
      },
      comments = ("%s/%d/comments"):format(issues, context.pull_request),
      update = function(id)
        return "PATCH", ("%s/comments/%d"):format(issues, id)
      end,
      author = function(one)
        local user = type(one.user) == "table" and one.user or {}
        return user.login, user.type == "User"
      end,
    }, report, options) or problem
  end,
}
