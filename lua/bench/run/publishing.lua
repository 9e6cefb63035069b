-- Hands stored results to a recipe's publishers, and restores a history from those that keep one.
local News = require "bench.run.news"
local Store = require "bench.store"
local acceptances = require "bench.store.acceptances"
local artifacts = require "bench.store.artifacts"
local branches = require "bench.run.branches"
local delivery = require "bench.publish.delivery"
local following = require "bench.publish.following"
local footprints = require "bench.store.footprints"
local fs = require "bench.fs"
local importer = require "bench.import"
local json = require "bench.json"
local log = require "bench.util.log"
local outbox = require "bench.store.outbox"
local owed = require "bench.store.owed"
local publish = require "bench.publish"
local remembered = require "bench.store.findings"
local results = require "bench.store.results"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local publishing = {}

---@param store bench.Store
---@param recipe_dir string
---@return bench.PublishContext
function publishing.context(store, recipe_dir)
  return {
    store_dir = store.dir,
    recipe_dir = recipe_dir,
    artifact = function(path)
      return artifacts.find(store.dir, path)
    end,
    has_result = function(id)
      return results.has(store, id)
    end,
    acceptances = function()
      return acceptances.all(store, {})
    end,
    findings_on = function(heads)
      local ids = tables.index(heads, "id")
      return tables.filter(remembered.list(store), function(finding)
        return tables.filter(finding.results, function(id)
          return ids[id]
        end)[1]
      end)
    end,
    footprints_with = function(files)
      importer.paths(store, files, {})
      return footprints.all(store)
    end,
    write_site = function(files, folder)
      local own <close> = Store.open(store.dir, true)
      importer.paths(own, files, {})
      require("bench.dashboard.site").write(own, folder, {})
    end,
  }
end

---@param store bench.Store
---@param entries bench.OutboxEntry[]
---@param recipe_of fun(entry: bench.OutboxEntry): bench.Recipe
---@param news_of fun(recipe: bench.Recipe, project: string): bench.News
---@return boolean sent all of them
function publishing.deliver(store, entries, recipe_of, news_of)
  local all_sent = true
  for _, group in ipairs(tables.group(entries, delivery.destination)) do
    local recipe = recipe_of(group[1])
    all_sent = delivery.send(store, recipe, group, publishing.context(store, recipe.dir), function(ids)
      return news_of(recipe, results.header(store, ids[1]).project):report(ids)
    end) and all_sent
  end
  return all_sent
end

---Notes who is yet to be told of a head. Call it within the transaction that stores its verdicts.
---@param workspace bench.Workspace
---@param head bench.Result
---@param batch string|false the publishers get heads with the same one together; false if they get none
function publishing.owe(workspace, head, batch)
  local settings, set = workspace.settings, json.object()
  owed.add(workspace.store, head, { recipe = settings.recipe.path, publishes = batch ~= false })
  -- A later run measures only what an interrupted head of the history lacks, so that head must go out too.
  if not batch or head.shard or head.interrupted and not owed.applies_to(head) then
    return
  end
  for key, value in pairs(settings.recipe.options) do
    set[key] = text.redact(value)
  end
  for number, publication in tables.each(settings.recipe.plan.publish) do
    if not publication.publisher.findings then
      outbox.add(workspace.store, {
        recipe = settings.recipe.path,
        set = set,
        number = number,
        publisher = publication.publisher.name,
        head = head.id,
        run = batch,
        pull_request = head.pull_request,
        force = settings.force,
        ancestry = publication.publisher.ancestry and branches.ancestry_of(workspace, head) or nil,
      })
    end
  end
end

---Sends what waits for the recipe's publishers. A comment waits for its own pull request's next run.
---@param workspace bench.Workspace
---@param news bench.News
---@param only_new? boolean leave what has failed before, since this run has tried that already
---@return boolean sent all of that
function publishing.publish(workspace, news, only_new)
  local settings = workspace.settings
  local number = settings.request and settings.request.number
  local due = tables.filter(outbox.list(workspace.store), function(entry)
    local is_own = entry.pull_request and entry.pull_request == number
    return entry.recipe == settings.recipe.path
      and (is_own or not entry.problem or not only_new and not entry.pull_request)
  end)
  return publishing.deliver(workspace.store, due, function()
    return settings.recipe
  end, function(_, project)
    return project == news.project and news or News.new(workspace.store, project, settings.rules)
  end)
end

---@param store bench.Store
---@param recipe bench.Recipe
---@param news bench.News
---@param names? string[] only these publishers, if there are any
---@return boolean sent all that has changed, to the publishers that follow findings
function publishing.follow(store, recipe, news, names)
  local all_sent = true
  for _, publication in tables.each(recipe.plan.publish) do
    local publisher = publication.publisher
    if publisher.findings and (not (names or {})[1] or tables.contains(names or {}, publisher.name)) then
      local context = publishing.context(store, recipe.dir)
      all_sent = following.update(store, publication, news.project, news:findings(), context) and all_sent
    end
  end
  return all_sent
end

---Gives the project's acceptances to each publisher that keeps some, and takes theirs.
---@param store bench.Store
---@param settings bench.Settings
---@param names? string[] only these publishers, if there are any
---@return boolean exchanged with all of them
function publishing.exchange(store, settings, names)
  local context = tables.merge(publishing.context(store, settings.recipe.dir), { project = settings.project })
  local partners = tables.filter(settings.recipe.plan.publish or {}, function(publication)
    local publisher = publication.publisher
    return publisher.exchange and (not (names or {})[1] or tables.contains(names or {}, publisher.name))
  end)
  local given, has_failed = {}, {}
  -- What one of them gives, the others get in the second round.
  for _, publication in ipairs(tables.flatten(partners, tables.slice(partners, 1, #partners - 1))) do
    local own = settings.publishes and acceptances.all(store, { project = settings.project }) or {}
    if not has_failed[publication] and given[publication] ~= json.encode(own) then
      local theirs, problem = publish.exchange(publication, own, context)
      if theirs and theirs[1] then
        store:transaction(function()
          for _, one in ipairs(theirs) do
            acceptances.add(store, one)
          end
        end)
      end
      given[publication], has_failed[publication] = json.encode(own), problem
      if problem then
        log.error("cannot exchange acceptances with %s: %s", publication.publisher.name, problem)
      end
    end
  end
  return next(has_failed) == nil
end

---@param workspace bench.Workspace
---@return boolean restored from every publisher that keeps a history
function publishing.restore(workspace)
  local recipe, all_restored = workspace.settings.recipe, true
  for _, publication in tables.each(recipe.plan.publish) do
    if publication.publisher.restore then
      local name = publication.publisher.name
      local files, problem = publish.restore(publication, publishing.context(workspace.store, recipe.dir))
      if files then
        log.detail("restored %s from %s", text.count(#importer.paths(workspace.store, files, {}).added, "result"), name)
      else
        all_restored = false
        log.error("cannot restore the history from %s: %s", name, problem)
      end
    end
  end
  -- Before anything is judged, so that what the team has accepted is no news here.
  local may_exchange = all_restored and not workspace.settings.dry_run
  local is_exchanged = not may_exchange or publishing.exchange(workspace.store, workspace.settings)
  fs.remove(workspace.dir .. "/tmp")
  return all_restored and is_exchanged
end

return publishing
