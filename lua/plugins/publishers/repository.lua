-- Commits results to a git repository, and restores a history from there.
local bench = require "bench"

local document, fs, git = bench.document, bench.fs, bench.git
local json, markdown, result = bench.json, bench.markdown, bench.result
local summary, tables, text = bench.summary, bench.tables, bench.text

local ATTEMPTS = 30

---@generic T
---@param value T?
---@param problem? any
---@return T
local function must(value, problem)
  return value or bench.fail("%s", problem)
end

---A checkout in the store, of the branch as the remote has it now.
---@param options table
---@param context bench.PublishContext
---@return fun(...: string): string?, string? run git there
---@return string folder of the results
---@return string branch
---@return string? tip nil if the branch is new
local function check_out(options, context)
  local url = git.is_url(options.url) and options.url or fs.absolute(options.url, context.recipe_dir)
  local location = text.redact(url)
  local top = ("%s/tmp/results-%s"):format(
    context.store_dir,
    text.sha256(location .. (options.branch or "")):sub(1, 16)
  )
  local env = tables.merge(git.credentials(context.token and location:gsub("://", function()
    return "://x-access-token:" .. bench.http.escape(context.token) .. "@"
  end, 1) or url))
  for _, role in ipairs(git.run { "config", "user.email" } and {} or { "AUTHOR", "COMMITTER" }) do
    env["GIT_" .. role .. "_NAME"], env["GIT_" .. role .. "_EMAIL"] = "bench", "bench@localhost"
  end
  local function run(...)
    return git.run({ "-C", top, "-c", "core.hooksPath=/dev/null", "-c", "core.symlinks=false", ... }, { env = env })
  end
  if options.folder and ("/" .. options.folder .. "/"):find "/%.%./" then
    bench.fail "folder must lie inside the repository"
  end
  must(fs.clear(top))
  must(run("init", "--quiet", "--template="))
  must(run("remote", "add", "--", "origin", location))
  local refs = must(run("ls-remote", "--symref", "origin"))
  local branch = options.branch or refs:match "^ref: refs/heads/(%S+)" or refs:match "\trefs/heads/(%S+)" or "main"
  local tip = (refs .. "\n"):match("(%x+)\trefs/heads/" .. text.escape_pattern(branch) .. "\n")
  if tip then
    must(run("fetch", "--quiet", "--depth=1", "origin", "refs/heads/" .. branch))
    must(run("checkout", "--quiet", "--detach", "FETCH_HEAD"))
  end
  return run, top .. "/" .. (options.folder or "."), branch, tip and run("rev-parse", "HEAD")
end

---@param folder string
---@return table[] entries
local function read_index(folder)
  local content = fs.read(folder .. "/index.json")
  local index, problem = json.decode(content or '{"index": []}')
  local entries = type(index) == "table" and index.index --[[@as any]]
  return tables.is_list(entries) and entries
    or bench.fail("index.json there is not bench's: %s", problem or "it has no index")
end

---@param folder string
---@param entries table[]
---@return string[] files
local function files_of(folder, entries)
  local files = tables.map(entries, function(entry)
    return entry.path:find "^results/[^./][^/]*/[^/]+$" and folder .. "/" .. entry.path .. ".json" or nil
  end)
  for _, name in ipairs { "/acceptances.json", "/known_findings.json", "/footprints.json" } do
    tables.append(files, fs.exists(folder .. name) and folder .. name)
  end
  return files
end

