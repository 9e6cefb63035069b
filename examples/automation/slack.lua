-- A Slack message when there is news. Beside a recipe: bench.plan { publish = { (require "slack") } }

-- With these three escaped, Slack takes nothing for a link or a mention.
local ESCAPES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ["`"] = "'" }

return {
  "webhook",
  url_env = "SLACK_WEBHOOK_URL", -- the URL is the secret
  only_interesting = true,
  ---@param report bench.Report
  ---@return table
  body = function(report)
    return { text = "```" .. report:render("text"):sub(1, 3000):gsub("[&<>`]", ESCAPES) .. "```" }
  end,
}
