-- Sends what waits in the store's outbox, and notes how that went.
local json = require "bench.json"
local log = require "bench.util.log"
local outbox = require "bench.store.outbox"
local publish = require "bench.publish"
local stored = require "bench.report.stored"
local tables = require "bench.util.tables"

local delivery = {}

---@param entry bench.OutboxEntry
---@return string destination the same for entries that can be sent together
function delivery.destination(entry)
  return json.encode { entry.recipe, entry.number, entry.publisher, entry.pull_request or 0, entry.set }
end

---@param recipe bench.Recipe
---@param entry bench.OutboxEntry
---@return bench.Publication?
local function publication_of(recipe, entry)
  local listed = recipe.plan.publish or {}
  -- By its place, or by its name if the plan was edited since.
  return tables.filter(tables.extend({ listed[entry.number] }, listed), function(publication)
    return publication.publisher.name == entry.publisher
  end)[1]
end

---@param store bench.Store
---@param recipe bench.Recipe
---@param entries bench.OutboxEntry[] with one destination
---@param context bench.PublishContext
---@param with_findings fun(ids: string[]): bench.Report? the report of some heads; nil if it has nothing to say
---@return boolean sent all of them
function delivery.send(store, recipe, entries, context, with_findings)
  local publication, all_sent = publication_of(recipe, entries[1]), true
  local publisher = publication and publication.publisher or {}
  -- A batch that is sent again has the same results, so that a receiver can tell that it has it.
  local batches = tables.group(entries, function(entry)
    return publisher.each and entry or entry.run
  end)
  for place, batch in ipairs(batches) do
    local problem
    if not publication then
      problem = ("%s no longer lists it. bench publish --drop forgets what waits"):format(recipe.path)
    elseif place == #batches or not publisher.comments then -- of comments, only the last would stay anyway
      local about = { pull_request = batch[1].pull_request, force = batch[1].force, ancestry = batch[#batch].ancestry }
      local keeps_results = publisher.each or publisher.restore or batch[1].pull_request
      local ids = tables.pluck(batch, "head")
      local report = keeps_results and stored.report(store, ids) or with_findings(ids)
      problem = report and publish.send(publication, report, tables.merge(context, about))
    end
    outbox.settle(store, batch, problem)
    if problem then
      all_sent = false
      local message = "cannot publish to %s: %s. The results are stored, and the next run or bench publish sends them"
      log.error(message, entries[1].publisher, problem)
    end
  end
  return all_sent
end

return delivery
