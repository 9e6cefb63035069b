-- Where a project's commits come from: a local repository, or a mirror of a URL in the store.
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local git = require "bench.git"
local log = require "bench.util.log"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---A commit, or the working tree on top of one.
---@class bench.Revision
---@field sha string
---@field commit bench.Commit
---@field name? string for messages, in place of its id
---@field is_edit? boolean it is work in progress, which may well be broken
---@field changes? string[] the paths with uncommitted changes

---@class bench.Source
---@field repository bench.Repository
---@field location string a path, or a URL without credentials
---@field store_dir string
---@field private url? string
---@field private fork? string where else commits were fetched from
---@field private web? string|false
local Source = {}
Source.__index = Source

---@param refspecs string[]
---@param flags? string[]
---@param from? string another repository than the source's own remote
---@return string? output
---@return string? problem
function Source:fetch(refspecs, flags, from)
  local arguments =
    text.words "-c gc.auto=0 -c maintenance.auto=false fetch --quiet --no-tags --no-recurse-submodules --no-write-fetch-head"
  from = from or self.url or self:remote()
  tables.extend(tables.extend(arguments, flags), { "--", text.redact(from) })
  local output, problem = self.repository:run(tables.extend(arguments, refspecs), { env = git.credentials(from) })
  self.repository:refresh()
  return output, problem
end

---@return boolean is_mirror of a URL, and so fetched a moment ago
function Source:is_mirror()
  return self.url ~= nil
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
  local folder = ("%s/repos/%s.git"):format(store_dir, fingerprints.of(location))
  log.info("fetching %s", location)
  local listing, problem = git.run({ "ls-remote", "--", location, "HEAD" }, { env = git.credentials(url) })
  if not listing then
    return nil, ("cannot fetch %s: %s"):format(location, problem)
  end
  local format = #(listing:match "^%x+" or "") == 64 and "sha256" or "sha1"
  errors.must(git.run { "init", "--quiet", "--bare", "--template=", "--object-format=" .. format, folder })
  local source = {
    repository = errors.must(git.open(folder)),
    location = location,
    url = url,
    store_dir = store_dir,
  }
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

---Asks a question of the history, deepening a shallow clone until there is an answer. If it cannot be
---deepened, that is an error: to go on would leave commits unmeasured without a word.
---@generic T
---@param tips string[] the commits whose history is wanted
---@param question fun(): T?
---@return T? answer nil if the whole history has none
function Source:with_history(tips, question)
  local answer, problem = question(), "its remote is shallow too"
  for _, flag in ipairs(DEEPENINGS) do
    if answer or not self.repository:is_shallow() then
      break
    end
    log.info("deepening the shallow clone %s", self.location)
    -- The remote refuses a commit that was only made here.
    local fetched, refusal = self:fetch(tips, { flag })
    for _, tip in tables.each(not fetched and self.fork and tips) do
      fetched = self:fetch({ tip }, { flag }) or self:fetch({ tip }, { flag }, self.fork) or fetched
    end
    if not fetched and not self:fetch({}, { flag }) then
      problem = refusal or problem
      break
    end
    answer = question()
  end
  if not answer and self.repository:is_shallow() then
    local message = "%s is a shallow clone that lacks the commits which this run needs, and they cannot be fetched: %s\n"
      .. "Clone the whole history: fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab"
    errors.usage(message, self.location, problem)
  end
  return answer
end

---@param ref string
---@param from? string another repository than the source's own remote
---@return string? sha
---@return string? problem
function Source:fetch_ref(ref, from)
  local private = "refs/bench/fetched/" .. fingerprints.of(ref) -- a name that no user's ref has
  local flags = self.repository:is_shallow() and { "--depth=1" } or nil
  local ok, problem = self:fetch({ "+" .. ref .. ":" .. private }, flags, from)
  self.fork = ok and from or self.fork
  return ok and self.repository:resolve(private), problem
