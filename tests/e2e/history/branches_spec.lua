local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

describe("a series over several branches", function()
  local function project()
    local repo = support.counting_repo(nil, 'bench.rule { metric = { "*_time", "peak_*" }, ignore = true }')
    repo:sh "git branch -M main"
    return repo
  end

  local function measure(repo, ...)
    local sha
    for _, work in ipairs { ... } do
      sha = repo:commit({ work = tostring(work) }, repo:sh "git branch --show-current")
      assert(repo:start("bench.lua"):wait().code <= 1)
    end
    return sha
  end

  local function history(repo)
    local series = repo:json(0, "history --metric work").series[1]
    local aside = tables.filter(series.points, function(point)
      return point.aside
    end)
    return { steps = tables.pluck(series.steps, "commit"), aside = tables.pluck(aside, "value") }
  end

  it("blames no commit of the main one for a topic's changes, however long that is", function()
    local repo = project()
    measure(repo, 100)
    repo:sh "git checkout -q -b topic"
    measure(repo, 50, 51, 52, 53, 54)
    repo:sh "git checkout -q main"
    local before = measure(repo, 100, 100)
    local culprit = measure(repo, 150)
    assert.same({ steps = { culprit }, aside = { 50, 51, 52, 53, 54 } }, history(repo))
    support.contains(repo:bench(0, "history"), "5 points from other branches")

    repo:bench(0, "report --html .git/site")
    local findings = json.decode(repo:read(".git/site/data/index.js"):match "{.*}").projects[1].findings
    assert.same({ { before, culprit } }, tables.pluck(findings, "range"))
  end)

  it("follows a topic while it only continues the main one, and again once it is that", function()
    local repo = project()
    measure(repo, 100)
    repo:sh "git checkout -q -b topic"
    local faster = measure(repo, 50)
    assert.same({ steps = { faster }, aside = {} }, history(repo))
    repo:sh "git checkout -q main"
    measure(repo, 100)
    assert.same({ steps = {}, aside = { 50 } }, history(repo))
    repo:sh "git branch old && git reset -q --hard topic"
    measure(repo, 50)
    assert.same({ steps = { faster }, aside = { 100 } }, history(repo))
  end)

  it("puts a change of a merged branch at its merge, with --all-commits", function()
    local repo = project()
    local first = measure(repo, 100)
    repo:sh "git checkout -q -b topic"
    repo:commit { work = "150" }
    repo:sh "git checkout -q main"
    repo:commit { notes = "1" }
    repo:commit { notes = "2" }
    local merge = repo:sh "git merge -q topic && git rev-parse HEAD"
    repo:bench(1, "bench.lua --all-commits --range " .. first .. "..main")
    assert.same({ steps = { merge }, aside = { 150 } }, history(repo))
  end)

  it("keeps the steps between releases that each have a branch of their own", function()
    local repo, releases = project(), {}
    for index, work in ipairs { 100, 150, 200 } do
      repo:commit { notes = tostring(index) }
      repo:sh("git checkout -q -b release-" .. index)
      releases[index] = measure(repo, work)
      repo:sh "git checkout -q main"
    end
    assert.same({ steps = { releases[2], releases[3] }, aside = {} }, history(repo))
  end)
end)
