local support = require "support"
local tables = require "bench.util.tables"

describe("a store on a network file system", function()
  it("is locked as NFS requires, and shares no memory #uninstrumented", function()
    local repo = support.counting_repo 'build = "true"'
    repo:sh {
      "cc",
      "-D_GNU_SOURCE",
      "-shared",
      "-fPIC",
      "-o",
      ".git/nfs.so",
      support.root .. "/tests/support/nfs_locks.c",
    }
    local options = { env = { LD_PRELOAD = "nfs.so", LD_LIBRARY_PATH = repo.path .. "/.git" } }
    assert.equal("refused", repo:sh("flock -n 3 3< work 2> .git/log || echo refused", options.env))
    repo:bench(0, "bench.lua", options)
    repo:commit { work = "200" }
    repo:bench(1, "bench.lua", options)
    repo:bench(0, "gc", options)
    -- These bytes of the header are 2 in a database with a write-ahead log.
    assert.same({ 1, 1 }, { repo:read(".bench/results.db"):byte(19, 20) })
  end)
end)

describe("a shard that was killed", function()
  it("goes on from the commit that it had reached, and gives what a whole one does", function()
    local repo = support.counting_repo(
      nil,
      [[bench.workload { name = "log", timing = false, command = [=[
          if [ $(cat work) = 300 ] && mkdir {recipe_dir}/.git/reached; then sleep 600; fi
          echo $(cat work) >> {recipe_dir}/.git/runs ]=] }
        bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    )
    for _, work in ipairs { "100", "200", "300", "400" } do
      repo:commit { work = work }
    end
    local flags = "bench.lua --range HEAD~4..HEAD --shard 1/1 --no-confirm"
    local job = repo:start(flags)
    support.eventually(function()
      return require("bench.fs").exists(repo.path .. "/.git/reached")
    end)
    support.kill(repo, "KILL")
    job:stop()
    repo:write { [".git/runs"] = false }
    local resumed = repo:json(1, flags)
    assert.is_false(tables.contains(repo:lines ".git/runs", "100"))
    repo:write { [".git/part.json"] = require("bench.json").encode(resumed) }
    repo:bench(0, "import .git/part.json --store .git/joined")
    repo:bench(1, "bench.lua --range HEAD~4..HEAD --no-confirm --store .git/plain")
    assert.same(
      support.essence(repo:json(0, "export --store .git/plain")),
      support.essence(repo:json(0, "export --store .git/joined"))
    )
  end)
end)
