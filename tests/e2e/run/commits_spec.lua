local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"

local contains, row = support.contains, support.row

local function heads(report)
  return tables.filter(report.results, function(result)
    return result.role == "head"
  end)
end

local function commits(report)
  return tables.pluck(heads(report), "commit")
end

local function planned(repo, flags, options)
  return tables.pluck(repo:json(0, "bench.lua --dry-run " .. flags, options).work or {}, "commit")
end

-- Each comparison as { base's commit, head's commit }.
local function pairs_of(report)
  local by_id = tables.index(report.results, "id")
  return tables.map(report.comparisons, function(comparison)
    return { by_id[comparison.base].commit, by_id[comparison.head].commit }
  end)
end

describe("the commits", function()
  it("of a day are those of that UTC day, in any time zone", function()
    local repo = support.folder():recipe('bench.project { repo = "." }' .. support.COUNTING)
    repo:sh "git init -q"
    local shas = tables.map({
      "2026-03-01T23:59:59Z",
      "2026-03-01T19:00:00-05:00",
      "2026-03-03T12:59:59+13:00",
      "2026-02-01T00:00:00Z", -- a wrong clock
      "2026-03-02T12:00:00Z",
      "2026-03-03T00:00:00Z",
    }, function(date)
      return repo:commit({ work = "1" }, date, date)
    end)
    for _, zone in ipairs { "UTC0", "AAA-14", "BBB+11" } do
      assert.same({ shas[2], shas[3], shas[5] }, planned(repo, "--date 2026-03-02", { env = { TZ = zone } }))
    end
    assert.is_false(fs.exists(repo.path .. "/.bench/results.db"))
    contains(repo:bench(0, "bench.lua --date 2026-03-09"), "no commits")
    contains(select(2, repo:bench(2, "bench.lua --date 2026-02-30")), "must be YYYY-MM-DD")
  end)

  it("follow first parents unless all are asked for, and can be sampled", function()
    local repo, first = support.counting_repo()
    repo:sh "git checkout -q -b side"
    local side = repo:commit { other = "x" }
    repo:sh "git checkout -q main"
    local shas = { repo:commit(), repo:commit { work = "50" }, repo:commit(), repo:commit() }
    shas[5] = repo:sh "git merge -q --no-edit side && git rev-parse HEAD"
    assert.same(shas, planned(repo, "--range " .. first .. "..main"))
    assert.is_true(tables.contains(planned(repo, "--all-commits --range " .. first .. "..main"), side))
    local sampled = repo:json(0, "bench.lua --sample 3 --range " .. first .. "..")
    assert.same({ { first, shas[1] }, { shas[1], shas[3] }, { shas[3], shas[5] } }, pairs_of(sampled))
    contains(repo:bench(0, "history --metric work"), "-50.0%, improved, in the 2 commits up to it")
  end)

  it("that are new are fetched first: the tip, then all since, in a shallow clone too", function()
    local origin = support.repo { work = "1" }
    origin:commit()
    local clone = support.folder()
    clone:sh('git clone -q --depth 1 "file://$FROM" .', { FROM = origin.path })
    clone:recipe('bench.project { repo = ".", ref = "origin/main" } bench.plan { new = true }' .. support.COUNTING)
    assert.same({ origin:sh "git rev-parse HEAD" }, commits(clone:json(0, "bench.lua")))
    local later = { origin:commit(), origin:commit() }
    assert.same(later, commits(clone:json(0, "bench.lua")))
    contains(clone:bench(0, "bench.lua"), "no commits")
    assert.equal(4, #planned(clone, "--date today") + #planned(clone, "--date yesterday"))
  end)

  for kind, breakage in pairs { build = { broken = "x" }, workload = { crash = "x" } } do
    it("go on past a broken " .. kind .. ", and compare with the last good one", function()
      local repo, first = support.counting_repo 'build = "test ! -e broken"'
      repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("'echo", "'test ! -e crash && echo") }
      local good = repo:commit()
      repo:commit(breakage)
      repo:commit()
      local mended = repo:commit { broken = false, crash = false, work = "200" }
      local report = repo:json(3, "bench.lua --range " .. first .. "..HEAD")
      assert.same({ found = 4, measured = 2, skipped = 0, failed = 2 }, report.summary)
      assert.same({ good, mended }, table.remove(pairs_of(report)))
      assert.is_true(tables.index(report.comparisons[#report.comparisons].rows, "metric").work.interesting)
      contains(repo:bench(3, "bench.lua --range " .. first .. "..HEAD"), "0 measured, 2 skipped, 2 failed")
    end)
  end

  it("go on past one at which a function of the recipe fails", function()
    local repo =
      support.counting_repo 'metadata = function(build) assert(not bench.fs.exists(build.dir .. "/odd"), "too odd") end'
    repo:commit { odd = "" }
    repo:commit { odd = false }
    local last = repo:commit()
    local report, stderr = repo:json(2, "bench.lua --range HEAD~3..HEAD")
    assert.equal(last, support.head(report).commit)
    contains(stderr, "too odd")
  end)

  it("that were measured before a kill are not measured again", function()
    local repo, first =
      support.counting_repo 'build = "test ! -e slow || test -e {recipe_dir}/.git/hurry || { touch {recipe_dir}/.git/building; sleep 600; }"'
    local shas = { repo:commit(), repo:commit { slow = "" }, repo:commit() }
    local command = "bench.lua --range " .. first .. "..HEAD"
    local job <close> = repo:start(command)
    support.eventually(function()
      return repo:read ".git/building"
    end)
    support.kill(repo, "KILL")
    job:wait()
    repo:write { [".git/hurry"] = "" }
    local report = repo:json(0, command)
    assert.same(shas, commits(report)) -- the first was measured, and never reported
    assert.same({ found = 3, measured = 2, skipped = 1, failed = 0 }, report.summary)
  end)
end)

describe("variants", function()
  local PROJECT = [[build = "echo {flags} $MORE | tr -d ' ' > work", flags = "1", env = { MORE = "0" },
    variants = { big = { flags = "2", env = { MORE = "5" } } }]]

  it("set flags and variables, and can be compared side by side", function()
    local repo = support.counting_repo(PROJECT)
    local both = heads(repo:json(0, "bench.lua --variant default,big"))
    assert.same({ 10, 25 }, { both[1].cases[1].metrics.work.values[1], both[2].cases[1].metrics.work.values[1] })
    assert.equal(1.5, row(repo:json(1, "bench.lua --across variant=default"), "count", "work").change)
  end)

  it("are built incrementally in folders that never move", function()
    local build =
      'incremental = true, build = "echo $PWD >> history; test $(sort -u history | wc -l) = 1 && cp source work"'
    local repo = support.counting_repo(build)
    repo:sh "git rm -q work"
    for number = 1, 6 do
      repo:commit { source = tostring(100 - number * 10) }
    end
    local report = repo:json(0, "bench.lua --range HEAD~5..HEAD")
    for index, comparison in ipairs(report.comparisons) do
      local work = tables.index(comparison.rows, "metric").work
      assert.same({ 100 - index * 10, 90 - index * 10 }, { work.base, work.head })
    end
    assert.equal("3 3", repo:sh "cat .bench/builds/*/history | uniq -c | awk '{print $1}' | xargs")
  end)
end)

describe("a run", function()
  it("says when the machine behind an environment's name has changed", function()
    local repo = support.counting_repo()
    local earlier = support.result({ c = { m = { 1 } } }, { environment = "ci", machine = { cpu = "an older one" } })
    repo:write { [".git/old.json"] = require("bench.json").encode { schema = 1, results = { earlier } } }
    repo:bench(0, "import .git/old.json")
    contains(repo:bench(0, "bench.lua --environment ci"), "the machine has changed: cpu an older one → ")
    support.lacks(repo:bench(0, "bench.lua --environment ci --force"), "has changed")
  end)

  it("writes each commit's reports, and gc removes old files but no measurement", function()
    local repo = support.counting_repo(
      'build = "echo compiling"',
      [[bench.workload { name = "profile", command = "cat work > {scratch}/a.svg", artifacts = "{scratch}/*.svg", timing = false }
        bench.workload { name = "bad", command = "echo oops; false", timing = false }]]
    )
    local last = repo:commit { work = "7" }
    local head = support.head(repo:json(3, "bench.lua --range HEAD~1..HEAD --output-dir .git/out"))
    local folder, artifact = repo:sub(".git/out/" .. last), support.case({ results = { head } }, "profile").artifacts[1]
    assert.same(
      { "7", "compiling\n", "oops" },
      { folder:read(artifact), folder:read "logs/build.log", folder:sh "cat logs/*bad*head*" }
    )
    contains(folder:read "report.md", "oops")
    contains(folder:read "report.json", head.id)
    repo:bench(0, "import .git/out --store .git/other")
    assert.equal("7", repo:read(".git/other/" .. artifact))
    repo:sh "find .bench/logs .bench/artifacts -type f -exec touch -d '8 days ago' {} +"
    contains(repo:bench(0, "gc"), "and 0 artifacts")
    assert.same({ {}, "7" }, { fs.list(repo.path .. "/.bench/logs"), repo:read(".bench/" .. artifact) })
    repo:sh "find .bench/artifacts -type f -exec touch -d '31 days ago' {} +"
    contains(repo:bench(0, "gc"), "and 1 artifact")
    assert.same(head.cases, support.head(repo:json(0, "show")).cases)
  end)

  it("with --jobs builds, and runs untimed cases, at once, but times alone", function()
    -- Each waits until it has company, so this ends only if they do run at once.
    -- All of them sleep, since the base is measured anew if its build used other programs than the head's.
    local repo = support.counting_repo(
      [[build = "sh {recipe_dir}/meet.sh {recipe_dir}/.git/built", build_timeout = 60]],
      [[bench.workload { name = "untimed", command = "sh {recipe_dir}/meet.sh {recipe_dir}/.git/ran", timing = false, timeout = 60 }
        bench.workload { name = "timed", runs = 2, command = "mkdir {recipe_dir}/.git/busy && sleep 0.05 && rmdir {recipe_dir}/.git/busy" }
        bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    )
    repo:commit { ["meet.sh"] = 'echo >> "$1"; until sleep 0.02 && [ $(wc -l < "$1") -ge 2 ]; do :; done' }
    local shas = { repo:commit(), repo:commit { work = "200" } }
    local report = repo:json(1, "bench.lua --range HEAD~2..HEAD --jobs 2")
    assert.same(shas, commits(report))
    assert.equal("\n\n\n", repo:read ".git/ran") -- the two heads, and the first one's base
  end)
end)

describe("shards", function()
  for name, flags in pairs { commit = "--range HEAD~4..HEAD", case = "--ref HEAD" } do
    it("by " .. name .. " are joined into what one run gives", function()
      local repo = support.sharded_repo()
      repo:start("bench.lua --store .git/plain " .. flags):wait()
      for index = 1, 5 do
        local command = "bench.lua %s --shard %d/5 --store .git/s%d --output-dir .git/parts/%d"
        assert.is_true(repo:start(command:format(flags, index, index, index)):wait().code <= 1)
      end
      local _, stderr = repo:bench(2, "import .git/parts/1 .git/parts/2 .git/parts/4 .git/parts/5")
      contains(stderr, "part 3/5")
      assert.equal(name == "case", #repo:json(0, "export").results == 0)
      repo:bench(0, "import .git/parts")
      assert.same(support.essence(repo:json(0, "export --store .git/plain")), support.essence(repo:json(0, "export")))
      assert.same({}, repo:json(0, "import .git/parts").imported)
      assert.same({}, repo:json(0, "bench.lua " .. flags).results)

      -- A store that has the joined results from elsewhere gains nothing from their parts.
      local joined = repo:bench(0, "export")
      repo:write({ [".git/joined.json"] = joined }):bench(0, "import .git/joined.json --store .git/copy")
      assert.same({}, repo:json(0, "import .git/parts --store .git/copy").imported)
      assert.equal(#repo:json(0, "export").comparisons, #repo:json(0, "export --store .git/copy").comparisons)
    end)
  end
end)
