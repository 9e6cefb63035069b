-- Makes a commit of the working tree, as `git stash create` would: no ref leads to it, and the user's index is not used.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local tables = require "bench.util.tables"

---@param repository bench.Repository
---@param paths string[] that have changed
---@return string sha the same for the same files; HEAD's if they are its own
local function commit_of(repository, paths)
  local head, folder = assert(repository:commit "HEAD"), errors.must(fs.temporary_folder())
  local _ <close> = errors.finally(function()
    fs.remove(folder)
  end)
  local env = { GIT_INDEX_FILE = folder .. "/index" }
  for _, role in ipairs { "GIT_AUTHOR_", "GIT_COMMITTER_" } do
    env[role .. "NAME"], env[role .. "EMAIL"], env[role .. "DATE"] = "bench", "", head.date
  end
  ---@param arguments string[]
  ---@param input? string
  ---@return string
  local function run(arguments, input)
    local output, problem = repository:run(tables.flatten(git.PLAIN_INDEX, arguments), { env = env, input = input })
    return output or errors.raise(errors.FAILED, "cannot take a snapshot of %s: %s", repository.work_tree, problem)
  end
  run { "read-tree", head.sha }
  run({ "update-index", "--add", "--remove", "--replace", "-z", "--stdin" }, table.concat(paths, "\0"))
  for _, path in ipairs(paths) do
    local inner = repository.work_tree .. "/" .. path
    local module = not fs.readlink(inner) and fs.exists(inner .. "/.git") and git.open(inner)
    if module then
      local sha = commit_of(module, tables.pluck(errors.must(module:changes()), "path"))
      run { "update-index", "--add", "--cacheinfo", "160000", sha, path }
    end
  end
  local tree = run { "write-tree" }
  if tree == repository:object_id(head.sha .. "^{tree}") then
    return head.sha
  end
  return run { "commit-tree", "--no-gpg-sign", "-p", head.sha, "-m", "an edit that bench has tried", tree }
end

---@param source bench.Source
---@param tree bench.Revision the working tree
---@return string sha
local function snapshot(source, tree)
  local sha = tree.changes and commit_of(source.repository, tree.changes) or tree.sha
  source.repository:refresh()
  return sha
end

return snapshot
