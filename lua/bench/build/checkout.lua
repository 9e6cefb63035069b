-- Puts a revision's files into a folder of the store. The user's files, index and HEAD are only read.
local Source = require "bench.build.source"
local errors = require "bench.util.errors"
local fingerprints = require "bench.core.fingerprint"
local fs = require "bench.fs"
local git = require "bench.git"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local checkout = {}

---@generic T
---@param value T?
---@param problem? string
---@return T
local function needed(value, problem)
  if not value then
    errors.raise(errors.FAILED, "%s", problem)
  end
  return value
end

---The folder becomes a repository that borrows the source's objects. Otherwise `git describe` in a
---build would answer for the user's checkout, which holds the store.
---@param repository bench.Repository
---@param sha string
---@param folder string
local function make_repository(repository, sha, folder)
  local git_dir, must = folder .. "/.git", errors.must
  local config = repository.object_format == "sha1" and "[core]\n\trepositoryformatversion = 0\n"
    or ("[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = %s\n"):format(repository.object_format)
  must(fs.mkdir(git_dir .. "/refs"))
  must(fs.write(git_dir .. "/config", config))
  must(fs.write(git_dir .. "/HEAD", sha .. "\n"))
  must(fs.write(git_dir .. "/objects/info/alternates", repository.common_dir .. "/objects\n"))
  local tags = repository:run { "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags" } or ""
  must(fs.write(git_dir .. "/packed-refs", tags ~= "" and tags .. "\n" or ""))
  if repository:is_shallow() then
    must(fs.copy(repository.common_dir .. "/shallow", git_dir .. "/shallow"))
  end
end

---Through the source's own repository, which can fetch what a partial clone lacks.
---@param folder string
---@param repository bench.Repository
---@param command string[]
---@param input? string
local function git_in(folder, repository, command, input)
  local arguments = tables.flatten("--git-dir", repository.git_dir, "--work-tree", folder, git.PLAIN_INDEX, command)
  needed(git.run(arguments, { cwd = folder, env = { GIT_INDEX_FILE = folder .. "/.git/index" }, input = input }))
end

---@param source bench.Source
---@param url string as .gitmodules has it
---@return string
local function absolute_url(source, url)
  if not url:find "^%.%.?/" then
    return url
  end
  local base = source.repository:run { "config", "remote." .. source:remote() .. ".url" } or source.location
  base = base:gsub("/+$", "")
  for step in url:gmatch "[^/]+" do
    base = step == ".." and base:gsub("/?[^/:]*$", "") or step == "." and base or base .. "/" .. step
  end
  return (base:gsub("^([^/]+:)/([^/])", "%1%2"))
end

---The user's own copy of a submodule if that has the commit, else its URL.
---@param source bench.Source
---@param module { name: string, path: string, url?: string }
---@param sha string
---@return bench.Source
local function submodule_source(source, module, sha)
  local repository = source.repository
  local url = repository:run { "config", "submodule." .. module.name .. ".url" }
    or absolute_url(source, module.url or "")
  local places =
    { repository.git_dir .. "/modules/" .. module.name, repository.common_dir .. "/modules/" .. module.name }
  if repository.work_tree and fs.exists(("%s/%s/.git"):format(repository.work_tree, module.path)) then
    table.insert(places, 1, repository.work_tree .. "/" .. module.path)
  end
  local problem
  for _, place in ipairs(tables.extend(places, { url })) do
    local found
    found, problem = Source.open(place, source.store_dir)
    if found and found:find(sha) then
      return found
    end
  end
  return needed(
    nil,
    ("the submodule %s needs the commit %s: %s"):format(module.path, sha, problem or text.redact(url) .. " lacks it")
  )
end

---@param source bench.Source
---@param sha string
---@param folder string
---@param wanted? string[] globs of the submodules' paths; all by default
local function write_commit(source, sha, folder, wanted)
  local repository = source.repository
  make_repository(repository, sha, folder)
  git_in(folder, repository, { "read-tree", "--reset", "-u", sha })
  if not fs.exists(folder .. "/.gitmodules") then
    return
  end
  local modules = {}
  local settings = git.run { "config", "-z", "--file", folder .. "/.gitmodules", "--list" } or ""
  for name, key, value in settings:gmatch "submodule%.([^\n]*)%.(%w+)\n([^%z]*)" do
    modules[name] = modules[name] or { name = name }
    modules[name][key] = key ~= "name" and value or name
  end
  for _, module in tables.sorted(modules) do
    local is_wanted = module.path and not wanted and module.update ~= "none"
    for _, glob in tables.each(module.path and wanted) do
      is_wanted = is_wanted or text.matches(glob, module.path)
    end
    local entry = is_wanted and repository:run { "ls-tree", sha, "--", module.path }
    local commit = entry and entry:match "^160000 commit (%x+)"
    if commit then
      write_commit(submodule_source(source, module, commit), commit, folder .. "/" .. module.path)
    end
  end
end

---The files of a changed path. A changed submodule stands for all the files that git sees in it.
---@param top string
---@param path string
---@return string[]
local function files_of(top, path)
  if not (fs.exists(("%s/%s/.git"):format(top, path)) and fs.lstat(top .. "/" .. path).type == "folder") then
    return { path }
  end
  local listing =
    needed(git.run { "-C", top .. "/" .. path, "ls-files", "-z", "--cached", "--others", "--exclude-standard" })
  local files = { path }
  for name in listing:gmatch "([^%z]-)/?%z" do
    tables.extend(files, files_of(top, path .. "/" .. name))
  end
  return files
end

