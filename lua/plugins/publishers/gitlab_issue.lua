-- One GitLab issue for each finding.
local bench = require "bench"

local EVENTS = { open = "reopen", closed = "close" }

bench.publisher {
  name = "gitlab_issue",
  token_env = "GITLAB_TOKEN",
  options = { project = "string", api_url = "string", labels = "table", mention = "string" },
  findings = true,
  send = function(report, options, context)
    local project, lacking = bench.forge.gitlab(options, context)
    if not project then
      return lacking
    end
    local issues = project.url .. "/issues"
    local tracker = bench.tables.merge(project, {
      list = function(since)
        return ("%s?scope=all&sort=asc&updated_after=%s&per_page=100"):format(issues, bench.http.escape(since))
      end,
      text = function(item)
        return item.description
      end,
      create = function(change)
        local labels = options.labels and table.concat(options.labels, ",")
        return { url = issues, json = { title = change.title, description = change.body, labels = labels } }
      end,
      update = function(item, change)
        local fields = { title = change.title, description = change.body, state_event = EVENTS[change.state] }
        return { method = "PUT", url = ("%s/%d"):format(issues, item.iid), json = fields }
      end,
    })
    return bench.issue.keep(tracker, report.findings[1], options)
  end,
}
