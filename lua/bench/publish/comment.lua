-- Keeps one comment on a pull request up to date, on any forge.
local fingerprints = require "bench.core.fingerprint"
local forges = require "bench.publish.forge"
local http = require "bench.http"

---@class bench.comment
local comment = {}

---@class bench.Forge: bench.Account
---@field comments string the URL of the request's comments
---@field update fun(id: integer): string, string the method and URL that change one

---With only_interesting no comment is begun, but an earlier one is still brought up to date.
---@param forge bench.Forge
---@param report bench.Report
---@param options { key?: string, only_interesting?: boolean }
---@return string? problem
function comment.post(forge, report, options)
  local marker = ("<!-- bench %s -->"):format(fingerprints.of(options.key or report.results[#report.results].project))
  local content = { body = marker .. "\n" .. report:render "markdown" }
  -- Each attempt looks again, since a post whose answer was lost may have arrived.
  local _, problem = http.retry(function()
    local own, failure = forges.find_own(forge, forge.comments .. "?per_page=100", function(one)
      return type(one.body) == "string" and one.body:sub(1, #marker) == marker
    end)
    if failure then
      return failure[1], failure[2], failure[3]
    elseif own then
      local method, url = forge.update(own.id)
      return http.request { method = method, url = url, headers = forge.headers, json = content }
    elseif report:has_news() or not options.only_interesting then
      return http.request { url = forge.comments, headers = forge.headers, json = content }
    end
  end)
  return problem
end

return comment
