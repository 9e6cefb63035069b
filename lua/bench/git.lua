-- bench.git: reads repositories through libgit2, and through the git program where libgit2
-- cannot serve: SHA-256 and partial clones, walks in shallow ones, and anything on the network.
local dates = require "bench.util.dates"
local fs = require "bench.fs"
local host = require "bench.host.git"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.git
local git = {}

-- Without GIT_FLUSH, git writes a long history to a pipe line by line.
local ENVIRONMENT = { GIT_TERMINAL_PROMPT = "0", GIT_OPTIONAL_LOCKS = "0", GIT_FLUSH = "0", LC_ALL = "C" }

---Settings for work on an index of bench's own, which none of the user's must bear on.
git.PLAIN_INDEX = text.words [[-c core.sparseCheckout=false -c core.splitIndex=false -c core.fsmonitor=false
  -c index.sparse=false -c submodule.recurse=false -c core.hooksPath=/dev/null]]

---Runs the git program. It never prompts, and never refreshes the index on the side.
---@param arguments string[]
---@param options? bench.ProcessOptions
---@return string? output
---@return string? problem
function git.run(arguments, options)
  options = tables.merge({ timeout = 3600, output_limit = 1 << 30, is_trusted = true }, options)
  options.env = tables.merge(ENVIRONMENT, options.env)
  local output, problem = process.output(tables.extend({ "git" }, arguments), options)
  return output, problem and text.redact(problem):gsub("^fatal: ", "")
end

---Credentials go to git through its environment, so that no command line or file holds them.
---@param url string
---@return table<string, string>?
function git.credentials(url)
  local origin, user, password, server = url:match "^(https?://)([^/:]*):?([^/]*)@([^/@]+)"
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
  local key = ("credential.%s%s.helper"):format(origin, server)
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

---@param location string
---@return boolean
function git.is_url(location)
  return location:find "^%a[%w+.-]*://" ~= nil or location:find "^[^/]+:" ~= nil and not fs.exists(location)
end

---@param path string
---@return string? top of the checkout that holds the path
function git.top(path)
  local folder = fs.absolute(path)
  while not fs.exists(folder .. "/.git") do
    if folder == "/" then
      return nil
    end
    folder = fs.parent(folder)
  end
  return folder
end

---@class bench.Repository
---@field private last_line? string[]
---@field git_dir string
---@field common_dir string differs from git_dir in a linked worktree
---@field work_tree? string nil for a bare repository
---@field object_format string
---@field private native any
---@field private positions table<string, integer> by commit
local Repository = {}
Repository.__index = Repository

---@param path string a checkout, a folder inside one, or a bare repository
---@return bench.Repository? repository
---@return string? problem
function git.open(path)
  if not fs.is_folder(path) then
    return nil, path .. " is not a folder"
  end
  local questions = "--show-object-format --is-inside-work-tree --absolute-git-dir --git-common-dir --show-cdup"
  local output, problem = git.run(tables.extend({ "-C", path, "rev-parse" }, text.words(questions)))
  if not output then
    return nil, ("%s: %s"):format(path, problem)
  end
  local answers, folder = text.split(output, "\n"), fs.absolute(path)
  local repository = {
    object_format = answers[1],
    work_tree = answers[2] == "true" and fs.absolute(answers[5] or "", folder) or nil,
    git_dir = answers[3],
    common_dir = fs.absolute(answers[4], folder),
    native = answers[1] == "sha1" and host.open(answers[3]) or false,
    positions = {},
  }
  return setmetatable(repository, Repository), nil
end

---Runs the git program in this repository.
---@param arguments string[]
---@param options? bench.ProcessOptions
---@return string? output
---@return string? problem
function Repository:run(arguments, options)
  local place = self.work_tree and { "-C", self.work_tree } or { "--git-dir", self.git_dir }
  return git.run(tables.extend(place, arguments), options)
end

---@param name string anything that `git rev-parse` takes, such as "main:src"
---@return string? id
function Repository:object_id(name)
  return self.native and self.native:object_id(name)
    or (self:run { "rev-parse", "--quiet", "--verify", "--end-of-options", name })
