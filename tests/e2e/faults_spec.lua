local db = require "bench.db"
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local released = require "support.released"
local support = require "support"
local tables = require "bench.util.tables"

local contains, it_with = support.contains, support.needing(it, pending)

local function assert_sound(folder, store)
  local path = ("%s/%s/results.db"):format(folder.path, store or ".bench")
  local database <close> = assert(db.open(path))
  assert.same({ { integrity_check = "ok" } }, database:query "PRAGMA integrity_check")
  assert.same({}, database:query "PRAGMA foreign_key_check")
end

-- The processes whose environment has the mark.
local function marked(mark)
  return tables.filter(fs.list "/proc", function(pid)
    return (fs.read("/proc/" .. pid .. "/environ") or ""):find(mark, 1, true)
  end)
end

local function csv_of(name, commits)
  local lines = { "commit,case,value,project" }
  for index = 0, commits * 20 - 1 do
    lines[#lines + 1] = ("%d,case%d,%d,%s"):format(index // 20, index % 20, index, name)
  end
  return table.concat(lines, "\n")
end

describe("after kill -9 at random moments", function()
  it("of run, import, gc and publish, all that is stored is whole, and the next call works", function()
    math.randomseed(support.seed)
    local remote, repo = support.folder(), support.repo { work = "0" }
    remote:sh "git init -q --bare"
    repo:sh "echo '*.csv\nbench.lua' > .git/info/exclude"
    -- A half-made build or dataset would give another number.
    repo:recipe(
      ([[bench.project { name = "p", repo = ".", build = "echo 1 >> built; sleep 0.02; echo $(cat work) >> built" }
      local data = bench.dataset { name = "d", key = bench.option("round", 0), prepare = "echo 1 >> made; sleep 0.02; echo 2 >> made" }
      bench.workload { name = "w", dataset = data, runs = 2, warmup = 0,
        command = '(setsid sleep 600 &); echo "sum $(($(cat built {dataset}/made | paste -sd +))) exact" >> "$BENCH_METRICS"' }
      bench.rule { ignore = true }
      bench.plan { publish = { { "repository", url = %q } } }]]):format(remote.path)
    )
    local mark, reported, killed = "FAULTS_" .. require("bench.core.result").new_id(), {}, 0
    local took = {}
    local function attempt(kind, arguments, may_kill)
      local began, seconds = process.now(), may_kill and ("%.4f"):format(0.001 + math.random() * took[kind]) or "600"
      -- The shell waits until nothing has the mark, since this spec's own spawner would end what is left.
      local script = [[env "${MARK}_SET=1" timeout --foreground -s KILL "$@"; status=$?
        while grep -qsa "${MARK}_SET" /proc/[0-9]*/environ; do sleep 0.01; done; exit $status]]
      local command = tables.extend({ "sh", "-c", script, "sh", seconds, process.bench }, arguments)
      local outcome = process.run(command, { cwd = repo.path, env = { MARK = mark }, timeout = 300 })
      assert(
        outcome.code == 0 or may_kill and (outcome.code == 137 or outcome.code == 124),
        (outcome.problem or "") .. outcome.stderr
      )
      took[kind], killed = may_kill and took[kind] or process.now() - began, killed + (outcome.ok and 0 or 1)
      local said = json.decode(outcome.stdout) or {}
      tables.extend(reported, said.imported or tables.pluck(said.results or {}, "id"))
    end
    local round = 0
    while killed < support.rounds(20) do
      round = round + 1
      repo:commit({ work = tostring(round), ["h.csv"] = csv_of("p" .. round, 30) }, tostring(round))
      local may_kill = round % 10 ~= 1
      attempt("run", { "bench.lua", "--format=json", "--set", "round=" .. round // 3 }, may_kill)
      attempt("import", { "import", "h.csv", "--format=json" }, may_kill)
      attempt("publish", { "publish", "bench.lua", reported[2] }, may_kill)
      attempt("gc", { "gc", "--max-build-size", round % 2 == 0 and "1" or "1GiB" }, may_kill)
      assert_sound(repo)
    end
    attempt("run", { "bench.lua", "--format=json", "--force" })
    local stored, sizes = repo:json(0, "export").results, {}
    for _, result in ipairs(stored) do
      sizes[result.project] = (sizes[result.project] or 0) + #result.cases
      local sum = result.project == "p" and 4 + (tonumber(result.commit_info.subject) or 0)
      assert.same(sum and { sum, sum }, sum and support.values(result.cases[1], "sum"))
    end
    for project, size in pairs(sizes) do
      assert(project == "p" or size == 600, project)
    end
    for _, id in ipairs(reported) do
      assert(tables.index(stored, "id")[id], id)
    end
    remote:sh "git fsck --no-dangling"
  end)
end)

describe("a store", function()
  it_with(
    "unshare --mount mount -t tmpfs none /mnt",
    "on a full disk gives 4, keeps what it had, and works once there is room",
    function()
      local repo = support.counting_repo()
      repo:write { [".git/h.csv"] = csv_of("big", 300), [".git/disk/.keep"] = "" }
      local script =
        [[mount -t tmpfs -o size=4m none .git/disk && export BENCH_STORE=.git/disk/store && "$0" -q bench.lua || exit
      for room in 0 8 24 64; do
        cat /dev/zero > .git/disk/filler; truncate -s -${room}K .git/disk/filler
        "$0" import .git/h.csv; echo $?
        "$0" -q bench.lua --force --set unused=1 > /dev/null; [ $? -ge 3 ] || echo stored >&2
      done
      rm .git/disk/filler; "$0" -q import .git/h.csv && "$0" -q bench.lua --force && cp -r $BENCH_STORE .git/copy]]
      local outcome = process.run({ "unshare", "--mount", "sh", "-c", script, process.bench }, { cwd = repo.path })
      assert.same({ true, "4\n4\n4\n4\n" }, { outcome.ok, outcome.stdout }, outcome.stderr)
      contains(outcome.stderr, "disk is full")
      support.lacks(outcome.stderr, "internal error")
      assert_sound(repo, ".git/copy")
      -- A measurement that found room in a file, and none in the database, is stored by the last run.
      local count = #repo:json(0, "export --store .git/copy").results
      assert.is_true(count >= 302 + select(2, outcome.stderr:gsub("\nstored", "")) and count <= 306)
    end
  )

  it("that is read-only can be read, and refuses a run with the cause", function()
    local repo = support.counting_repo()
    repo:bench(0, "bench.lua")
    repo:write({ [".git/h.csv"] = csv_of("p", 1) }):sh "chmod -R a-w .bench"
    local function as_user(...)
      -- Root may write anywhere, until it gives that right up.
      local prefix = require("bench.host.system").uid == 0 and { "setpriv", "--bounding-set=-dac_override" } or {}
      return process.run(tables.extend(prefix, { process.bench, ... }), { cwd = repo.path })
    end
    for _, command in ipairs { { "show" }, { "history", "-v" }, { "export" } } do
      contains(as_user(table.unpack(command)).stdout, "count")
    end
    for _, outcome in ipairs { as_user("bench.lua", "--force"), as_user("import", ".git/h.csv") } do
      assert.equal(4, outcome.code)
      assert.truthy(outcome.stderr:find "readonly" or outcome.stderr:find "Permission denied", outcome.stderr)
    end
    assert.equal(1, #repo:json(0, "export").results)
  end)

  it("takes eight writers at once, from its first moment", function()
    local repo, jobs = support.counting_repo(), {}
    for index = 1, 8 do
      repo:write { [".git/" .. index .. ".csv"] = csv_of("p" .. index, 50) }
    end
    for index = 1, 8 do
      jobs[index] = repo:start(index > 2 and "import .git/" .. index .. ".csv" or "bench.lua --environment e" .. index)
    end
    for _, job in ipairs(jobs) do
      assert(job:wait().ok, job:wait().stderr)
    end
    assert_sound(repo)
    assert.equal(302, #repo:json(0, "export").results)
  end)

  it("of format version 2 opens whole, with its findings and what it owes", function()
    local repo = support.folder()
    local database <close> = assert(db.open(repo.path .. "/results.db"))
    assert(database:exec(fs.read(support.root .. "/tests/fixtures/store-2.sql")))
    local expected = json.decode(fs.read(support.root .. "/tests/fixtures/store-2.json"))
    assert.same(expected.export, released.without_decisions(repo:json(0, "export --store .")))
    assert.same(
      expected.findings,
      tables.map(repo:json(0, "findings --all --store .").findings, function(finding)
        return { finding.id, finding.state, finding.commit }
      end)
    )
    repo:recipe 'bench.project { name = "p" } bench.workload { name = "other", command = "true", timing = false }'
    contains(repo:bench(1, "-q bench.lua --store ."), "+100%")
  end)

  it("of format version 1 opens whole", function()
    local folder = support.folder()
    local database <close> = assert(db.open(folder.path .. "/results.db"))
    assert(database:exec(fs.read(support.root .. "/tests/fixtures/store-1.sql")))
    assert.same(
      json.decode(fs.read(support.root .. "/tests/fixtures/store-1.json")),
      released.without_decisions(folder:json(0, "export --store ."))
    )
    assert.same({ 100, 150 }, tables.pluck(folder:json(0, "history --metric work --store .").series[1].points, "value"))
  end)
end)

describe("a history", function()
  local function values(repo)
    return tables.pluck(repo:json(0, "history --metric work").series[1].points, "value")
  end

  it("goes on from the common ancestor of a force-pushed branch, and drops what is gone", function()
    local origin = support.repo { work = "100" }
    local folder = support.folder():recipe(
      ("bench.project { repo = %q } bench.plan { new = true }"):format("file://" .. origin.path) .. support.COUNTING
    )
    folder:bench(0, "bench.lua")
    origin:commit { work = "200" }
    origin:commit { work = "300" }
    folder:bench(1, "bench.lua")
    origin:sh "git reset -q --hard HEAD~2"
    origin:commit { work = "90" }
    local row = support.row(folder:json(0, "bench.lua"), "count", "work")
    assert.same({ 100, 90 }, { row.base, row.head })
    assert.same({ 100, 90 }, values(folder))
    assert.equal(4, #tables.pluck(folder:json(0, "export").comparisons, "head"))
    -- And back again.
    origin:sh "git reset -q --hard HEAD@{2}"
    contains(folder:bench(0, "bench.lua"), "no commits")
    assert.same({ 100, 200, 300 }, values(folder))
  end)

  it_with("faketime --version", "keeps its order, and times stay true, when the clock jumps", function()
    local repo = support.counting_repo(nil, 'bench.workload { name = "nap", command = "sleep 0.01", runs = 1 }')
    local function run_at(clock, ...)
      local command = { "faketime", "-f", clock, process.bench, "bench.lua", "--threshold=1000%", "--format=json", ... }
      return json.decode(
        assert(process.output(command, { cwd = repo.path, env = { FAKETIME_DONT_FAKE_MONOTONIC = "1" } }))
      )
    end
    run_at "+400d"
    repo:commit({ work = "110" }, "second", "2001-01-01T00:00:00Z")
    run_at "-400d"
    repo:commit { work = "120" }
    -- An hour passes at every look at the clock.
    local seconds = support.values(support.case(run_at "@2030-01-01 00:00:00 i3600", "nap"), "wall_time")[1]
    assert.is_true(seconds >= 0.01 and seconds < 600)
    assert.same({ 100, 110, 120 }, values(repo))
    local again = support.head(run_at("-800d", "--force")).id
    assert.equal(again, table.remove(repo:json(0, "history --metric work").series[1].points).result)
  end)
end)

describe("a function of the recipe that never returns", function()
  local LOOP = 'function() bench.fs.write("looping", "") while true do pcall(string.rep, "x", 9) end end'
  for name, fields in pairs {
    parse = "runs = 1, parse = " .. LOOP,
    setup = "runs = 1, setup = " .. LOOP,
    stop = "stop = " .. LOOP,
    ["parse, with --jobs"] = "timing = false, parse = " .. LOOP,
  } do
    it("in " .. name .. " ends at the first signal, and is no failed case", function()
      local folder, has_jobs = support.folder(), name:find "jobs"
      folder:recipe(support.COUNTING .. ('bench.workload { name = "w", command = "true", %s }'):format(fields))
      local job <close> = folder:start(has_jobs and "bench.lua --jobs 2" or "bench.lua", { timeout = 120 })
      support.eventually(function()
        return folder:read "looping"
      end)
      support.kill(folder, "TERM")
      assert.equal(143, job:wait().code)
      local stored = folder:json(0, "export").results[1] or { cases = {} }
      assert.same(has_jobs and {} or { "count" }, tables.pluck(stored.cases, "name"))
    end)
  end
end)

describe("a system call that fails #uninstrumented", function()
  local folder
  lazy_setup(function()
    folder = support.folder()
    folder:sh('cc -o refuse "$SOURCE"', { SOURCE = support.root .. "/tests/support/refuse.c" })
  end)
  local RUN = 'print(require("bench").process.run({ "sleep", "0.1" }, { sync = { "/" }, counters = true }).problem)'
  for _, case in ipairs {
    { "prctl", RUN, "cannot watch sleep, since prctl failed: Input/output error" },
    { "signalfd", RUN, "since signalfd failed" },
    { "pipe2", RUN, "since pipe2 failed" },
    { "syncfs", RUN, "cannot flush what was written to the disk" },
    { "readdir", RUN, "cannot list the processes in /proc" },
    { "readdir", 'print(require("bench").fs.list "/")', "nil\t/: Input/output error" },
  } do
    it("is reported: " .. case[3], function()
      contains(folder:sh { "./refuse", case[1], process.bench, "exec", "-e", case[2] }, case[3])
    end)
  end
end)

describe("a workload that misbehaves", function()
  local function run(status, fields)
    local folder = support.folder():recipe(('bench.workload { name = "w", runs = 1, warmup = 0, %s }'):format(fields))
    local outcome = folder:start("bench.lua"):wait()
    assert.equal(status, outcome.code, outcome.stderr)
    assert.is_true(fs.size(folder.path) < 20 << 20)
    return outcome.stdout, outcome
  end

  it("by printing gigabytes costs little memory and disk #uninstrumented", function()
    local stdout, outcome = run(3, 'command = "head -c 3000000000 /dev/zero; echo; echo last words; false"')
    contains(stdout, "| last words")
    assert.is_true(outcome.counts.peak_rss < 100 << 20)
  end)

  it("by reading standard input gets its end", function()
    run(0, 'command = "cat"')
  end)

  it("by ignoring SIGTERM, in a daemon too, is ended", function()
    local mark = "FAULTS_" .. require("bench.core.result").new_id()
    contains(
      run(
        3,
        ([[command = "trap '' TERM; (setsid sleep 600 &); sleep 600", timeout = 0.3, env = { %s = 1 }]]):format(mark)
      ),
      "timed out"
    )
    assert.same({}, marked(mark))
  end)

  it("is ended even if its spawner is killed", function()
    local mark, folder = "FAULTS_" .. require("bench.core.result").new_id(), support.folder()
    folder:recipe(([[bench.workload { name = "w", runs = 1, warmup = 0, env = { %s = 1 },
      command = "sleep 600 & sleep 0.1; kill -9 $PPID; wait" }]]):format(mark))
    -- From a shell that stays, since this spec's own spawner would end what is left.
    local _ <close> = process.start(
      { "sh", "-c", '"$0" bench.lua > said 2>&1; echo $? > status; exec sleep 600', process.bench },
      { cwd = folder.path }
    )
    support.eventually(function()
      return folder:read "status" == "3\n" and #marked(mark) == 0
    end)
    contains(folder:read "said", "the spawner was killed")
  end)

  it("by writing rubbish as metrics fails with the line", function()
    contains(run(3, [[command = 'printf "a 1\\n\\377\\033[2J x\\n" > "$BENCH_METRICS"']]), "line 2 of $BENCH_METRICS")
    contains(run(3, [[command = 'truncate -s 5G "$BENCH_METRICS"']]), "at most 16 MiB")
    contains(run(3, [[command = 'mkfifo "$BENCH_METRICS"']]), "must be a file")
  end)
end)

describe("names with spaces, quotes and other letters", function()
  it("work in any locale", function()
    local repo = support.counting_repo(
      nil,
      [[bench.workload { name = "naïve \"日本\" it's", params = { x = { "ü 1,5" } }, timing = false,
      command = 'test {x} = "ü 1,5" && echo "größe 1.5 lower" > "$BENCH_METRICS"' }]]
    )
    for _, locale in ipairs { "C", "C.UTF-8", "de_DE.ISO-8859-1", "tr_TR.UTF-8" } do
      local report = repo:json(0, "bench.lua --force", { env = { LC_ALL = locale } })
      assert.same({ 1.5 }, support.values(support.case(report, 'naïve "日本" it\'s[x=ü 1,5]'), "größe"))
    end
  end)
end)
