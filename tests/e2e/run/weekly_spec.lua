-- The main job from end to end, and as cron runs it.
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local text = require "bench.util.text"
local contains, lacks, row, head = support.contains, support.lacks, support.row, support.head

describe("a weekly run on a C program", function()
  local function program(rounds, comment)
    return ("/* %s */\nint main(void) { for (volatile long i = 0; i < %d; i++); return 0; }\n"):format(
      comment or "",
      rounds
    )
  end

  it("names the case when a commit doubles the work, passes a comment, and obeys a rule", function()
    local repo, first = support.repo { ["spin.c"] = program(30000000) }
    local recipe = [[
      bench.project { name = "spin", repo = ".", ref = "main", build = "cc -o spin spin.c" }
      bench.workload { name = "spinning", command = { "./spin" } }
      bench.rule { metric = "wall_time", threshold = "30%" }
    ]]
    contains(repo:recipe(recipe):bench(0, "bench.lua"), "1 new benchmark")
    repo:commit({ ["spin.c"] = program(30000000, "a comment") }, "Comment")
    contains(repo:bench(0, "bench.lua"), "against " .. first:sub(1, 9))
    repo:commit({ ["spin.c"] = program(60000000) }, "Work twice as hard")
    local stdout = repo:bench(1, "bench.lua")
    assert.truthy(stdout:find "Work twice as hard.*Regressed\n  spinning +wall_time .* %+%d.*%[%+%d.*sign test")
    repo:recipe('bench.rule { case = "spin*", threshold = "900%" }', "lenient.lua")
    repo:bench(0, "bench.lua --force --rules lenient.lua")
    repo:recipe(recipe .. 'bench.rule { case = "spinning", ignore = true }'):bench(0, "bench.lua --force")
  end)
end)

