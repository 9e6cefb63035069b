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
---@param job bench.Work
---@param head bench.Result
function publishing.enqueue(job, head)
  local set = json.object()
  for key, value in pairs(job.recipe.options) do
    set[key] = text.redact(value)
  end
  local is_withheld = job.options.no_publish or head.shard or head.interrupted
  for number, publication in ipairs(not is_withheld and job.recipe.plan.publish or {}) do
    outbox.add(job.store, {
      recipe = job.recipe.path,
      set = set,
      number = number,
      publisher = publication.publisher.name,
      head = head.id,
      run = job.id,
      pull_request = job.pull_request,
      force = job.options.force,
    })
  end
end

---Sends what no one has tried to send yet.
---@param job bench.Work
function publishing.publish(job)
  local own = tables.filter(job.options.no_publish and {} or outbox.list(job.store), function(entry)
    return entry.recipe == job.recipe.path
  end)
  local fresh = {}
  for _, entry in ipairs(own) do
    fresh[delivery.destination(entry)] = not entry.problem or fresh[delivery.destination(entry)]
  end
  local due = tables.filter(own, function(entry)
    return fresh[delivery.destination(entry)] and (not entry.problem or entry.pull_request)
  end)
  local all_sent = publishing.deliver(job.store, due, function()
    return job.recipe
  end)
  job.report.failed = job.report.failed or not all_sent
  if #due < #own then
    log.warn("%s from earlier runs could not be sent. bench publish tries again", text.count(#own - #due, "result"))
  end
end

---@param job bench.Work
function publishing.restore(job)
  for _, publication in ipairs(job.recipe.plan.publish or {}) do
    if publication.publisher.restore then
      local files, problem = publish.restore(publication, publishing.context(job.store, job.recipe.dir))
      if files then
        local restored = #importer.paths(job.store, files, {}).added
        log.detail("restored %s from %s", text.count(restored, "result"), publication.publisher.name)
      else
        job.report.failed = true
        log.error("cannot restore the history from %s: %s", publication.publisher.name, problem)
      end
      fs.remove(job.store_dir .. "/tmp")
    end
  end
end

return publishing
