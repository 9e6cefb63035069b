-- A plugin of each kind, as one file. Most are the examples that bench ships.
local process = require "bench.process"
local serving = require "support.server"
local support = require "support"
local tables = require "bench.util.tables"

local contains, row = support.contains, support.row

local function with_example(name, folder)
  local source = require("bench.fs").read(("%s/examples/plugins/%s.lua"):format(support.root, name))
  return (folder or support.folder()):write { [".git/" .. name .. ".lua"] = source }, "--load .git/" .. name .. ".lua"
end

local ONLY_OWN = 'bench.rule { metric = { "*_time", "peak_*" }, ignore = true }\n'

-- Every third run of the head takes five times as long, which no median shows.
local STALLS = ONLY_OWN
  .. [[bench.workload { name = "stalls", warmup = 0, command = [=[
  echo >> {state}/runs; echo "delay $(( $(cat work) > 100 && $(wc -l < {state}/runs) % 3 == 0 ? 50 : 10 )) ms lower" >> "$BENCH_METRICS" ]=] }
]]

describe("an estimator", function()
  it("finds what the sign test cannot", function()
    local repo, load = with_example("mean", (support.counting_repo(nil, STALLS)))
    repo:commit { work = "200" }
    repo:write { [".git/rules.lua"] = 'require("bench").rule { case = "stalls", estimator = "sign" }' }
    local report = repo:json(0, "bench.lua -k stalls --runs 36 --rules .git/rules.lua")
    assert.equal("inconclusive", row(report, "stalls", "delay").verdict)
    repo:write { [".git/rules.lua"] = 'require("bench").rule { case = "stalls", estimator = "mean" }' }
    local found = row(
      repo:json(1, "bench.lua -k stalls --runs 36 --force --no-confirm --rules .git/rules.lua " .. load),
      "stalls",
      "delay"
    )
    assert.near(4 / 3, found.change, 1e-9)
    contains(found.reason, "mean on 36 pairs")
  end)
end)

describe("a plan's stop", function()
  local function runs(plan, flags, status)
    local repo = support.counting_repo(nil, ONLY_OWN .. ("bench.plan { %s }"):format(plan))
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("runs = 2, ", "") }
    repo:commit()
    local stdout, stderr = repo:bench(status or 0, "bench.lua --format json " .. (flags or ""))
    return not status and support.case(require("bench.json").decode(stdout)).runs, stderr
  end

  it("replaces the stopping rule, within the limits that were set", function()
    local twenty = "stop = function(progress) return progress.pairs >= 20 end"
    assert.same({ 20, 20, 4 }, { (runs(twenty)), (runs(twenty, "--base none")), (runs(twenty, "--runs 4")) })
    assert.equal(2, (runs 'stop = function(progress) return progress.case == "count" and progress.pairs == 2 end'))
    local count, stderr = runs(twenty, "--max-runs 6")
    assert.equal(6, count)
    contains(stderr, "max_runs ended it after 6 pairs, before stop did")
  end)

  it("is named with its line if it fails or returns nonsense", function()
    contains(
      select(2, runs("stop = function(progress) return progress.pairs end", "", 2)),
      "bench.lua:5: stop must return true or false, not 1"
    )
    contains(
      select(2, runs("stop = function(progress) return progress.runs > 1 end", "", 2)),
      "bench.lua:5: attempt to compare"
    )
  end)
end)