---@param folder string
---@param entries table[]
local function write_index(folder, entries)
  local rows = {}
  for place = #entries, 1, -1 do
    local entry = entries[place]
    local cells = tables.map(
      { entry.date, entry.project, entry.title, entry.variant, entry.environment },
      function(words)
        return markdown.code(words, true)
      end
    )
    rows[#rows + 1] = tables.extend(cells, { ("[%s](%s.md)"):format(markdown.plain(entry.verdict), entry.path) })
  end
  must(fs.write(folder .. "/index.json", document.encode { index = entries }))
  must(
    fs.write(
      folder .. "/index.md",
      markdown.table(text.words "date project commit variant environment verdict", "llllll", rows)
    )
  )
end

---@param folder string
---@param name "acceptances"|"known_findings"
---@return table[]
local function read_list(folder, name)
  local found, problem = json.decode(fs.read(("%s/%s.json"):format(folder, name)) or "{}")
  return type(found) == "table" and (found[name] or {}) or bench.fail("%s.json there is not bench's: %s", name, problem)
end

---A restored store takes its findings' ids from this file.
---@param folder string
---@param own bench.Finding[]
local function add_findings(folder, own)
  local by_id = tables.index(own, "id")
  local others = tables.filter(read_list(folder, "known_findings"), function(finding)
    return not by_id[finding.id]
  end)
  if own[1] then
    local content = document.encode { results = {}, known_findings = tables.extend(others, own) }
    must(fs.write(folder .. "/known_findings.json", content))
  end
end

---@param folder string
---@param context bench.PublishContext
local function add_footprints(folder, context)
  local path = folder .. "/footprints.json"
  local footprints, parts = context.footprints_with { fs.exists(path) and path or nil }
  if footprints[1] then
    must(fs.write(path, document.encode { results = {}, footprints = footprints, footprint_parts = parts }))
  end
end

---@param folder string
---@param own bench.Acceptance[]
---@return boolean has_changed
local function add_acceptances(folder, own)
  local all, has_changed = read_list(folder, "acceptances"), false
  local by_id = tables.index(all, "id")
  for _, one in ipairs(own) do
    local theirs = by_id[one.id]
    if not theirs then
      all[#all + 1], has_changed = one, true
    elseif one.withdrawal and not theirs.withdrawal then
      theirs.withdrawal, has_changed = one.withdrawal, true
    end
  end
  if has_changed then
    must(fs.write(folder .. "/acceptances.json", document.encode { results = {}, acceptances = all }))
  end
  return has_changed
end

---@param folder string
---@param report bench.Report
---@param options table
---@param context bench.PublishContext
local function write_results(folder, report, options, context)
  local entries = read_index(folder)
  local known = tables.index(entries, "id")
  for _, head in ipairs(report:heads()) do
    if not known[head.id] and not head.dirty then
      local own, name =
        report:about(head), ("%s-%s-%s"):format(head.date:sub(1, 10), (head.commit or ""):sub(1, 9), head.id:sub(1, 12))
      local path = ("results/%s/%s"):format(text.file_name(head.project), text.file_name(name))
      must(fs.write(("%s/%s.json"):format(folder, path), own:render "json"))
      must(fs.write(("%s/%s.md"):format(folder, path), own:render("markdown", { limit = math.huge })))
      local entry = { path = path, title = result.title(head), verdict = summary.verdict(summary.parts(own)) }
      for field in ("id date project commit variant environment"):gmatch "%S+" do
        entry[field] = head[field]
      end
      entries[#entries + 1] = entry
    end
  end
  write_index(folder, entries)
  add_acceptances(folder, context.acceptances())
  add_findings(folder, context.findings_on(report:heads()))
  add_footprints(folder, context)
  if options.html then
    context.write_site(files_of(folder, entries), folder)
  end
end

---Whoever loses a race to push starts again from what won, so nothing ever needs merging.
---@param options table
---@param context bench.PublishContext
---@param message string of the commit
---@param write fun(folder: string)
---@return string? problem
local function push(options, context, message, write)
  local tried, problem
  for attempt = 1, ATTEMPTS do
    local run, folder, branch, tip = check_out(options, context)
    if tip == tried and attempt > 2 then
      break -- no one else has pushed, so the refusal has another cause
    end
    write(folder)
    must(run("add", "--all", "--force"))
    if tip and run("diff", "--cached", "--quiet") then
      return nil
    end
    must(run("commit", "--quiet", "--message", message))
    tried, problem = tip, select(2, run("push", "--quiet", "origin", "HEAD:refs/heads/" .. branch))
    if not problem then
      return nil
    end
    bench.process.sleep(math.random() * math.min(attempt, 10) / 2)
  end
  return problem
end

local restored = {} -- by options: the folder that was fetched a moment ago

bench.publisher {
  name = "repository",
  options = { url = "string", branch = "string", folder = "string", html = "boolean" },
  required = { "url" },
  send = function(report, options, context)
    local message = "Add results of " .. text.some(tables.map(report:heads(), result.title))
    return push(options, context, message, function(folder)
      write_results(folder, report, options, context)
    end)
  end,
  exchange = function(own, options, context)
    local folder = restored[options] or select(2, check_out(options, context))
    restored[options] = nil
    if add_acceptances(folder, own) then
      local problem = push(options, context, "Update the acceptances", function(fresh)
        add_acceptances(fresh, own)
        if options.html then
          context.write_site(files_of(fresh, read_index(fresh)), fresh)
        end
      end)
      must(not problem, problem)
    end
    return read_list(folder, "acceptances")
  end,
  restore = function(options, context)
    local _, folder = check_out(options, context)
    restored[options] = folder
    return files_of(
      folder,
      tables.filter(read_index(folder), function(entry)
        return not context.has_result(entry.id)
      end)
    )
  end,
}
