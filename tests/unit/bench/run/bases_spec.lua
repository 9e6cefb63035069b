local bases = require "bench.run.bases"
local planning = require "bench.run.planning"
local run = require "support.run"
local support = require "support"
local tables = require "bench.util.tables"

-- Each base's commit, with the cases that are compared with it.
local function assigned(repo, flags)
  return run.within(repo, flags, function(workspace, cases)
    local found = {}
    for _, group in ipairs(bases.assign(workspace, planning.tasks(workspace, cases)[1], cases)) do
      found[group.revision and group.revision.sha or "none"] = tables.pluck(group.cases, "name")
    end
    return found
  end)
end

describe("a case's base", function()
  local OTHER = 'bench.workload { name = "other", command = "test ! -e broken", runs = 1 }'

  it("is the parent at first, and none for a root commit or with --base none", function()
    local repo, first = support.counting_repo()
    assert.same({ none = { "count" } }, assigned(repo))
    repo:commit()
    assert.same({ [first] = { "count" } }, assigned(repo))
    assert.same({ none = { "count" } }, assigned(repo, "--base none"))
  end)

  it("is the nearest ancestor at which that case was good", function()
    local repo, first = support.counting_repo(nil, OTHER)
    run.measure(repo)
    local second = repo:commit { broken = "" }
    run.measure(repo)
    repo:commit { broken = false }
    repo:commit()
    assert.same({ [first] = { "other" }, [second] = { "count" } }, assigned(repo))
  end)

  it("is the common ancestor with --merge-base", function()
    local repo, first = support.counting_repo()
    repo:commit { work = "1" }
    repo:sh "git checkout -q -b topic HEAD~1"
    repo:commit { work = "2" }
    assert.same({ [first] = { "count" } }, assigned(repo, "--merge-base main"))
  end)
end)
