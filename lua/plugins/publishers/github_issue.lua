-- One GitHub issue for each finding.
local bench = require "bench"

bench.publisher {
  name = "github_issue",
  token_env = "GITHUB_TOKEN",
  options = { repository = "string", api_url = "string", labels = "table", mention = "string" },
  findings = true,
  send = function(report, options, context)
    local project, lacking = bench.forge.github(options, context)
    if not project then
      return lacking
    end
    local issues = project.url .. "/issues"
    local tracker = bench.tables.merge(project, {
      list = function(since)
        return ("%s?state=all&direction=asc&since=%s&per_page=100"):format(issues, bench.http.escape(since))
      end,
      text = function(item)
        return not item.pull_request and item.body or nil -- pull requests are in the same list
      end,
      create = function(change)
        return { url = issues, json = { title = change.title, body = change.body, labels = options.labels } }
      end,
      update = function(item, change)
        local reason = change.state == "closed" and (change.is_fixed and "completed" or "not_planned") or nil
        local fields = { title = change.title, body = change.body, state = change.state, state_reason = reason }
        return { method = "PATCH", url = ("%s/%d"):format(issues, item.number), json = fields }
      end,
    })
    return bench.issue.keep(tracker, report.findings[1], options)
  end,
}
