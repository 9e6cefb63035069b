local json = require "bench.json"
local replay = require "support.replay"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local function states(folder, flags)
  return tables.map(folder:json(0, "findings --all " .. (flags or "")).findings, function(finding)
    return finding.state .. " " .. (finding.subject or finding.range[2])
  end)
end

describe("a finding of a measured history", function()
  local function measured(more, project, plan)
    local repo, first = support.sized_repo(plan or "new = true", more, project)
    repo:bench(0, "-q bench.lua")
    return repo, first
  end

  it("has all rows, cases and variants of its commit, and is news once", function()
    local repo, first = measured(nil, "variants = { o = {} }", 'new = true, variants = { "default", "o" }')
    local culprit = repo:commit({ a = "150", b = "90" }, "Grow")
    local findings = repo:json(1, "bench.lua").findings
    assert.same({ 1, "open", "new", culprit, { first, culprit }, { "open", "open", "improved", "improved" } }, {
      #findings,
      findings[1].state,
      findings[1].news,
      findings[1].commit,
      findings[1].range,
      tables.pluck(findings[1].rows, "state"),
    })
    repo:commit()
    assert.same({ "", "" }, { repo:bench(0, "-q bench.lua") })
    contains(repo:bench(0, "bench.lua"), "1 earlier finding is still open")
    assert.equal(findings[1].id, repo:json(0, "findings").findings[1].id)
    assert.equal(findings[1].id, repo:json(0, "history").findings[1].id)
  end)

  it("is fixed by the commit that takes it back, which is said once", function()
    local repo = measured()
    for _, step in ipairs {
      { "150", "one" },
      { "165", "two" },
      { "150", "undo two" },
      { "200", "three" },
      { "134", "undo one" },
    } do
      repo:commit({ a = step[1] }, step[2])
    end
    repo:bench(1, "bench.lua")
    assert.same({ "open three", "fixed one", "fixed two" }, states(repo))
    repo:commit({ a = "120" }, "half")
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    local fix = repo:commit({ a = "100" }, "the rest")
    contains(repo:bench(0, "-q bench.lua"), "fixed by " .. fix:sub(1, 9))
    assert.equal("", (repo:bench(0, "-q bench.lua")))
    assert.same({}, repo:json(0, "findings").findings)
  end)

  it("is never open for an improvement", function()
    local repo = measured()
    repo:commit({ a = "50" }, "Shrink")
    contains(repo:bench(0, "bench.lua"), "Improved")
    assert.same({ "improved Shrink" }, states(repo))
    contains(
      select(2, repo:bench(2, { "accept", repo:json(0, "findings --all").findings[1].id, "--note", "n" })),
      "not open"
    )
  end)

  it("is news once against a fixed base too, while an explicit comparison fails every time", function()
    local repo, first = measured()
    repo:commit({ a = "150" }, "Grow")
    repo:bench(1, "bench.lua")
    repo:commit()
    for _ = 1, 2 do
      contains(repo:bench(1, { "bench.lua", "--base", first }), "Regressed")
      repo:bench(1, { "compare", first, "HEAD" })
    end
    assert.same({ "open Grow" }, states(repo))
  end)

  it("for a limit lasts until the metric is within it", function()
    local repo = measured 'bench.rule { metric = "size", limit = 100.5, threshold = "50%" }'
    repo:commit({ a = "101" }, "Over")
    repo:commit { a = "102" }
    repo:bench(1, "bench.lua")
    repo:commit()
    repo:bench(0, "bench.lua")
    assert.same({ "open Over" }, states(repo))
    repo:commit { a = "100" }
    contains(repo:bench(0, "-q bench.lua"), "Fixed")
    assert.same({ "fixed Over" }, states(repo))
  end)

  it("keeps its id when its commit is rebased", function()
    local origin = support.repo { work = "100" }
    local folder = support.folder():recipe(
      ('bench.project { repo = %q } bench.plan { new = true } bench.rule { metric = "*_time", ignore = true }'):format(
        "file://" .. origin.path
      ) .. support.COUNTING
    )
    folder:bench(0, "bench.lua")
    origin:commit { work = "200" }
    local id = folder:json(1, "bench.lua").findings[1].id
    local amended = origin:sh "git commit -q --amend -m again && git rev-parse HEAD"
    folder:bench(1, "bench.lua")
    local findings = folder:json(0, "findings").findings
    assert.same({ 1, id, amended }, { #findings, findings[1].id, findings[1].commit })
  end)

  it("makes a run over many commits one digest", function()
    local repo =
      measured(nil, 'variants = { o = {} }, build = "test ! -e broken"', 'new = true, variants = { "default", "o" }')
    for index = 1, 12 do
      repo:commit({ a = index >= 3 and "150" or "100", broken = index >= 10 and "" }, "Change " .. index)
    end
    local stdout = repo:bench(3, "-q bench.lua")
    assert.truthy(stdout:find '^p: %x+ "Change 3"', stdout)
    contains(stdout, "8 quiet commits")
    assert.same({ 1, 1 }, { select(2, stdout:gsub("Regressed", "")), select(2, stdout:gsub("Failed", "")) })
    lacks(stdout, "Change 5")
  end)

  it("has timed and untimed cases in one report and one table", function()
    local repo =
      measured(support.COUNTING:gsub("cat work", "cat a") .. 'bench.rule { metric = "*_time", ignore = true }', nil, "")
    repo:sh "git checkout -q -b topic"
    repo:commit { a = "150" }
    local comment = repo:bench(1, "bench.lua --ref topic --merge-base main --format markdown")
    assert.same({ 1, 2 }, {
      select(2, comment:gsub(" against ", "")),
      select(2, comment:match("\n(| case.-)\n\n"):gsub("%*%*regressed", "")),
    })
    assert.equal(1, select(2, repo:bench(1, "bench.lua --ref topic --merge-base main"):gsub("Regressed", "")))
  end)
end)

describe("a finding of an imported history", function()
  -- Imports commits c1 to cN of some cases, with 1% of noise that is the same each time.
  local function import(folder, count, level_of, cases)
    local lines = { "commit,date,case,metric,value,unit" }
    math.randomseed(3)
    for commit = 1, count do
      for case = 1, cases or 1 do
        local value = level_of(commit, case) * (1 + 0.01 * replay.gaussian())
        lines[#lines + 1] = ("c%d,%s,case%d,wall_time,%.6f,s"):format(
          commit,
          os.date("!%F", 1.7e9 // 1 + commit * 86400),
          case,
          value
        )
      end
    end
    folder:write({ ["history.csv"] = table.concat(lines, "\n") }):bench(0, "import -q history.csv")
    return folder
  end

  for _, quiet in ipairs { 6, 30, 300 } do
    it(("is open at every age of a 20%% step after %d quiet commits, with one id"):format(quiet), function()
      local folder, id = support.folder(), nil
      for age = 1, 9 do
        import(folder, quiet + age, function(commit)
          return commit > quiet and 1.2 or 1
        end)
        local findings = folder:json(0, "findings").findings
        id = id or findings[1].id
        assert.same(
          { age, 1, id, "c" .. quiet + 1, age == 1 or nil },
          { age, #findings, findings[1].id, findings[1].commit, findings[1].single_value }
        )
        assert.near(0.2, findings[1].rows[1].change, 0.05)
      end
    end)
  end

  it("goes away if the value after a single one is normal", function()
    local function spike(commit)
      return commit == 20 and 1.3 or 1
    end
    local folder = import(support.folder(), 20, spike)
    contains(folder:bench(0, "findings"), "a single value")
    assert.same({}, states(import(folder, 21, spike)))
  end)

  it("is suspected if one of so many series could move as far by chance, and open once it lasts", function()
    local function history(count)
      local values = {}
      for number = 1, 40 do
        values["s" .. number] = support.series_of(count, function(commit)
          return (commit % 2 == 0 and 1.02 or 1) * (number == 1 and commit > 7 and 1.1 or 1)
        end)
      end
      return require("support.dashboard").imported(values)
    end
    contains(history(8):bench(0, "findings"), "no open finding, 1 suspected finding")
    assert.same({ "open c8" }, states(history(16)))
  end)

  it("can be accepted at the last commit, by id, by commit or by default, and stays so", function()
    local function step(commit)
      return commit >= 20 and 1.3 or 1
    end
    for way = 1, 3 do
      local folder = import(support.folder(), 20, step)
      local name = ({ folder:json(0, "findings").findings[1].id, "c20", "" })[way]
      contains(folder:bench(0, "accept --note fine " .. name), "at c20")
      assert.same({ "accepted c20" }, states(import(folder, 30, step)))
    end
  end)

  it("names a commit once, and history fits a screen", function()
    local folder = import(support.folder(), 60, function(commit, case)
      return (commit >= 25 and case <= 30 and 1.5 or 1) * (commit >= 45 and case == 40 and 1.1 or 1)
    end, 60)
    local shown = folder:bench(0, "history")
    assert.same({ "open c25", "open c45" }, states(folder))
    assert.same({ 1, true }, { select(2, shown:gsub("c25", "")), select(2, shown:gsub("\n", "")) <= 24 })
    contains(shown, "29 quiet series")
    assert.equal(30, select(2, folder:bench(0, "history -v"):gsub("step at c25", "")))
  end)

  it("blames the machine only if that changed and nearly all series moved", function()
    local function history(moved, new_cpu)
      local folder = support.folder()
      for commit = 1, 12 do
        local results = {}
        for case = 1, 10 do
          results["time_" .. case] = case * (commit >= 7 and case <= moved and 1.4 or 1) + commit % 3 / 1000
        end
        local params = { machine = "ci", cpu = commit >= 7 and new_cpu or "old" }
        local file = {
          commit_hash = "c" .. commit,
          date = 1.7e12 + commit * 1e8,
          env_name = "e",
          params = params,
          results = results,
        }
        folder:write { [("results/ci/%d.json"):format(commit)] = json.encode(file) }
      end
      folder:bench(0, "import -q results")
      return folder
    end
    local folder = history(9, "new")
    assert.same({ "environment c7" }, states(folder))
    contains(folder:bench(0, "history"), "the machine changed (cpu old → new)")
    assert.same({ "open c7" }, states(history(9, "old")))
    assert.same({ "open c7" }, states(history(4, "new")))
  end)
end)
