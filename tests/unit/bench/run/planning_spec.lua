local run = require "support.run"
local support = require "support"
local tables = require "bench.util.tables"

local ONCE = 'bench.workload { name = "once", command = "true", timing = false }'

local function outline(tasks)
  return tables.map(tasks, function(task)
    return ("%s %s: %s"):format(
      task.revision.commit.subject,
      task.variant.name,
      table.concat(tables.pluck(task.cases, "name"), " ")
    )
  end)
end

describe("the tasks of a run", function()
  it("go commit by commit, each with the earlier ones as its bases", function()
    local repo, first = support.counting_repo "variants = { lto = {} }"
    local second = repo:commit({}, "second")
    repo:commit({}, "third")
    local tasks, sought = run.tasks(repo, "--range HEAD~2..HEAD --variant all")
    assert.same(
      { "second default: count", "second lto: count", "third default: count", "third lto: count" },
      outline(tasks)
    )
    assert.same({ { second, first }, "in HEAD~2..HEAD" }, { tasks[3].earlier, sought })
  end)

  it("leave out what is measured, until it is redefined or another base is asked for", function()
    local repo, first = support.counting_repo(nil, ONCE)
    repo:commit()
    repo:commit({}, "last")
    run.measure(repo)
    assert.same({ "last default: " }, outline(run.tasks(repo)))
    local source = repo:read "bench.lua"
    assert.same(
      { "last default: once" },
      outline(run.tasks(repo:write { ["bench.lua"] = source:gsub('"true"', '":"') }))
    )
    local task = run.tasks(repo:write { ["bench.lua"] = source .. ("bench.plan { base = %q }"):format(first) })[1]
    assert.same({ first, 2 }, { task.base.sha, #task.cases })
  end)

  it("always hold a working tree with changes", function()
    local repo = support.counting_repo()
    run.measure(repo)
    local task = run.tasks(repo:write { work = "7" })[1]
    assert.same({ { "work" }, 1 }, { task.revision.changes, #task.cases })
  end)

  it("with --new start after the last commit that was measured", function()
    local repo = support.counting_repo()
    repo:commit({}, "tip")
    assert.same({ "tip default: count" }, outline(run.tasks(repo, "--new")))
    run.measure(repo, "--new")
    repo:commit({}, "one")
    repo:commit({}, "two")
    assert.same({ "one default: count", "two default: count" }, outline(run.tasks(repo, "--new")))
  end)
end)