end

---@param ref string
---@return string? sha of the commit
function Repository:resolve(ref)
  local id = self:object_id(ref)
  return id and self:object_id(id .. "^{commit}")
end

---@param name string such as "main:README.md"
---@return string? content
function Repository:read(name)
  local id = self:object_id(name)
  local content = id and self.native and self.native:read(id)
  if id and not content then
    local entry = self:run({ "cat-file", "--batch" }, { input = id .. "\n" })
    content = entry and entry:match "^%x+ %a+ %d+\n(.*)$"
  end
  return content or nil
end

---@class bench.Commit: bench.CommitInfo
---@field sha string
---@field parents string[] also those that a shallow clone lacks
---@field author string
---@field date string when it was committed
---@field subject string
---@field message string

---@param ref string
---@return bench.Commit?
function Repository:commit(ref)
  local sha = self:resolve(ref)
  local headers, message = (sha and self:read(sha) or ""):match "^(.-\n)\n(.*)$"
  if not sha or not headers then
    return nil
  end
  local parents = {}
  for parent in headers:gmatch "\nparent (%x+)" do
    parents[#parents + 1] = parent
  end
  local encoding = headers:match "\nencoding ([^\n]+)"
  encoding = encoding and text.is_encoding(encoding) and encoding or nil
  message = text.trim(text.decode(message, encoding))
  return {
    sha = sha,
    parents = parents,
    author = text.decode(headers:match "\nauthor ([^\n]-) ?<" or "", encoding),
    date = dates.format(math.min(tonumber(headers:match "\ncommitter [^\n]*> (%d+)") or 0, 253402300799)),
    subject = message:match "^[^\n]*",
    message = message,
  }
end

---A commit and its first-parent ancestors, newest first, as far as this clone has them.
---@param sha string
---@param most? integer
---@return string[] shas which must not be changed
function Repository:first_parents(sha, most)
  local known = self.last_line
  if known and known[1] == sha then
    return most and tables.slice(known, 1, most) or known
  end
  local line = text.words(self:run { "rev-list", "--first-parent", "--max-count=" .. (most or -1), sha, "--" } or "")
  if not most then
    self.last_line = line -- a run asks for its tip's several times
  end
  return line
end

---@param a string a commit's sha
---@param b string
---@return string? sha
function Repository:merge_base(a, b)
  return (self:run { "merge-base", a, b })
end

---@param a string a commit's sha
---@param b string
---@return boolean is_ancestor a is b, or one of its ancestors
function Repository:is_ancestor(a, b)
  return self:run { "merge-base", "--is-ancestor", "--end-of-options", a, b } ~= nil
end

---@return boolean
function Repository:is_shallow()
  return fs.exists(self.common_dir .. "/shallow")
end

---@param sha string
---@return integer? position along the first parents; nil where the history is cut off
function Repository:position(sha)
  if self:is_shallow() then
    return nil
  end
  -- Counting takes as long as the history is, and a run goes from each commit to the next.
  local before = self.positions[(self:commit(sha) or { parents = {} }).parents[1] or ""]
  self.positions[sha] = self.positions[sha]
    or before and before + 1
    or math.tointeger(tonumber(self:run { "rev-list", "--count", "--first-parent", sha, "--" } or ""))
  return self.positions[sha]
end

---The paths that differ from HEAD, with untracked files that are not ignored.
---@return { path: string, untracked: boolean }[]? changes
---@return string? problem
function Repository:changes()
  local status, problem = self:run(text.words "status --porcelain -z --no-renames -uall --ignore-submodules=none")
  local changes = status and {}
  for code, path in (status or ""):gmatch "(..) ([^%z]-)/?%z" do
    changes[#changes + 1] = { path = path, untracked = code == "??" }
  end
  return changes, problem
end

---Lets libgit2 see what the git program has fetched or deepened.
function Repository:refresh()
  self.last_line = nil
  self.native = self.object_format == "sha1" and host.open(self.git_dir) or false
end

return git
