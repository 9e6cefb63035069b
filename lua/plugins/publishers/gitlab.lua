-- A note on a GitLab merge request.
local bench = require "bench"

local comment, log = bench.comment, bench.log

bench.publisher {
  name = "gitlab",
  token_env = "GITLAB_TOKEN",
  options = { project = "string", api_url = "string", key = "string" },
  comments = true,
  send = function(report, options, context)
    if not context.pull_request then
      return log.info "gitlab: no note, since there is no merge request. --pr names one"
    end
    local project, lacking = bench.forge.gitlab(options, context)
    if not project then
      return lacking
    end
    local notes = ("%s/merge_requests/%d/notes"):format(project.url, context.pull_request)
    return comment.post(
      bench.tables.merge(project, {
        comments = notes,
        update = function(id)
          return "PUT", ("%s/%d"):format(notes, id)
        end,
      }),
      report,
      options
    )
  end,
}
