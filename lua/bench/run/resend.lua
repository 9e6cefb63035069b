-- `bench publish`: sends what waits in the store, or the results that are named.
local News = require "bench.run.news"
local Report = require "bench.report"
local Store = require "bench.store"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local lookup = require "bench.store.lookup"
local outbox = require "bench.store.outbox"
local output_dirs = require "bench.report.output_dir"
local parts = require "bench.import.parts"
local publications = require "bench.recipe.publications"
local publish = require "bench.publish"
local publishing = require "bench.run.publishing"
local pull_request = require "bench.run.pull_request"
local reader = require "bench.read"
local recipes = require "bench.recipe"
local run_settings = require "bench.run.settings"
local stored = require "bench.report.stored"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local resend = {}

---Files are data, whoever wrote them: they say nothing of where they go, and do not enter the store.
---@param store bench.Store
---@param paths string[]
---@return bench.Report
local function report_of_files(store, paths)
  local subjects, comparisons, report = {}, {}, Report.new()
  for _, path in ipairs(paths) do
    local found = reader.read(path, { from = "bench" })
    reader.insist(found)
    for _, message in tables.sorted(found.broken) do
      errors.usage("%s", message)
    end
    for _, subject in ipairs(found.results) do
      output_dirs.take_artifacts(subject, found.origins[subject], store.dir)
    end
    tables.extend(subjects, found.results)
    tables.extend(comparisons, found.extras.comparisons)
  end
  for _, list in
    ipairs(tables.group(parts.of(subjects, comparisons), function(part)
      return part.shard.work
    end))
  do
    local missing = parts.missing(tables.index(tables.pluck(list, "shard"), "index"), list[1].shard.count)
    if missing then
      errors.usage("only whole results are published, and %s", missing)
    end
    local joined, compared = parts.join(list)
    subjects, comparisons = tables.extend(subjects, joined), tables.extend(comparisons, compared)
  end
  report:add_results(tables.filter(subjects, function(subject)
    return not subject.shard and not subject.interrupted
  end))
  local by_id = tables.index(report.results, "id")
  report.comparisons = tables.filter(comparisons, function(comparison)
    return by_id[comparison.head]
  end)
  return report
end

---@param store bench.Store
---@param recipe? bench.Recipe
---@param names string[]
---@param options table
---@return boolean sent
local function send_named(store, recipe, names, options)
  local listed = tables.filter(recipe and recipe.plan.publish or {}, function(publication)
    return not publication.publisher.findings
      and (#options.to == 0 or tables.contains(options.to, publication.publisher.name))
  end)
  for _, name in tables.each(not recipe and options.to) do
    listed[#listed + 1] = publications.check(tables.merge({ name }, options.set), { path = "--to", line = 1 })
  end
  for _, publication in ipairs(listed) do
    if publication.publisher.findings then
      errors.usage(
        "%s follows findings, and takes no results. List it in a recipe, and name only that",
        publication.publisher.name
      )
    end
  end
  if #listed == 0 then
    errors.usage "there is nowhere to publish. Name a recipe whose plan lists publishers, or one with --to"
  end
  local report = fs.exists(names[1]) and report_of_files(store, names)
    or stored.report(
      store,
      tables.map(names, function(name)
        return lookup.id(store, name, {})
      end)
    )
  if not report:heads()[1] then
    log.warn("nothing to publish: %s holds no whole result", table.concat(names, ", "))
    return true
  end
  local number = options.pr
    or pull_request.from_ci()
    or not fs.exists(names[1]) and report:heads()[1].pull_request
    or nil
  local context, all_sent =
    tables.merge(publishing.context(store, recipe and recipe.dir or fs.absolute "."), { pull_request = number }), true
  for _, publication in ipairs(listed) do
    if publication.publisher.comments and not number and #tables.pluck(report.results, "pull_request") > 0 then
      errors.usage "name the pull request with --pr. A file is not trusted to say where its comment goes"
    end
    for _, head in ipairs(publication.publisher.each and report:heads() or { false }) do
      local problem = publish.send(publication, head and report:about(head) or report, context)
      all_sent = not problem and all_sent
      if problem then
        log.error("cannot publish to %s: %s", publication.publisher.name, problem)
      end
    end
  end
  return all_sent
end

---@param options table
---@return boolean sent all of it
function resend.run(options)
  local names = tables.slice(options.what, 1)
  local recipe = fs.extension(names[1] or "") == "lua" and recipes.load(table.remove(names, 1), options.set) or nil
  local dir = Store.locate(options.store, recipe and recipe.dir)
  local store <close> = fs.exists(names[1] or "") and Store.open(dir) or Store.existing(dir)
  local _ <close> = store:lock()
  if names[1] then
    return send_named(store, recipe, names, options)
  end
  local entries = tables.filter(outbox.list(store), function(entry)
    return (not recipe or entry.recipe == recipe.path)
      and (#options.to == 0 or tables.contains(options.to, entry.publisher))
  end)
  log.info(
    "%s %s",
    options.drop and "dropping" or "sending",
    #entries > 0 and text.count(#entries, "publication") or "nothing: none is waiting"
  )
  if options.drop then
    outbox.settle(store, entries)
    return true
  end
  ---@param own bench.Recipe
  ---@param project? string
  ---@return bench.News
  local function news_of(own, project)
    local settings = run_settings.of(own, { set = options.set, load = options.load })
    return News.new(store, project or settings.project, settings.rules)
  end
  local is_exchanged = not recipe
    or publishing.exchange(store, run_settings.of(recipe, { set = options.set, load = options.load }), options.to)
  local all_sent = publishing.deliver(store, entries, function(entry)
    return recipes.load(entry.recipe, tables.merge(entry.set, options.set))
  end, news_of)
  return (not recipe or publishing.follow(store, recipe, news_of(recipe), options.to)) and all_sent and is_exchanged
end

return resend