describe("a detector", function()
  local function series_with(folder, detector)
    local lines = { "commit,date,case,value" }
    for day, value in ipairs { 10, 10, 10, 10, 20, 10, 10, 10 } do
      lines[#lines + 1] = ("c%d,2026-01-0%d,c,%d"):format(day, day, value)
    end
    folder:write { ["h.csv"] = table.concat(lines, "\n"), ["rules.lua"] = 'local bench = require "bench"\n' .. detector }
    folder:bench(0, "import h.csv")
    return folder
  end

  it("gives the steps of a history, each sized by the levels around it", function()
    local folder, load = with_example "jump"
    series_with(folder, 'bench.rule { detector = "jump" }')
    assert.same({}, folder:json(0, "history").series[1].steps)
    local steps = folder:json(0, "history --rules rules.lua " .. load).series[1].steps
    assert.same(
      { { "c5", "c6" }, { 1, -0.5 }, { "regressed", "improved" } },
      { tables.pluck(steps, "commit"), tables.pluck(steps, "change"), tables.pluck(steps, "verdict") }
    )
  end)

  it("is kept with a result by name, and a history without it says so", function()
    local repo = support.counting_repo(
      nil,
      'bench.detector { name = "blind", find = function() return {} end }\nbench.rule { detector = "blind" }'
    )
    repo:bench(0, "bench.lua")
    repo:commit { work = "200" }
    repo:bench(1, "bench.lua")
    assert.same({}, repo:json(0, "history bench.lua --metric work").series[1].steps)
    local report, stderr = repo:json(0, "history --metric work")
    assert.equal(1, #report.series[1].steps)
    contains(stderr, 'asks for the detector "blind"')
  end)

  for body, expected in pairs {
    ["return { 41 }"] = 'rules.lua:2: the detector "d" returned 41, which is no index of its 8 points',
    ["return { 2.5 }"] = "returned 2.5",
    ["return 3"] = "must return a list of indexes, not 3",
    ["\nreturn points[99].value"] = "rules.lua:3: attempt to index a nil value",
  } do
    it("is named with its line for: " .. body, function()
      local source = ('bench.detector { name = "d", find = function(points) %s end } bench.rule { detector = "d" }'):format(
        body
      )
      contains(select(2, series_with(support.folder(), source):bench(2, "history --rules rules.lua")), expected)
    end)
  end
end)

describe("a reporter", function()
  it("writes JUnit XML that a parser reads, with names as text", function()
    local more = ONLY_OWN .. [[bench.workload { name = "<b> & \"c\"", command = "test $(cat work) = 100", runs = 1 }]]
    local repo, load = with_example("junit", (support.counting_repo(nil, more)))
    repo:commit { work = "200" }
    local script = [[
import sys, xml.etree.ElementTree as tree
for test in tree.parse(sys.stdin).iter("testcase"):
    print(test.get("classname"), test.get("name"), [(one.tag, one.get("message")[:15]) for one in test])]]
    assert.equal(
      "count work [('failure', 'regressed +100%')]\n<b> & \"c\" run [('error', 'exit status 1')]",
      process.output({ "python3", "-c", script }, { input = repo:bench(3, "bench.lua --format junit " .. load) })
    )
  end)

  it("can stand in the recipe, and a wrong name is refused before anything is measured", function()
    local repo = support.counting_repo(
      nil,
      'bench.reporter { name = "status", render = function(report) return report:status() .. "\\n" end }'
    )
    contains(select(2, repo:bench(2, "bench.lua --format staus")), 'did you mean "status"')
    contains(select(2, repo:bench(2, "bench.lua --format ray")), 'there is no reporter "ray"')
    assert.is_nil(repo:read ".bench/results.db")
    assert.equal("0\n", (repo:bench(0, "bench.lua --format status")))
  end)

  it("that fails is named with its line, and the result is stored all the same", function()
    for body, expected in pairs {
      ["return {}"] = 'bench.lua:4: the reporter "r" must return a string, not a table',
      ['error "no"'] = "bench.lua:4: no",
    } do
      local repo =
        support.counting_repo(nil, ('bench.reporter { name = "r", render = function() %s end }'):format(body))
      contains(select(2, repo:bench(2, "bench.lua --format r")), expected)
      assert.equal(1, #repo:json(0, "export").results)
    end
  end)
end)

describe("the example", function()
  it("format reads its lines", function()
    local folder, load =
      with_example("score", support.folder { old = "SCORE a 90\n", new = "SCORE a 45\n", bad = "SCORE a x" })
    assert.equal(-0.5, row(folder:json(1, "compare old new " .. load), "a", "score").change)
    contains(select(2, folder:bench(2, "compare old bad " .. load)), 'the value of score is "x", not a number')
  end)

  it("publisher gets the report", function()
    local plan = 'bench.plan { publish = { { "log_file", path = ".git/log" } } }'
    local repo, load = with_example("log_file", (support.counting_repo(nil, plan)))
    assert.equal(repo:bench(0, "bench.lua " .. load), repo:read ".git/log")
  end)

  it("suite declares a workload", function()
    local folder, load = with_example("scripts", support.folder { ["b/one"] = "", ["b/two"] = "" })
    local report = folder:recipe('bench.scripts { folder = "b", runs = 1 }'):json(0, "bench.lua " .. load)
    assert.same({ "scripts/one", "scripts/two" }, tables.pluck(support.head(report).cases, "name"))
    contains(
      select(2, folder:recipe("bench.scripts {}"):bench(2, "list " .. load)),
      'bench.lua:2: scripts needs a "folder"'
    )
  end)

  it("endpoint answers", function()
    local server <close> = serving(with_example "has_result")
    assert.same({ stored = false }, server.ask("api/has/abc").json)
  end)
end)

describe("a file in an installation's plugins folder #uninstrumented", function()
  it("is a plugin, with no other file changed", function()
    local folder = support.folder { old = "SCORE a 90\n", new = "SCORE a 45\n" }
    local env = { BENCH = process.bench, EXAMPLES = support.root .. "/examples/plugins" }
    folder:sh(
      [[mkdir copy && cp -rL "${BENCH%/bin/bench}"/bin "${BENCH%/bin/bench}"/share copy && cd copy/share/bench/lua/plugins &&
      cp "$EXAMPLES/score.lua" formats && cp "$EXAMPLES/junit.lua" reporters]],
      env
    )
    contains(
      folder:sh "copy/bin/bench compare old new --format junit; test $? = 1",
      '<failure message="regressed -50.0%'
    )
  end)
end)
