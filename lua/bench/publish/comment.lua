-- Keeps one comment on a pull request up to date, on any forge.
local fingerprints = require "bench.core.fingerprint"
local http = require "bench.http"
local tables = require "bench.util.tables"

---@class bench.comment
local comment = {}

---@class bench.Forge
---@field api string
---@field headers table<string, string>
---@field comments string the URL of the request's comments
---@field update fun(id: integer): string, string the method and URL that change one
---@field author fun(comment: table): string?, boolean? its name, and whether it is known to be a person

local MOST_PAGES = 1000

---Someone else may have copied the marker. A token of an app cannot ask who it is, but is no person.
---@param forge bench.Forge
---@param marked table[]
---@return table? comment
local function own_of(forge, marked)
  local response = marked[1] and http.request { url = forge.api .. "/user", headers = forge.headers }
  local me = response
    and response.ok
    and type(response.json) == "table"
    and (response.json.login or response.json.username)
  return tables.filter(marked, function(one)
    local name, is_person = forge.author(one)
    return me and name == me or not me and not is_person
  end)[1]
end

---@param forge bench.Forge
---@param marker string
---@return table? comment
---@return table? failure what the request that failed returned
local function find(forge, marker)
  local marked = {}
  ---@type string?
  local url = forge.comments .. "?per_page=100"
  for _ = 1, MOST_PAGES do
    local response, problem, fault = http.request {
      url = url --[[@as string]],
      headers = forge.headers,
    }
    if not (response and response.ok) then
      return nil, { response, problem, fault }
    elseif not tables.is_list(response.json) then
      return nil, { nil, http.origin(forge.api) .. " did not answer with a list of comments" }
    end
    tables.extend(
      marked,
      tables.filter(response.json, function(one)
        return type(one.body) == "string" and one.body:sub(1, #marker) == marker
      end)
    )
    local page = tonumber(response.headers["x-next-page"] or "")
    url = page and forge.comments .. "?per_page=100&page=" .. page
      or (response.headers.link or ""):match '<([^>]*)>;%s*rel="next"'
    if not url then
      break
    elseif http.origin(url) ~= http.origin(forge.api) then
      return nil, { nil, "the next page of comments is on another host, " .. http.origin(url) }
    end
  end
  return own_of(forge, marked)
end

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
    local own, failure = find(forge, marker)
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
