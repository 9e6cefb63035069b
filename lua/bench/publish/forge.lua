-- GitHub and GitLab, as far as comments and issues have them in common.
local http = require "bench.http"
local tables = require "bench.util.tables"

---@class bench.forge
local forge = {}

---@class bench.Account
---@field api string
---@field headers table<string, string>
---@field author fun(item: table): string?, boolean? its name, and whether it is known to be an app

---@class bench.ForgeProject: bench.Account
---@field url string of the repository or project, in the API

local MOST_PAGES = 1000

---@param options { repository?: string, api_url?: string, token_env: string }
---@param context bench.PublishContext
---@return bench.ForgeProject? project
---@return string? problem
function forge.github(options, context)
  local repository = options.repository or os.getenv "GITHUB_REPOSITORY"
  if not context.token then
    return nil, options.token_env .. " is not set"
  elseif not (repository or ""):find "^[%w_.-]+/[%w_.-]+$" then
    return nil, 'it needs GITHUB_REPOSITORY, or repository = "OWNER/NAME"'
  end
  local api = (options.api_url or os.getenv "GITHUB_API_URL" or "https://api.github.com"):gsub("/+$", "")
  return {
    api = api,
    url = ("%s/repos/%s"):format(api, repository),
    headers = {
      Authorization = "Bearer " .. context.token,
      Accept = "application/vnd.github+json",
      ["X-GitHub-Api-Version"] = "2022-11-28",
    },
    author = function(item)
      local user = type(item.user) == "table" and item.user or {}
      return user.login, user.type == "Bot"
    end,
  }
end

---@param options { project?: string, api_url?: string, token_env: string }
---@param context bench.PublishContext
---@return bench.ForgeProject? project
---@return string? problem
function forge.gitlab(options, context)
  local project = options.project or os.getenv "CI_MERGE_REQUEST_PROJECT_ID" or os.getenv "CI_PROJECT_ID"
  if not context.token then
    return nil, options.token_env .. " is not set"
  elseif not project then
    return nil, 'it needs CI_PROJECT_ID, or project = "GROUP/NAME"'
  end
  local api = (options.api_url or os.getenv "CI_API_V4_URL" or "https://gitlab.com/api/v4"):gsub("/+$", "")
  return {
    api = api,
    url = ("%s/projects/%s"):format(api, http.escape(project)),
    headers = { ["PRIVATE-TOKEN"] = context.token },
    author = function(item)
      return type(item.author) == "table" and item.author.username or nil
    end,
  }
end

---Someone else may have copied the marker. A token of an app cannot ask who it is, but is no person.
---@param account bench.Account
---@param marked table[]
---@return table? item
---@return table? failure
local function own_of(account, marked)
  if not marked[1] then
    return nil
  end
  local response, problem, fault = http.request { url = account.api .. "/user", headers = account.headers }
  local said = response and type(response.json) == "table" and response.json or {}
  local me = response and response.ok and (said.login or said.username)
  local is_app = response and response.status == 403 and tostring(said.message):find "not accessible by integration"
  -- Without an answer, bench's own item could pass for a stranger's, or a stranger's for its own.
  if not me and not is_app then
    local is_unclear = response and response.ok
    return nil,
      is_unclear and { nil, account.api .. "/user did not name the token's owner" } or { response, problem, fault }
  end
  local own = tables.filter(marked, function(one)
    local name, is_by_app = account.author(one)
    return me and name == me or not me and is_by_app
  end)
  -- A workflow's own token is by far the commonest app.
  return tables.filter(own, function(one)
    return account.author(one) == "github-actions[bot]"
  end)[1] or own[1]
end

---@param account bench.Account
---@param list string the URL of a list, with its query
---@param is_marked fun(item: table): any
---@return table? item the first that is marked, and that this account wrote
---@return table? failure what the request that failed returned
function forge.find_own(account, list, is_marked)
  local marked = {}
  ---@type string?
  local url = list
  for _ = 1, MOST_PAGES do
    local response, problem, fault = http.request {
      url = url --[[@as string]],
      headers = account.headers,
    }
    if not (response and response.ok) then
      return nil, { response, problem, fault }
    elseif not tables.is_list(response.json) then
      return nil, { nil, http.origin(account.api) .. " did not answer with a list" }
    end
    tables.extend(marked, tables.filter(response.json, is_marked))
    local page = tonumber(response.headers["x-next-page"] or "")
    url = page and list .. "&page=" .. page or (response.headers.link or ""):match '<([^>]*)>;%s*rel="next"'
    if not url then
      break
    elseif http.origin(url) ~= http.origin(account.api) then
      return nil, { nil, "the next page of the list is on another host, " .. http.origin(url) }
    end
  end
  return own_of(account, marked)
end

return forge