describe("base = previous", function()
  it("measures the last measured commit again, beside the new one", function()
    local repo, first = support.counting_repo()
    local week_one = head(repo:json(0, "bench.lua"))
    repo:commit { work = "150" }
    local last = repo:commit { work = "200" }
    local report = repo:json(1, "bench.lua")
    assert.same({ first, last, "paired" }, { report.results[1].commit, head(report).commit, head(report).mode })
    assert.not_equal(week_one.id, report.comparisons[1].base)
    local found = row(report, "count", "work")
    assert.same(
      { 100, 200, 1, "regressed", true },
      { found.base, found.head, found.change, found.verdict, found.interesting }
    )
  end)

  it("raises no alarm when the machine drifted between two weeks", function()
    local repo = support.counting_repo(
      nil,
      [[
      bench.workload { name = "drift", command = 'echo "cost $SLOWNESS s lower" >> "$BENCH_METRICS"', runs = 12 }
      bench.rule { metric = "wall_time", ignore = true }
    ]]
    )
    repo:bench(0, "bench.lua", { env = { SLOWNESS = 1 } })
    repo:commit()
    assert.equal("unchanged", row(repo:json(0, "bench.lua", { env = { SLOWNESS = 3 } }), "drift", "cost").verdict)
  end)

  it("takes the first parent when nothing is measured, and skips a broken week", function()
    local repo = support.counting_repo 'build = "test ! -e broken"'
    local parent = repo:commit()
    local good = repo:commit()
    assert.equal(parent, repo:json(0, "bench.lua").results[1].commit)
    repo:commit { broken = "" }
    repo:bench(3, "bench.lua")
    repo:commit { broken = false }
    assert.equal(good, repo:json(0, "bench.lua").results[1].commit)
  end)

  it("decides case by case what is measured, and with which base", function()
    local repo, first = support.counting_repo(nil, support.COUNTING:gsub('"count"', '"other"'))
    repo:bench(0, "bench.lua")
    local second = repo:commit()
    repo:bench(0, "bench.lua -k count")
    repo:commit()
    local bases = repo:json(0, "bench.lua").results
    assert.same(
      { second, "count", first, "other" },
      { bases[1].commit, bases[1].cases[1].name, bases[2].commit, bases[2].cases[1].name }
    )
    local rest = head(repo:json(0, { "bench.lua", "--ref", second })).cases
    assert.same({ 1, "other" }, { #rest, rest[1].name })
  end)

  it("runs the two sides in pairs, in random order, with an environment of varying size", function()
    local repo = support.counting_repo(
      nil,
      [[
      bench.workload { name = "log", command = 'echo $(cat work) ${#BENCH_PADDING} ${#PWD} >> {recipe_dir}/.git/order', warmup = 0 }
      bench.rule { ignore = true }
    ]]
    )
    repo:commit { work = "200" }
    repo:bench(0, "bench.lua -k log --runs 40")
    local lines, firsts, paddings = repo:lines ".git/order", {}, {}
    assert.equal(80, #lines)
    for pair = 1, 80, 2 do
      local a, b = text.words(lines[pair]), text.words(lines[pair + 1])
      assert.same({ 300, a[2], a[3] }, { a[1] + b[1], b[2], b[3] })
      firsts[a[1]], paddings[a[2]] = true, true
    end
    assert.same({ ["100"] = true, ["200"] = true }, firsts)
    assert.is_true(#require("bench.util.tables").keys(paddings) > 20)
  end)
end)

describe("from cron", function()
  it("works with no environment from any folder, and with -q prints only news", function()
    local repo = support.counting_repo 'build = "true"'
    local cron = { inherit = false, cwd = "/", env = { BENCH_LOCK = os.getenv "BENCH_LOCK" } }
    local arguments = { repo.path .. "/bench.lua", "-q", "--runs", "3" }
    repo:write { ["bench.lua"] = repo:read "bench.lua" .. 'bench.rule { metric = "wall_time", ignore = true }' }
    assert.same({ "", "" }, { repo:bench(0, arguments, cron) })
    assert.same({ "", "" }, { repo:bench(0, arguments, cron) })
    repo:commit { work = "50" }
    assert.same({ "", "" }, { repo:bench(0, arguments, cron) })
    repo:commit { work = "60" }
    local stdout = repo:bench(1, arguments, cron)
    contains(stdout, "+20.0%")
    lacks(stdout, "\27")
  end)

  it("says that there is no new commit, unless forced or the command has changed", function()
    local repo = support.counting_repo()
    repo:bench(0, "bench.lua")
    contains(repo:bench(0, "bench.lua"), "no new commit")
    lacks(repo:bench(0, "bench.lua --force"), "no new commit")
    lacks(repo:bench(0, "bench.lua --base HEAD"), "no new commit")
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("cat work", "cat ./work") }
    lacks(repo:bench(0, "bench.lua"), "no new commit")
  end)

  it("makes a second copy wait its turn, and names the holder when it gives up", function()
    local repo =
      support.counting_repo 'build = "touch {recipe_dir}/.git/started; until [ -e {recipe_dir}/.git/go ]; do sleep 0.05; done"'
    local first <close> = repo:start "bench.lua"
    support.eventually(function()
      return repo:read ".git/started"
    end)
    assert.truthy(
      select(2, repo:bench(4, "bench.lua --lock-timeout 0.2")):find "gave up.*process %d+ %(.*bench bench.lua%)"
    )
    contains(select(2, repo:bench(4, "time true --lock-timeout 0.2")), "gave up waiting for the machine")
    local second <close> = repo:start("bench.lua", { stderr = repo.path .. "/.git/second" })
    support.eventually(function()
      return (repo:read ".git/second" or ""):find "waiting for the store"
    end)
    repo:write { [".git/go"] = "" }
    assert.equal(0, first:wait().code)
    contains(second:wait().stdout, "no new commit")
  end)

  it("lets a workload run a bench of its own", function()
    local folder = support
      .folder()
      :recipe 'bench.workload { name = "inner", command = { bench.process.bench, "time", "-r1", "--lock-timeout=1", "true" } }'
    folder:bench(0, "bench.lua --runs 1")
  end)

  it("reports failures with their output and log, and goes on", function()
    local folder = support.folder():recipe [[
      bench.workload { name = "fails", command = "seq 1000; echo the cause >&2; exit 4" }
      bench.workload { name = "hangs", command = "sleep 600", timeout = 0.3 }
      bench.workload { name = "reads", command = "cat" }
    ]]
    local stdout = folder:bench(3, "bench.lua -q --runs 2")
    assert.truthy(stdout:find "fails: exit status 4\n.*| 1000\n      | the cause\n.*hangs: timed out after 300 ms")
    contains(fs.read(stdout:match "log: ([^\n]+)"), "1\n2\n3\n")
    local cases = head(folder:json(0, "show")).cases
    assert.same({ "failed", "timeout", "ok" }, { cases[1].status, cases[2].status, cases[3].status })
    assert.is_nil(next(cases[1].metrics))
  end)

  for signal, status in pairs { INT = 130, TERM = 143, KILL = false } do
    it("leaves no process after SIG" .. signal .. (status and ", and keeps the finished cases" or ""), function()
      local repo = support.counting_repo(
        nil,
        [[
        bench.workload { name = "stuck", teardown = "touch {recipe_dir}/.git/torn",
          command = "test -e {recipe_dir}/.git/pid || { setsid sleep 600 & echo $! > {recipe_dir}/.git/pid; wait; }" }
      ]]
      )
      local script = 'echo $$ > .git/bench; exec "$0" bench.lua --runs 1'
      -- The outer shell outlives bench, so that only bench can have ended the workload.
      local outer = ("sh -c %s %s; echo $? > .git/status; sleep 600"):format(
        text.shell_quote(script),
        text.shell_quote(process.bench)
      )
      local _ <close> = process.start(outer, { cwd = repo.path })
      support.eventually(function()
        return tonumber(repo:read ".git/pid" or "")
      end)
      repo:sh("kill -" .. signal .. " $(cat .git/bench)")
      support.eventually(function()
        return tonumber(repo:read ".git/status" or "") and not support.is_running(tonumber(repo:read ".git/pid"))
      end)
      assert.equal(status or 137, tonumber(repo:read ".git/status"))
      assert.equal(status and "" or nil, repo:read ".git/torn")
      assert.equal(status and 1 or 2, #head(repo:json(0, "bench.lua --runs 1")).cases)
    end)
  end

  it("keeps tokens from builds and workloads, unless the recipe passes one on", function()
    local repo = support.counting_repo(
      [[build = 'test -z "$GITHUB_TOKEN$BENCH_TOKEN"']],
      [[
      bench.workload { name = "w", command = 'test "$GITHUB_TOKEN$BENCH_TOKEN" = b', env = { BENCH_TOKEN = os.getenv "BENCH_TOKEN" } }
    ]]
    )
    repo:bench(0, "bench.lua --runs 1", { env = { GITHUB_TOKEN = "a", BENCH_TOKEN = "b" } })
  end)
end)

describe("a result", function()
  it("keeps every run, the commit, the machine and the project's metadata", function()
    local repo, sha = support.counting_repo [[build = "echo 1.2 > version",
      metadata = function(build) return { version = bench.fs.read(build.dir .. "/version") } end]]
    local measured = head(repo:json(0, "bench.lua --runs 4"))
    for _, name in ipairs { "main", sha:sub(1, 8), measured.id } do
      assert.same(measured, head(repo:json(0, { "show", name })))
    end
    assert.same(
      { "1.2\n", "first", "Spec" },
      { measured.metadata.version, measured.commit_info.subject, measured.commit_info.author }
    )
    for field in ("cpu cores memory kernel governor load"):gmatch "%S+" do
      assert.not_nil(measured.machine[field])
    end
    for metric in ("wall_time cpu_time peak_rss"):gmatch "%S+" do
      assert.equal(4, #support.values(measured.cases[1], metric))
    end
    assert.truthy(repo:bench(0, "show"):find "run +wall_time +cpu_time.*\n +4 ")
  end)

  it("is stored although a rule or on_finish fails afterwards", function()
    local repo =
      support.counting_repo(nil, 'bench.rule { metric = "work", check = function(row) return row.typo > 1 end }')
    local last = repo:commit()
    contains(select(2, repo:bench(2, "bench.lua")), "bench.lua:4: attempt to compare")
    assert.equal(last, head(repo:json(0, "show")).commit)
  end)

  it("goes to on_finish and --output-dir", function()
    local repo = support.counting_repo(
      nil,
      'bench.plan { on_finish = function(report) print("got " .. report.comparisons[1].rows[1].case) end }'
    )
    contains(repo:bench(0, "bench.lua --output-dir out"), "got count")
    assert.equal(1, json.decode(repo:read "out/report.json").schema)
    contains(repo:read "out/report.md", "1 new benchmark")
  end)

  it("of a recipe without a repository is compared with the one before", function()
    local folder =
      support.folder({ work = "100" }):recipe(support.COUNTING .. 'bench.rule { metric = "wall_time", ignore = true }')
    assert.equal(json.null, head(folder:json(0, "bench.lua")).commit)
    assert.equal(0.5, row(folder:write({ work = "150" }):json(1, "bench.lua"), "count", "work").change)
  end)
end)

describe("on a terminal", function()
  local function on_terminal(repo, env)
    local command = text.shell_quote(process.bench) .. " bench.lua --force"
    return process.run({ "script", "-qec", command, "/dev/null" }, { cwd = repo.path, env = env }).stdout
  end

  it("there is colour, unless NO_COLOR is set, and a progress bar with the time left", function()
    local repo = support.counting_repo()
    repo:commit { work = "200" }
    local shown = on_terminal(repo, { TERM = "xterm" })
    contains(shown, "\27[31mRegressed")
    assert.truthy(shown:find "%[#+%-*%] 1/1  up to %d+:%d%d left")
    assert.falsy(on_terminal(repo, { TERM = "xterm", NO_COLOR = "1" }):find "\27%[%d+m")
  end)
end)

describe("an installation #uninstrumented", function()
  it("works from any prefix, wherever it is moved, and takes edits without a rebuild", function()
    local prefix = support.folder({}, "odd; prefix?")
    assert(
      process.output { "cmake", "--install", require("bench.host.system").prefix, "--prefix", prefix.path .. "/first" }
    )
    assert.equal(
      "",
      prefix:sh("mv first moved; find . -type l; grep -rlF " .. text.shell_quote(support.root .. "/") .. " . || true")
    )
    local repo, installed = support.counting_repo(), { prefix.path .. "/moved/bin/bench", "bench.lua", "--force" }
    repo:commit { work = "200" }
    assert.equal(1, process.run(installed, { cwd = repo.path }).code)
    prefix:sh [[sed -i 's/threshold = "1%"/threshold = "500%"/' moved/share/bench/lua/default_rules.lua]]
    assert.equal(0, process.run(installed, { cwd = repo.path }).code)
  end)
end)
