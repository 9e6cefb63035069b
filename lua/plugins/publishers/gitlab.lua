-- A note on a GitLab merge request.
local bench = require "bench"

local comment, log = bench.comment, bench.log

bench.publisher {
  name = "gitlab",
  token_env = "GITLAB_TOKEN",
  options = { project = "string", api_url = "string", key = "string" },
  comments = true,
  send = function(report, options, context)
    local project = options.project or os.getenv "CI_MERGE_REQUEST_PROJECT_ID" or os.getenv "CI_PROJECT_ID"
    if not context.pull_request then
      return log.info "gitlab: no note, since there is no merge request. --pr names one"
    elseif not context.token then
      return options.token_env .. " is not set"
    elseif not project then
      return 'it needs CI_PROJECT_ID, or project = "GROUP/NAME"'
    end
    local api = (options.api_url or os.getenv "CI_API_V4_URL" or "https://gitlab.com/api/v4"):gsub("/+$", "")
    local notes = ("%s/projects/%s/merge_requests/%d/notes"):format(
      api,
      bench.http.escape(project),
      context.pull_request
    )
    return comment.post({
      api = api,
      headers = { ["PRIVATE-TOKEN"] = context.token },
      comments = notes,
      update = function(id)
        return "PUT", ("%s/%d"):format(notes, id)
      end,
      author = function(one)
        return type(one.author) == "table" and one.author.username or nil
      end,
    }, report, options)
  end,
}