end

---@param ref string
---@return string? sha
---@return string? problem of the fetch that was tried
function Source:find(ref)
  local repository = self.repository
  local sha = repository:resolve(ref) or not self.url and repository:resolve(self:remote() .. "/" .. ref)
  if sha then
    return sha
  end
  local name, steps = ref:match "^([^~^]+)([~^].*)$"
  if name then
    local tip, problem = self:find(name)
    return tip and self:with_history({ tip }, function()
      return repository:resolve(tip .. steps)
    end), problem
  elseif ref ~= "HEAD" and not ref:find "[:*%s]" then
    return self:fetch_ref(ref)
  end
end

---@param problem? string of a fetch
---@return string words to add to an error, unless there is no remote, or it only lacks the ref
function Source:fetch_failure(problem)
  local has_remote = self.url or (self.repository:run { "remote" } or "") ~= ""
  local has_failed = problem and has_remote and not problem:find "couldn't find remote ref"
  return has_failed and ". Fetching it failed: " .. problem or ""
end

---@param ref string
---@return bench.Revision
function Source:resolve(ref)
  local sha, problem = self:find(ref)
  if not sha and ref == "HEAD" then
    errors.usage("%s has no commit yet", self.location)
  elseif not sha then
    local names = text.words(self.repository:run { "for-each-ref", "--format=%(refname:short)" } or "")
    errors.usage('%s has no commit "%s"%s%s', self.location, ref, text.suggest(ref, names), self:fetch_failure(problem))
  end
  return self:revision(sha or "") --[[@as bench.Revision]]
end

---Like resolve, but a remote's branch, such as origin/main, is fetched first.
---@param ref string
---@return bench.Revision
function Source:latest(ref)
  local name = not self.url and ref ~= "HEAD" and ref:match "^[^~^]+"
  local full = name
    and self.repository:run { "rev-parse", "--symbolic-full-name", "--verify", "--quiet", "--end-of-options", name }
  local remote, branch = (full or name and "refs/remotes/" .. self:remote() .. "/" .. name or ""):match "^refs/remotes/([^/]+)/(.+)$"
  local tracking = remote and ("refs/remotes/%s/%s"):format(remote, branch)
  if tracking and self.repository:resolve(tracking) then
    local ok, problem = self:fetch({ ("+refs/heads/%s:%s"):format(branch, tracking) }, nil, remote)
    if not ok then
      log.alert("cannot fetch %s, so it may be out of date: %s", ref, problem)
    end
  end
  return self:resolve(ref)
end

---@param template? string the recipe's, with {commit} in it
---@param sha string
---@return string? url of the commit's page on its forge
function Source:commit_url(template, sha)
  if self.web == nil then
    local url = self.url and self.location
      or self.repository:run { "config", "remote." .. self:remote() .. ".url" }
      or ""
    local host, path = text.redact(url):gsub("^ssh://([^/:]+):?%d*/", "%1:"):match "^[%w_-]+@([^:/]+):(.*)$"
    url = host and ("https://%s/%s"):format(host, path) or text.redact(url)
    self.web = url:find "^https?://" and url:gsub("/+$", ""):gsub("%.git$", "") .. "/commit/{commit}" or false
  end
  template = template or self.web or nil
  return template and (template:gsub("{commit}", sha))
end

---@param own string[] absolute paths, such as the recipe's, that leave a tree clean while untracked
---@return bench.Revision
function Source:working_tree(own)
  local revision, top = self:resolve "HEAD", self.repository.work_tree
  local changed = tables.map(top and errors.must(self.repository:changes()) or {}, function(change)
    for _, path in tables.each(change.untracked and own) do
      if (top .. "/" .. change.path .. "/"):sub(1, #path + 1) == path .. "/" then
        return nil
      end
    end
    return change.path
  end)
  revision.changes, revision.is_edit = #changed > 0 and changed or nil, #changed > 0 or nil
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