---@param source bench.Source
---@param revision bench.Revision
---@return fun(): string?, string, bench.FileStatus? changes each path, its original, and its status
local function changed_files(source, revision)
  local top, files, index = source.repository.work_tree or "", {}, 0
  for _, path in ipairs(revision.changes or {}) do
    tables.extend(files, files_of(top, path))
  end
  table.sort(files) -- a folder before what it holds
  return function()
    index = index + 1
    local original = top .. "/" .. (files[index] or "")
    return files[index], original, (fs.lstat(original))
  end
end

---@param original string
---@param status? bench.FileStatus
---@return string|integer mode
---@return string? content a digest of it
local function state_of(original, status)
  local content = status and (status.type == "file" and fs.sha256(original) or fs.readlink(original))
  return status and status.mode or "removed", content
end

---A digest of what a revision has at some paths, or everywhere.
---@param source bench.Source
---@param revision bench.Revision
---@param paths? string[]
---@return string
function checkout.digest(source, revision, paths)
  ---@type any[]
  local parts = paths and {} or { revision.sha }
  for _, path in ipairs(paths or {}) do
    parts[#parts + 1] = source.repository:object_id(revision.sha .. ":" .. path) or "none"
  end
  for path, original, status in changed_files(source, revision) do
    local wanted = not paths
    for _, prefix in ipairs(paths or {}) do
      wanted = wanted or (path .. "/"):sub(1, #prefix + 1) == prefix .. "/"
    end
    if wanted then
      parts[#parts + 1] = { path, state_of(original, status) }
    end
  end
  return fingerprints.of(parts)
end

---@param source bench.Source
---@param revision bench.Revision
---@return table<string, string>? edits a digest for each path that has uncommitted changes
function checkout.edits(source, revision)
  local edits = {}
  for path, original, status in changed_files(source, revision) do
    edits[path] = fingerprints.of { state_of(original, status) }
  end
  return next(edits) and edits or nil
end

---Raises an error with the status FAILED if git cannot give the files.
---@param source bench.Source
---@param revision bench.Revision
---@param folder string
---@param submodules? string[] globs of the paths of those that are wanted; all by default
function checkout.write(source, revision, folder, submodules)
  write_commit(source, revision.sha, folder, submodules)
  for path, original, status in changed_files(source, revision) do
    if status and status.type ~= "folder" then
      needed(fs.copy(original, folder .. "/" .. path))
    else
      errors.must(fs.remove(folder .. "/" .. path))
    end
  end
end

---@param source bench.Source
---@param old bench.KeptBuild
---@param revision bench.Revision
---@param edits table<string, string> the revision's
---@return table<string, boolean>? paths in which they differ; true where a file only has other content
local function differences(source, old, revision, edits)
  local listing = source.repository:run { "diff-tree", "-r", "-z", "--no-renames", old.commit, revision.sha }
  local paths, old_edits = {}, old.edits or {}
  for before, after, path in (listing or ""):gmatch ":(%d+) (%d+)[^%z]*%z([^%z]+)" do
    paths[path] = before == after and before:find "^100" ~= nil
  end
  for path in pairs(tables.merge(old_edits, edits)) do
    if old_edits[path] ~= edits[path] then
      local is_there = edits[path] and fs.exists(source.repository.work_tree .. "/" .. path)
        or not edits[path] and source.repository:object_id(revision.sha .. ":" .. path) ~= nil
      paths[path] = paths[path] ~= false and is_there and (fs.lstat(old.dir .. "/" .. path) or {}).type == "file"
    end
  end
  return listing and paths
end

---@param source bench.Source
---@param old bench.KeptBuild
---@param revision bench.Revision
---@param globs string[] of the files whose changes the build system sees
---@return string[]? paths that turn the one into the other; nil if that takes more than new content for such files
function checkout.few_changes(source, old, revision, globs)
  local paths = differences(source, old, revision, checkout.edits(source, revision) or {})
  for path, is_modified in pairs(paths or {}) do
    if not (is_modified and tables.filter(globs, function(glob)
      return text.matches(glob, path)
    end)[1]) then
      return nil
    end
  end
  return paths and tables.keys(paths)
end

---Writes only some files. What a build has done to the others stays, such as a configure script's Makefile.
---@param source bench.Source
---@param revision bench.Revision
---@param folder string
---@param paths string[]
function checkout.update(source, revision, folder, paths)
  local edits = checkout.edits(source, revision) or {}
  make_repository(source.repository, revision.sha, folder)
  git_in(folder, source.repository, { "read-tree", "--reset", revision.sha })
  local committed = tables.filter(paths, function(path)
    return not edits[path]
  end)
  git_in(folder, source.repository, { "checkout-index", "-f", "-z", "--stdin" }, table.concat(committed, "\0"))
  for _, path in ipairs(paths) do
    if edits[path] then
      needed(fs.copy(source.repository.work_tree .. "/" .. path, folder .. "/" .. path))
    end
  end
end

---Replaces some paths of a checkout with another revision's.
---@param source bench.Source
---@param from bench.Revision
---@param paths string[]
---@param folder string
---@param submodules? string[]
function checkout.overlay(source, from, paths, folder, submodules)
  local other = folder .. ".overlay"
  local _ <close> = errors.finally(function()
    fs.remove(other)
  end)
  errors.must(fs.remove(other))
  checkout.write(source, from, other, submodules)
  for _, path in ipairs(paths) do
    -- A link on the way could lead out of the folder, into the user's own files.
    local parent = fs.absolute(fs.parent(folder .. "/" .. path))
    needed((parent .. "/"):sub(1, #folder + 1) == folder .. "/", ("the overlay %s lies behind a link"):format(path))
    errors.must(fs.remove(folder .. "/" .. path))
    if fs.lstat(other .. "/" .. path) then
      errors.must(fs.copy(other .. "/" .. path, folder .. "/" .. path))
    end
  end
end

return checkout
