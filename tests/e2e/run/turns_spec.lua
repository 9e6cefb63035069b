-- Calibrated samples, and workers that take them as turns. The harnesses here report times that they make up.
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

local function project(files, fields)
  local repo = support.folder()
  repo:sh "git init -q && echo 'bench.lua\nasked' > .git/info/exclude"
  repo:recipe(([[bench.project { repo = "." }
    bench.rule { metric = "peak_*", ignore = true }
    bench.workload { name = "s", format = "go", env = { ASKED = "{recipe_dir}/asked" }, %s }]]):format(fields))
  repo:commit(files)
  return repo
end

describe("a workload with a sample_time", function()
  local HARNESS = [[echo "$BENCH_COMMIT $1" >> "$ASKED"
    for name in $(cat names); do echo "Benchmark$name 1 $(($(cat each) + $(cat fixed) / ${1%x})) ns/op"; done]]
  local FIELDS =
    'command = "sh harness.sh {benchtime}", discover = "echo A", sample_time = 0.2, runs = 2, confirm = false'

  local function iterations(report)
    return tables.map(report.results, function(result)
      return result.cases[1].iterations
    end)
  end

  it("asks both sides for the iterations that fill it on the slower one", function()
    local repo = project({ ["harness.sh"] = HARNESS, names = "A", each = "1000", fixed = "0" }, FIELDS)
    local base, head = repo:sh "git rev-parse HEAD", repo:commit { each = "1024" }
    local count = math.floor(0.2 / 1024e-9)
    assert.same({ count, count }, iterations(repo:json(0, "bench.lua")))
    local asked = repo:lines "asked"
    assert.same(
      { [("%s %dx"):format(base, count)] = true, [("%s %dx"):format(head, count)] = true },
      { [asked[#asked]] = true, [asked[#asked - 1]] = true }
    )
  end)

  it("makes the sample long beside a preparation that the harness counts", function()
    local repo = project({ ["harness.sh"] = HARNESS, names = "A", each = "1000", fixed = "40000000" }, FIELDS)
    assert.near(4e5, iterations(repo:json(0, "bench.lua"))[1], 1e4)
  end)

  it("gives a time where one run has several benchmarks", function()
    local harness = 'echo "$1" >> "$ASKED"; echo BenchmarkA/small 1 5 ns/op; echo BenchmarkA/large 1 5000000 ns/op'
    local repo = project({ ["harness.sh"] = harness }, FIELDS)
    repo:bench(0, "bench.lua")
    assert.same({ "1x", "0.2s", "0.2s" }, repo:lines "asked")
  end)

  it("leaves git's own braces alone", function()
    local repo = project(
      {},
      'command = "test $(git rev-parse HEAD^{commit}) = $BENCH_COMMIT && echo BenchmarkA 1 5 ns/op", runs = 1'
    )
    assert.equal("ok", support.case(repo:json(0, "bench.lua")).status)
  end)
end)

describe("a worker", function()
  -- Its luck is the same in all of its turns.
  local WORKER = [[exec 3<>"$BENCH_TURNS/requests" 4<>"$BENCH_TURNS/replies"
    luck=$(sh luck.sh)
    while read -r request <&3; do
      case $request in *output*)
        sh turn.sh || exit
        echo "$BENCH_COMMIT $$ $PYTHONHASHSEED" >> "$ASKED"
        output=${request#*\"output\":\"}
        echo "BenchmarkA 1 $(($(cat each) + luck)) ns/op" > "${output%%\"*}"
      esac
      echo 4096 >&4
    done]]
  local FIELDS = 'command = "false", worker = "sh worker.sh", output = "{scratch}/out", discover = "echo A; echo B", '

  local function with_worker(fields, luck)
    return project(
      { ["worker.sh"] = WORKER, ["turn.sh"] = "", ["luck.sh"] = luck or "echo 0", each = "1000" },
      FIELDS .. fields
    )
  end

  local function processes(repo, commit)
    return tables.group(
      tables.map(repo:lines "asked", function(line)
        return line:match("^" .. commit .. " (.*)$")
      end),
      tostring
    )
  end

  it("serves many turns and benchmarks, beside others, and ends with the run", function()
    local repo = with_worker("runs = 16", "sleep 0.3; echo 0")
    local base, head = repo:sh "git rev-parse HEAD", repo:commit()
    local case = support.case(repo:json(0, "bench.lua"), "s/B")
    assert.same({ 16, 4096 }, { #support.values(case, "wall_time"), support.values(case, "peak_rss")[1] })
    local of_base, of_head = processes(repo, base), processes(repo, head)
    assert.same({ 8, 8 }, { #of_base, #of_head })
    for index, turns in ipairs(of_head) do
      assert.equal(of_base[index][1]:match "%d+$", turns[1]:match "%d+$")
      assert.is_false(support.is_running(tonumber(turns[1]:match "^%d+")))
    end
    assert.same({}, require("bench.fs").list(repo.path .. "/.bench/tmp"))
  end)

  it("is new for each pair of a confirmation, so that the luck of a few is no alarm", function()
    -- The head's first eight processes are slow, and no later one.
    local repo = with_worker "runs = 16"
    repo:commit {
      ["luck.sh"] = 'sleep 0.3; echo >> "$ASKED.count"; [ $(wc -l < "$ASKED.count") -le 8 ] && echo 200 || echo 0',
    }
    local row = support.row(repo:json(0, "bench.lua -k A"), "s/A", "wall_time")
    assert.same({ "unchanged", false }, { row.verdict, row.confirmed })
    assert.near(0.2, row.first_change, 1e-9)
    repo:sh "rm asked*"
    local head = repo:commit { each = "1500" }
    local report = repo:json(1, "bench.lua -k A --ref HEAD --base HEAD~2 --no-confirm")
    assert.same({ 16, 8 }, { support.case(report).runs, #processes(repo, head) })
  end)

  it("that dies or hangs fails its case, with its log, and the next case gets another", function()
    local repo = with_worker "runs = 2, timeout = 2"
    repo:commit { ["turn.sh"] = '[ -e "$ASKED.died" ] || { touch "$ASKED.died"; echo no disk; exit 7; }' }
    local report = repo:json(3, "bench.lua --ref HEAD")
    local failure = support.case(report, "s/A").failure
    assert.same(
      { "exit status 7", "no disk", "ok" },
      { failure.message, failure.output, support.case(report, "s/B").status }
    )
    repo:commit { ["turn.sh"] = "sleep 600" }
    local case = support.case(repo:json(3, "bench.lua -k A --ref HEAD"))
    assert.same({ "timeout", "timed out after 2 s" }, { case.status, case.failure.message })
  end)

  it("is not used where the workload counts on a new process", function()
    local repo = with_worker 'runs = 1, before_each = "true"'
    contains(repo:bench(3, "bench.lua -k A"), "exit status 1")
  end)
end)

describe("a precision", function()
  it("ends a case once a change of that size is ruled out, unless one shows", function()
    local within = require("bench.judge.stopping").within
    local function decided(change, low, high)
      return within({ decided = false, undecided = { { change = change, interval = { low, high } } } }, 0.06).decided
    end
    assert.same(
      { true, false, false },
      { decided(0.01, -0.03, 0.05), decided(0.01, -0.03, 0.07), decided(0.03, -0.01, 0.05) }
    )
  end)
end)
