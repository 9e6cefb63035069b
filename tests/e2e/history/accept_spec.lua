local support = require "support"
local tables = require "bench.util.tables"
local contains, row = support.contains, support.row

local ONLY_COUNTS = 'bench.rule { metric = "*_time", ignore = true }\n'

describe("history and accept", function()
  it("show steps in commit order, and quieten a known regression", function()
    local repo, first = support.counting_repo(nil, ONLY_COUNTS)
    local commits = { first, repo:commit(), repo:commit { work = "150" }, repo:commit() }
    for _, index in ipairs { 4, 1, 3, 2 } do
      repo:bench(0, { "bench.lua", "--ref", commits[index], "--base", "none" })
    end
    local series = repo:json(0, "history --metric work").series[1]
    assert.same(
      { commits, { 100, 100, 150, 150 } },
      { tables.pluck(series.points, "commit"), tables.pluck(series.points, "value") }
    )
    assert.same({ 1, commits[3] }, { #series.steps, series.steps[1].commit })
    assert.near(0.5, series.steps[1].change, 1e-9)
    assert.truthy(
      repo:bench(0, "history"):find("▁▁██.*step at " .. commits[3]:sub(1, 9) .. ": %+50.0%%, regressed")
    )

    repo:bench(1, { "bench.lua", "--base", first })
    repo:bench(0, { "accept", commits[3], "--note", "worth it" })
    contains(repo:bench(0, "history"), "accepted: worth it")
    assert.equal("accepted: worth it", row(repo:json(0, { "bench.lua", "--base", first }), "count", "work").reason)
    repo:commit { work = "160" }
    repo:bench(1, { "bench.lua", "--base", first })
  end)
end)

local function states(repo, flags)
  local found = {}
  for _, finding in ipairs(repo:json(0, "findings --all " .. (flags or "")).findings) do
    found[finding.subject or "range"] = finding.state
  end
  return found
end

local function id_of(repo, subject)
  return tables.index(repo:json(0, "findings --all").findings, "subject")[subject].id
end

local function measured_repo(plan, more)
  local repo, first = support.sized_repo(plan or "new = true", more)
  repo:bench(0, "-q bench.lua")
  return repo, first
end

describe("an acceptance", function()
  it("on another branch excuses nothing here, until that is merged", function()
    local repo = measured_repo ""
    repo:sh "git checkout -q -b topic"
    local topic = repo:commit({ a = "130" }, "topic")
    repo:bench(1, "-q bench.lua --ref topic --merge-base main")
    repo:bench(0, { "accept", topic, "--note", "worth it" })
    repo:sh "git checkout -q main"
    repo:commit({ a = "125" }, "unrelated")
    repo:bench(1, "-q bench.lua")
    repo:bench(1, "compare HEAD~1 HEAD")
    repo:commit({ a = "100" }, "revert")
    repo:bench(0, "-q bench.lua")
    repo:sh "git merge -q --no-ff -m merge topic"
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    assert.same({ unrelated = "fixed", merge = "accepted" }, states(repo))
    repo:bench(0, "accept --undo " .. id_of(repo, "merge"))
    assert.equal("open", states(repo).merge)
  end)

  it("of a rise from zero excuses no larger one", function()
    local repo = support.sized_repo "new = true"
    local zero = repo:commit { a = "0" }
    repo:bench(0, "-q bench.lua")
    repo:commit { a = "1" }
    repo:bench(1, "-q bench.lua")
    repo:bench(0, "accept --note fine")
    repo:bench(0, "-q bench.lua --base " .. zero)
    repo:commit { a = "100000" }
    repo:bench(1, "-q bench.lua --base " .. zero)
  end)

  it("counts once, however many people gave it", function()
    local repo, first = measured_repo()
    repo:commit({ a = "130" }, "guilty")
    repo:bench(1, "-q bench.lua")
    repo:sh "cp -r .bench .git/other"
    repo:bench(0, "accept --note mine")
    repo:bench(0, "accept --note theirs --store .git/other")
    repo:write { [".git/theirs.json"] = repo:bench(0, "export --store .git/other") }
    repo:bench(0, "import .git/theirs.json")
    repo:commit { a = "160" }
    repo:bench(1, "-q bench.lua --base " .. first)
  end)

  it("of creep ends where that goes on", function()
    local repo, size = support.sized_repo "new = true", 100000
    repo:commit { a = tostring(size) }
    repo:bench(0, "-q bench.lua --base none")
    local function creep()
      for _ = 1, 8 do
        size = size * 1008 // 1000
        repo:commit { a = tostring(size) }
      end
      return (repo:bench(0, "-q bench.lua"))
    end
    contains(creep(), "+6.6%")
    repo:bench(0, "accept --note fine")
    assert.same({ range = "accepted" }, states(repo))
    contains(creep(), "+13.6%")
    assert.same({ range = "open" }, states(repo))
  end)

  it("of a range holds when that is filled in, but not for a worse commit in it", function()
    for worst, state in pairs { ["130"] = "accepted", ["200"] = "open" } do
      local repo, first = measured_repo ""
      repo:commit()
      repo:commit({ a = worst }, "guilty")
      repo:commit { a = "130" }
      repo:commit()
      repo:bench(1, "-q bench.lua")
      repo:bench(0, "accept --note fine")
      repo:bench(state == "open" and 1 or 0, "-q bench.lua --range " .. first .. "..main")
      assert.equal(state, states(repo).guilty)
    end
  end)

  it("of a range leaves out a finding within it", function()
    local repo = measured_repo ""
    repo:commit()
    repo:commit({ a = "120" }, "inner")
    repo:commit()
    repo:commit { a = "200" }
    repo:commit()
    repo:bench(1, "-q bench.lua")
    repo:bench(1, "-q bench.lua --ref HEAD~3 --base HEAD~4")
    local range = tables.filter(repo:json(0, "findings").findings, function(finding)
      return not finding.subject
    end)[1]
    repo:bench(0, "accept --note fine " .. range.id)
    assert.same({ range = "accepted", inner = "open" }, states(repo))
  end)

  it("can be withdrawn, and given again", function()
    local repo = measured_repo()
    repo:commit({ a = "150", b = "150" }, "guilty")
    repo:bench(1, "-q bench.lua")
    local id = id_of(repo, "guilty")
    contains(select(2, repo:bench(2, "accept --undo " .. id)), "nothing is accepted")
    contains(select(2, repo:bench(2, "accept " .. id)), "--note")
    repo:bench(0, "accept --note fine " .. id)
    assert.equal(
      "withdrew the acceptance of b size +50.0% at ",
      repo:bench(0, "accept --undo -k b " .. id):match "^.* at "
    )
    assert.same({ "open", "accepted" }, tables.pluck(repo:json(0, "findings").findings[1].rows, "state"))
    repo:bench(0, "accept --note again " .. id)
    assert.same({ guilty = "accepted" }, states(repo))
    repo:bench(0, "accept --undo HEAD")
    assert.same({ guilty = "open" }, states(repo))
  end)

  it("and its withdrawal travel between a store, a results repository and a server", function()
    local served = support.folder()
    local token = served:bench(0, "token add ci"):gsub("\n", "")
    local server <close> = require "support.server"(served)
    local plan = 'new = true, publish = { { "repository", url = ".git/results" }, { "server", url = "%s" } }'
    local repo = support.sized_repo(plan:format(server.url))
    local with_token = { env = { BENCH_TOKEN = token } }
    local function in_new_store()
      repo:write({ [".git/new"] = false }):bench(0, "-q bench.lua --store .git/new", { env = { BENCH_TOKEN = false } })
      return states(repo, "--store .git/new").guilty
    end
    repo:sh "git init -q --bare .git/results"
    repo:bench(0, "-q bench.lua", with_token)
    repo:commit({ a = "150" }, "guilty")
    repo:bench(1, "-q bench.lua", with_token)
    local id = id_of(repo, "guilty")
    assert.is_true(server.ask("api/findings/" .. id .. "/accept", { json = { note = "on the dashboard" } }, token).ok)
    repo:bench(0, "-q bench.lua", with_token)
    assert.equal("accepted", states(repo).guilty)
    assert.equal("accepted", in_new_store())
    repo:bench(0, "accept --undo " .. id)
    repo:bench(0, "publish bench.lua", with_token)
    assert.equal("open", server.ask("api/findings").json.findings[1].state)
    assert.equal("open", in_new_store())
  end)
end)

describe("a finding", function()
  for name, values in pairs { multiplies = { "120000", "144960", "120800" }, adds = { "120000", "144960", "124960" } } do
    it("is fixed by its own revert, where the commit " .. name, function()
      local repo = support.sized_repo "new = true"
      repo:commit { a = "100000" }
      repo:bench(0, "-q bench.lua --base none")
      for index, subject in ipairs { "one", "two", "revert" } do
        repo:commit({ a = values[index] }, subject)
      end
      repo:bench(1, "-q bench.lua")
      assert.same({ one = "fixed", two = "open" }, states(repo))
    end)
  end

  it("keeps its id and its acceptance through a rebase, and is news only if it got worse", function()
    local repo, first = measured_repo()
    local function rebase(size)
      repo:sh("git reset -q --hard " .. first)
      repo:commit({ other = size .. math.random() }, "upstream")
      repo:commit({}, "more upstream")
      return repo:commit({ a = size }, "guilty")
    end
    repo:commit({ a = "150" }, "guilty")
    repo:bench(1, "-q bench.lua")
    local id = id_of(repo, "guilty")
    local rebased = rebase "150"
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    local finding = repo:json(0, "findings").findings[1]
    assert.same({ id, rebased }, { finding.id, finding.commit })
    repo:bench(0, "accept --note fine " .. id)
    rebase "150"
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    assert.same({ id, "accepted" }, { id_of(repo, "guilty"), states(repo).guilty })
    rebase "190"
    contains(repo:bench(1, "-q bench.lua"), "+90.0%")
  end)

  it("is made on a release branch that a recipe tracks, whichever branch ran last", function()
    local repo = measured_repo()
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub('"main"', 'bench.option("branch", "main")') }
    repo:commit({ a = "150" }, "on main")
    repo:bench(1, "-q bench.lua")
    repo:sh "git checkout -q -b release HEAD~1"
    repo:commit({ b = "150" }, "on the release")
    repo:bench(1, "-q bench.lua --set branch=release")
    assert.same({ ["on main"] = "open", ["on the release"] = "open" }, states(repo))
    repo:commit({ b = "100" }, "mended")
    repo:bench(0, "-q bench.lua --set branch=release")
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    assert.same({ ["on main"] = "open", ["on the release"] = "fixed" }, states(repo))
  end)
end)
