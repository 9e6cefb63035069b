local Store = require "bench.store"
local fs = require "bench.fs"
local results = require "bench.store.results"
local schema = require "bench.store.schema"
local support = require "support"

describe("the store", function()
  local sample = support.result { case = { metric = { 5, 5.0, 0.1 + 0.2, math.maxinteger } } }

  it("gives a result back as it was, and keeps it once", function()
    local store <close> = Store.open(support.folder().path)
    results.save(store, { sample, sample })
    local loaded = results.load(store, sample.id)
    assert.same(sample, loaded)
    assert.equal("float", math.type(loaded.cases[1].metrics.metric.values[2]))
    assert.equal(1, #results.list(store, {}))
  end)

  it("stores all of a commit's results or none", function()
    local store <close> = Store.open(support.folder().path)
    local broken = support.result { case = { metric = { 1 } } }
    broken.cases[2] = broken.cases[1]
    assert.has_error(function()
      results.save(store, { sample, broken })
    end)
    assert.same({}, results.list(store, {}))
  end)

  it("from a newer release is refused untouched", function()
    local folder = support.folder()
    local store <close> = Store.open(folder.path)
    store:exec "PRAGMA user_version = 99"
    local before = fs.sha256(store.path)
    support.contains(select(2, folder:bench(2, "show --store .")), "from a newer bench")
    assert.equal(before, fs.sha256(store.path))
  end)

  it("is migrated after a backup", function()
    local dir = support.folder().path
    local old <close> = Store.open(dir)
    results.save(old, { sample })
    local version = #schema.migrations
    schema.migrations[version + 1] = "CREATE TABLE later (x)"
    local ok, new = pcall(Store.open, dir)
    schema.migrations[version + 1] = nil
    assert(ok, new)
    assert.same({ sample, version + 1 }, { results.load(new, sample.id), new:value "PRAGMA user_version" })
    local backup <close> = assert(require("bench.db").open(new.path .. ".version-" .. version))
    assert.same({ { id = sample.id } }, backup:query "SELECT id FROM results")
  end)

  it("does not take over a folder whose files it would clear", function()
    local folder = support.folder({ ["tmp/precious"] = "x" }):recipe(support.COUNTING)
    support.contains(select(2, folder:bench(2, "bench.lua --store .")), "cannot become a store")
    assert.equal("x", folder:read "tmp/precious")
  end)

  it("is at the top of the repository, unless $BENCH_STORE or --store says otherwise", function()
    local repo =
      support.repo({}):recipe('bench.workload { name = "w", command = "true", timing = false }', "deep/r.lua")
    repo:bench(0, "deep/r.lua")
    repo:bench(0, "deep/r.lua", { env = { BENCH_STORE = "a" } })
    repo:bench(0, "deep/r.lua --store b", { env = { BENCH_STORE = "c" } })
    assert.equal(
      "./.bench/results.db\n./a/results.db\n./b/results.db",
      repo:sh "find . -name results.db | LC_ALL=C sort"
    )
  end)
end)
