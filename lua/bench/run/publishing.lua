-- Hands stored results to a recipe's publishers, and restores a history from those that keep one.
local Store = require "bench.store"
local artifacts = require "bench.store.artifacts"
local delivery = require "bench.publish.delivery"
local fs = require "bench.fs"
local importer = require "bench.import"
local json = require "bench.json"
local log = require "bench.util.log"
local outbox = require "bench.store.outbox"
local publish = require "bench.publish"
local results = require "bench.store.results"
local series = require "bench.store.series"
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
      return series.all_acceptances(store, {})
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
---@return boolean sent all of them
function publishing.deliver(store, entries, recipe_of)
  local all_sent = true
  for _, group in ipairs(tables.group(entries, delivery.destination)) do
    local recipe = recipe_of(group[1])
    all_sent = delivery.send(store, recipe, group, publishing.context(store, recipe.dir)) and all_sent
  end
  return all_sent
end

---Called as each result is stored, so that a run that is killed later loses none. Only whole ones go out.
---@param workspace bench.Workspace
---@param heads bench.Result[]
---@param run_id string
function publishing.enqueue(workspace, heads, run_id)
  local settings, set = workspace.settings, json.object()
  for key, value in pairs(settings.recipe.options) do
    set[key] = text.redact(value)
  end
  for _, head in tables.each(settings.publishes and heads) do
    for number, publication in tables.each(not head.shard and not head.interrupted and settings.recipe.plan.publish) do
      outbox.add(workspace.store, {
        recipe = settings.recipe.path,
        set = set,
        number = number,
        publisher = publication.publisher.name,
        head = head.id,
        run = run_id,
        pull_request = settings.request and settings.request.number,
        force = settings.force,
      })
    end
  end
end

---Sends what no one has tried to send yet.
---@param workspace bench.Workspace
---@return boolean sent all of that
function publishing.publish(workspace)
  local recipe, fresh = workspace.settings.recipe, {}
  local own = tables.filter(outbox.list(workspace.store), function(entry)
    return entry.recipe == recipe.path
  end)
  for _, entry in ipairs(own) do
    fresh[delivery.destination(entry)] = not entry.problem or fresh[delivery.destination(entry)]
  end
  local due = tables.filter(own, function(entry)
    return fresh[delivery.destination(entry)] and (not entry.problem or entry.pull_request)
  end)
  local all_sent = publishing.deliver(workspace.store, due, function()
    return recipe
  end)
  if #due < #own then
    log.warn("%s from earlier runs could not be sent. bench publish tries again", text.count(#own - #due, "result"))
  end
  return all_sent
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
      fs.remove(workspace.dir .. "/tmp")
    end
  end
  return all_restored
end

return publishing
