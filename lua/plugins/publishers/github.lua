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
    if not context.pull_request then
      log.info "github: no comment, since there is no pull request. --pr names one"
      return problem
    end
    local project, lacking = bench.forge.github(options, context)
    if not project then
      return lacking
    end
    return comment.post(
      bench.tables.merge(project, {
        comments = ("%s/issues/%d/comments"):format(project.url, context.pull_request),
        update = function(id)
          return "PATCH", ("%s/issues/comments/%d"):format(project.url, id)
        end,
      }),
      report,
      options
    ) or problem
  end,
}
