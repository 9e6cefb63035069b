local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

-- A measured commit, then a week in which the commits at some places change some files.
local function week(changes, plan, more, project)
  local repo, commits = support.sized_repo(plan or "triage = true", more, project), {}
  repo:bench(0, "-q bench.lua")
  for index = 1, 16 do
    commits[index] = repo:commit(tables.merge({ number = tostring(index) }, changes[index]), "Change " .. index)
  end
  return repo, commits
end

local function culprits(findings)
  local found = {}
  for _, finding in ipairs(findings) do
    found[finding.commit] = table.concat(tables.pluck(finding.rows, "case"), " ")
      .. (" %.0f%%"):format(finding.rows[1].change * 100)
  end
  return found
end

describe("triage", function()
  it("opens the mail with the guilty commit, and bisects once for rows that move together", function()
    local repo, commits = week { [5] = { a = "150", b = "120" } }
    local stdout, stderr = repo:bench(1, "bench.lua")
    assert.truthy(
      stdout:find(
        ('^p: %s "Change 5" by Spec %%(finding f%%-%%x+%%)\n\nRegressed\n  a .*\n  b '):format(commits[5]:sub(1, 9))
      ),
      stdout
    )
    assert.equal(1, select(2, stdout:gsub("Regressed", "")))
    assert.equal(1, select(2, stderr:gsub("triage: ", "")))
    assert.equal(2, #repo:json(0, "history --metric size").series[1].points)
    assert.same({ "", "" }, { repo:bench(0, "-q bench.lua") })
    repo:bench(1, stdout:match "To repeat it: bench ([^\n]*)")
    repo:bench(0, stdout:match "To accept it: bench ([^\n]*)")
    assert.same({}, repo:json(0, "findings").findings)
  end)

  it("gives two guilty commits two findings, on one row or on two", function()
    local repo, commits = week { [3] = { a = "110" }, [11] = { a = "165" }, [16] = { b = "130" } }
    local expected = { [commits[3]] = "a 10%", [commits[11]] = "a 50%", [commits[16]] = "b 30%" }
    local findings = repo:json(1, "bench.lua").findings
    assert.same(expected, culprits(findings))
    assert.equal(commits[11], findings[1].commit)
    repo:bench(0, { "accept", findings[2].id, "--note", "known" })
    expected[commits[16]] = nil
    assert.same(expected, culprits(repo:json(0, "findings").findings))
  end)

  it("goes on in the next run where the budget ended, and the finding keeps its id", function()
    local repo, commits = week({ [6] = { a = "150" } }, "triage = true, triage_budget = 0.001")
    local stdout = repo:bench(1, "-q bench.lua")
    contains(stdout, "the 16 commits")
    contains(stdout, commits[6]:sub(1, 9) .. ' "Change 6" by Spec')
    local id, runs, said = stdout:match "finding (f%-%x+)", 1, ""
    while said == "" do
      runs, said = runs + 1, repo:bench(0, "-q bench.lua")
    end
    assert.equal(5, runs) -- four steps, and the check against the parent
    contains(said, ('%s "Change 6" by Spec (finding %s, narrowed)'):format(commits[6]:sub(1, 9), id))
    assert.same({ id }, tables.pluck(repo:json(0, "findings").findings, "id"))
  end)

  it("gives the same ids in a store that was made anew", function()
    local repo = week { [3] = { a = "110" }, [11] = { b = "165" } }
    local ids = tables.pluck(repo:json(1, "bench.lua").findings, "id")
    repo:write { [".git/all.json"] = repo:bench(0, "export") }
    repo:bench(0, "import .git/all.json --store .git/anew")
    local anew = tables.pluck(repo:json(0, "findings --store .git/anew").findings, "id")
    assert.same(ids, anew)
  end)

  it("leaves a range where commits cannot be built, and does not search it for ever", function()
    local changes = { [7] = { broken = "" }, [8] = { a = "150" }, [9] = { broken = false } }
    local repo, commits = week(changes, nil, nil, 'build = "test ! -e broken"')
    local finding = repo:json(1, "bench.lua").findings[1]
    assert.same(tables.slice(commits, 7, 9), tables.pluck(finding.commits, "commit"))
    lacks(select(2, repo:bench(0, "bench.lua")), "triage")
  end)

  it("covers each variant with one search, and a suite's benchmarks", function()
    local suite = [[bench.workload { name = "suite", discover = "echo x; echo y", timing = false,
      command = 'echo size $(cat {benchmark} || echo 1) B lower exact >> "$BENCH_METRICS"' }]]
    local repo, commits =
      week({ [9] = { y = "2" } }, 'triage = true, variants = { "default", "o" }', suite, "variants = { o = {} }")
    local report, stderr = repo:json(1, "bench.lua")
    assert.same({ [commits[9]] = "suite/y suite/y 100%" }, culprits(report.findings))
    assert.equal(1, select(2, stderr:gsub("triage: ", "")))
  end)

  it("finds the commit that moved a metric past its limit, and no other", function()
    local repo, commits = week({ [4] = { a = "150" } }, nil, 'bench.rule { metric = "size", limit = 120 }')
    assert.same({ [commits[4]] = "a 50%" }, culprits(repo:json(1, "bench.lua").findings))
    repo:commit()
    assert.same({ "", "" }, { repo:bench(0, "-q bench.lua") })
    assert.same({ [commits[4]] = "a 50%" }, culprits(repo:json(0, "findings").findings))
  end)

  it("is off by default, and a flag can turn it on later", function()
    local repo, commits = week({ [2] = { a = "150" } }, "")
    assert.equal(require("bench.json").null, repo:json(1, "bench.lua").findings[1].commit)
    assert.equal(commits[2], repo:json(0, "bench.lua --triage").findings[1].commit)
  end)
end)
