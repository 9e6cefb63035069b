-- Hands stored results to a recipe's publishers, and restores a history from those that keep one.
local Report = require "bench.report"
local Store = require "bench.store"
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
---@param about { pull_request?: integer, force?: boolean }
---@return bench.Occasion
function publishing.occasion(store, recipe_dir, about)
  return {
    store_dir = store.dir,
    recipe_dir = recipe_dir,
    pull_request = about.pull_request,
    force = about.force,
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

---@param outlet bench.Outlet
---@param report bench.Report
---@param occasion bench.Occasion
---@return string? problem
function publishing.send(outlet, report, occasion)
  if outlet.options.only_interesting and not outlet.publisher.comments and not report:has_news() then
    return nil
  end
  local ok, returned = publish.call(outlet, "send", occasion, report)
  if not ok and returned.status > 128 then
    error(returned)
  end
  local problem = not ok and returned.message or type(returned) == "string" and returned or nil
  return problem and text.redact(problem):gsub("^%S*/publish/[%w_]+%.lua:%d+: ", "")
end

---@param store bench.Store
---@param ids string[] of heads
---@return bench.Report
function publishing.report_of(store, ids)
  local report = Report.new()
  for _, id in ipairs(ids) do
    for _, comparison in ipairs(results.comparisons(store, id)) do
      local base = comparison.base and results.load(store, comparison.base)
      report:add_results { base }
      table.insert(report.comparisons, comparison)
    end
    report:add_results { results.load(store, id) }
  end
  return report
end

---@param letter bench.Letter
---@return string address the same for letters that can travel together
local function address_of(letter)
  return json.encode { letter.recipe, letter.number, letter.publisher, letter.pull_request or 0, letter.set }
end

---@param store bench.Store
---@param recipe bench.Recipe
---@param letters bench.Letter[] with one address
---@return boolean sent
local function deliver(store, recipe, letters)
  local first, outlets, all_sent = letters[1], recipe.plan.publish or {}, true
  local outlet = outlets[first.number]
  if not outlet or outlet.publisher.name ~= first.publisher then -- the plan was edited since
    outlet = tables.filter(outlets, function(other)
      return other.publisher.name == first.publisher
    end)[1]
  end
  local batches = tables.group(letters, function(letter)
    return outlet and (outlet.publisher.each and letter or outlet.publisher.comments and letter.run) or true
  end)
  for place, batch in ipairs(batches) do
    local problem = not outlet
        and ("%s no longer lists it. bench publish --drop forgets what waits"):format(recipe.path)
      or nil
    -- Of comments, only the last run's would stay anyway.
    if outlet and (place == #batches or not outlet.publisher.comments) then
      local report = publishing.report_of(store, tables.pluck(batch, "head"))
      problem = publishing.send(outlet, report, publishing.occasion(store, recipe.dir, batch[1]))
    end
    outbox.settle(store, batch, problem)
    if problem then
      all_sent = false
      log.error(
        "cannot publish to %s: %s. The results are stored, and bench publish sends them later",
        first.publisher,
        problem
      )
    end
  end
  return all_sent
end

---@param store bench.Store
---@param letters bench.Letter[]
---@param recipe_of fun(letter: bench.Letter): bench.Recipe
---@return boolean sent all of them
function publishing.deliver(store, letters, recipe_of)
  local all_sent = true
  for _, group in ipairs(tables.group(letters, address_of)) do
    all_sent = deliver(store, recipe_of(group[1]), group) and all_sent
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
  for number, outlet in ipairs(not is_withheld and job.recipe.plan.publish or {}) do
    outbox.add(job.store, {
      recipe = job.recipe.path,
      set = set,
      number = number,
      publisher = outlet.publisher.name,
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
  local own = tables.filter(job.options.no_publish and {} or outbox.list(job.store), function(letter)
    return letter.recipe == job.recipe.path
  end)
  local fresh = {}
  for _, letter in ipairs(own) do
    fresh[address_of(letter)] = not letter.problem or fresh[address_of(letter)]
  end
  local due = tables.filter(own, function(letter)
    return fresh[address_of(letter)] and (not letter.problem or letter.pull_request)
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
  for _, outlet in ipairs(job.recipe.plan.publish or {}) do
    if outlet.publisher.restore then
      local ok, files = publish.call(outlet, "restore", publishing.occasion(job.store, job.recipe.dir, job))
      if not ok and files.status > 128 then
        error(files)
      elseif not ok then
        job.report.failed = true
        log.error(
          "cannot restore the history from %s: %s",
          outlet.publisher.name,
          (files.message:gsub("^%S*%.lua:%d+: ", ""))
        )
      else
        local restored = #importer.paths(job.store, files or {}, {}).added
        log.detail("restored %s from %s", text.count(restored, "result"), outlet.publisher.name)
      end
      fs.remove(job.store_dir .. "/tmp")
    end
  end
end

return publishing
