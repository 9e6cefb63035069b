-- Where a project's commits come from: a local repository, or a mirror of a URL in the store.
local digest = require "bench.util.digest"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local log = require "bench.util.log"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---A commit, or the working tree on top of one.
---@class bench.Revision
---@field sha string
---@field commit bench.Commit
---@field changes? string[] the paths with uncommitted changes

---@class bench.Source
---@field repository bench.Repository
---@field location string a path, or a URL without credentials
---@field store_dir string
---@field private url? string
local Source = {}
Source.__index = Source

---Credentials go to git through its environment, so that no command line or file holds them.
---@param url string
---@return table<string, string>?
local function credentials_of(url)
  local origin, user, password, host = url:match "^(https?://)([^/:]*):?([^/]*)@([^/@]+)"
  if not origin then
    return nil
  end
  ---@param part string
  ---@return string
  local function unescaped(part)
    return (part:gsub("%%(%x%x)", function(hex)
      return string.char(tonumber(hex, 16))
    end))
  end
  local first = tonumber(os.getenv "GIT_CONFIG_COUNT" or "") or 0
  local key = ("credential.%s%s.helper"):format(origin, host)
  return {
    BENCH_GIT_USER = unescaped(user),
    BENCH_GIT_PASSWORD = unescaped(password),
    GIT_CONFIG_COUNT = tostring(first + 2),
    ["GIT_CONFIG_KEY_" .. first] = key,
    ["GIT_CONFIG_VALUE_" .. first] = "", -- no other helper may save them
    ["GIT_CONFIG_KEY_" .. first + 1] = key,
    ["GIT_CONFIG_VALUE_" .. first + 1] = [[!f() { printf 'username=%s\npassword=%s\n' "$BENCH_GIT_USER" "$BENCH_GIT_PASSWORD"; }; f]],
  }
end

---@param refspecs string[]
---@param flags? string[]
---@return string? output
---@return string? problem
function Source:fetch(refspecs, flags)
  local arguments =
    text.words "-c gc.auto=0 -c maintenance.auto=false fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head"
  tables.extend(tables.extend(arguments, flags), { "--", self.url and self.location or self:remote() })
  local output, problem =
    self.repository:run(tables.extend(arguments, refspecs), { env = self.url and credentials_of(self.url) })
  self.repository:refresh()
  return output, problem
end

---@return string remote the one that a local repository was cloned from
function Source:remote()
  local remotes = text.words(self.repository:run { "remote" } or "")
  return tables.contains(remotes, "origin") and "origin" or remotes[1] or "origin"
end

---@param url string
---@param store_dir string
---@return bench.Source? source
---@return string? problem
local function mirror(url, store_dir)
  local location = text.redact(url)
  local folder = ("%s/repos/%s.git"):format(store_dir, digest.of(location))
  log.info("fetching %s", location)
  local listing, problem = git.run({ "ls-remote", "--", location, "HEAD" }, { env = credentials_of(url) })
  if not listing then
    return nil, ("cannot fetch %s: %s"):format(location, problem)
  end
  local format = #(listing:match "^%x+" or "") == 64 and "sha256" or "sha1"
  errors.must(git.run { "init", "--quiet", "--bare", "--template=", "--object-format=" .. format, folder })
  local source = { repository = errors.must(git.open(folder)), location = location, url = url, store_dir = store_dir }
  setmetatable(source, Source)
  -- A fetch that was killed leaves locks behind, and the store's own lock says that none is live.
  fs.walk(folder, function(path)
    return not (path:find "%.lock$" and fs.remove(path)) and fs.name(path) ~= "objects"
  end)
  local refspecs =
    { "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", listing ~= "" and "+HEAD:refs/bench/HEAD" or nil }
  listing, problem = source:fetch(refspecs, { "--prune", "--update-shallow" })
  if not listing then
    return nil, ("cannot fetch %s: %s"):format(location, problem)
  end
  source.repository:run { "symbolic-ref", "HEAD", "refs/bench/HEAD" }
  return source
end

---@param location string an absolute path or a URL
---@param store_dir string
---@return bench.Source? source
---@return string? problem
function Source.open(location, store_dir)
  if git.is_url(location) then
    return mirror(location, store_dir)
  end
  local repository, problem = git.open(location)
  return repository and setmetatable({ repository = repository, location = location, store_dir = store_dir }, Source),
    problem
end

---@param sha string
---@return bench.Revision?
function Source:revision(sha)
  local commit = self.repository:commit(sha)
  return commit and { sha = commit.sha, commit = commit }
end

local DEEPENINGS = { "--deepen=64", "--deepen=1024", "--unshallow" }

---Asks a question of the history, deepening a shallow clone until there is an answer.
---@generic T
---@param tips string[] the commits whose history is wanted
---@param question fun(): T?
---@return T?
function Source:with_history(tips, question)
  local answer = question()
  for _, flag in ipairs(DEEPENINGS) do
    if answer or not self.repository:is_shallow() then
      break
    end
    log.info("deepening the shallow clone %s", self.location)
    -- The remote refuses a commit that was only made here.
    local fetched, problem = self:fetch(tips, { flag })
    if not fetched and not self:fetch({}, { flag }) then
      log.warn("cannot deepen %s: %s. Clone it with more history", self.location, problem)
      break
    end
    answer = question()
  end
  return answer
end

---@param ref string
---@return string? sha
function Source:find(ref)
  local repository = self.repository
  local sha = repository:resolve(ref) or not self.url and repository:resolve(self:remote() .. "/" .. ref)
  if sha then
    return sha
  end
  local name, steps = ref:match "^([^~^]+)([~^].*)$"
  if name then
    local tip = self:find(name)
    return tip and self:with_history({ tip }, function()
      return repository:resolve(tip .. steps)
    end)
  elseif ref ~= "HEAD" and not ref:find "[:*%s]" then
    local private = "refs/bench/fetched/" .. digest.of(ref) -- a name that no user's ref has
    local flags = repository:is_shallow() and { "--depth=1" } or nil
    return self:fetch({ "+" .. ref .. ":" .. private }, flags) and repository:resolve(private)
  end
end

---@param ref string
---@return bench.Revision
function Source:resolve(ref)
  local sha = self:find(ref)
  if not sha and ref == "HEAD" then
    errors.usage("%s has no commit yet", self.location)
  elseif not sha then
    local names = text.words(self.repository:run { "for-each-ref", "--format=%(refname:short)" } or "")
    errors.usage('%s has no commit "%s"%s', self.location, ref, text.suggest(ref, names))
  end
  return self:revision(sha or "") --[[@as bench.Revision]]
end

---@param own string[] absolute paths, such as the recipe's, that leave a tree clean while untracked
---@return bench.Revision
function Source:working_tree(own)
  local revision, top = self:resolve "HEAD", self.repository.work_tree
  local changed = tables.map(top and errors.must(self.repository:changes()) or {}, function(change)
    for _, path in ipairs(change.untracked and own or {}) do
      if (top .. "/" .. change.path .. "/"):sub(1, #path + 1) == path .. "/" then
        return nil
      end
    end
    return change.path
  end)
  revision.changes = #changed > 0 and changed or nil
  return revision
end

---@param revision bench.Revision
---@return bench.Revision? parent the first
function Source:parent(revision)
  local sha = revision.commit.parents[1]
  return sha and self:with_history({ revision.sha }, function()
    return self:revision(sha)
  end)
end

return Source
