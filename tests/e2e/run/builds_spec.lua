-- Commits of every kind of repository, and their builds.
local fs = require "bench.fs"
local support = require "support"
local text = require "bench.util.text"
local contains, lacks, row, head = support.contains, support.lacks, support.row, support.head

local function work_of(report)
  local found = row(report, "count", "work")
  return { found.base, found.head }
end

local function with_recipe(folder, repo)
  return folder:recipe(("bench.project { name = 'p', repo = %q }\n"):format(repo or ".") .. support.COUNTING)
end

local function url_of(repo)
  return "file://" .. repo.path:gsub(" ", "%%20")
end

describe("the working tree", function()
  it("is measured with its changes, marked dirty, kept out of the history, and left untouched", function()
    local repo =
      support.counting_repo [[build = "test ! -e gone && test -x new/script && test ! -e ignored && touch built"]]
    repo:commit { [".gitignore"] = "ignored", ["new/script"] = "" }
    repo:sh "chmod +x new/script && touch gone && git add -A && git commit -qm more && git rm -q gone && echo 150 > work && touch ignored untracked"
    local state = "cat .git/HEAD; cksum .git/index; git for-each-ref; git count-objects; ls -A | grep -v .bench"
    local before = repo:sh(state)
    local report = repo:json(0, { "bench.lua", "--base", "none" })
    assert.same(
      { true, false, { 150, 150 } },
      { head(report).dirty, head(report).in_history, support.values(support.case(report), "work") }
    )
    assert.equal(before, repo:sh(state))
    assert.same({}, repo:json(0, "history").series)
    assert.same(
      { 175, 175 },
      support.values(support.case(repo:write({ work = "175" }):json(0, "bench.lua --base none")), "work")
    )
    lacks(repo:sh "git status --porcelain", ".bench")
  end)

  it("is compared with HEAD", function()
    local repo = support.counting_repo()
    repo:bench(0, "bench.lua")
    repo:commit { work = "110" }
    assert.same({ 110, 120 }, work_of(repo:write({ work = "120" }):json(1, "bench.lua")))
  end)
end)

describe("a build", function()
  local LOGGING = 'build = "git rev-parse HEAD >> {recipe_dir}/.git/built", '

  it("is its own repository, and is reused until its settings or toolchain change", function()
    local repo, sha =
      support.counting_repo(LOGGING .. 'build_key = bench.option("key", "a"), variants = { lto = { env = { X = 1 } } }')
    local function builds_after(arguments, env)
      repo:bench(0, "bench.lua --force " .. arguments, { env = env })
      return #repo:lines ".git/built"
    end
    assert.same({ 1, 1, 2, 3, 4 }, {
      builds_after "",
      builds_after "",
      builds_after "--set key=b",
      builds_after "--variant lto",
      builds_after("", { CFLAGS = "-O3" }),
    })
    local tools = support.folder { cc = "one" }
    tools:sh "chmod +x cc"
    local path = { PATH = tools.path .. ":" .. os.getenv "PATH" }
    assert.same({ 5, 5 }, { builds_after("", path), builds_after("", path) })
    tools:write { cc = "upgraded" }
    assert.equal(6, builds_after("", path))
    repo:commit()
    repo:bench(0, { "bench.lua", "--ref", sha, "--force", "--set", "key=c" })
    assert.equal(sha, repo:lines(".git/built")[7])
  end)

  it("that fails or times out is reported, stored and never reused", function()
    local repo = support.counting_repo [[build = 'echo no compiler; eval "$FAULT"', build_timeout = 2]]
    assert.truthy(
      repo
        :bench(3, "bench.lua", { env = { FAULT = "exit 9" } })
        :find "the build failed: exit status 9\n +| no compiler\n +log: /"
    )
    assert.equal("timeout", head(repo:json(3, "bench.lua", { env = { FAULT = "sleep 600" } })).status)
    assert.equal("ok", head(repo:json(0, "bench.lua")).status)
  end)

  it("of the base that fails leaves the head measured", function()
    local repo = support.counting_repo 'build = "test -e fixed"'
    repo:commit { fixed = "" }
    local report = repo:json(3, "bench.lua")
    assert.same({ "failed", "ok" }, { report.results[1].status, head(report).status })
  end)

  it("is removed, the least recently used first, past the stated size", function()
    local repo = support.counting_repo(LOGGING .. 'max_build_size = "3.5MB"')
    repo:sh "head -c 1000000 /dev/urandom > ballast"
    for _ = 1, 5 do
      repo:commit()
      repo:bench(0, "bench.lua --base none")
    end
    assert.equal("3", repo:sh "ls -d .bench/builds/*/ | wc -l")
    repo:bench(0, "bench.lua --base HEAD~2")
    assert.equal(5, #repo:lines ".git/built")
    contains(repo:bench(0, "gc --max-build-size 1"), "removed 3 builds")
    assert.equal(5, #repo:json(0, "history --metric work").series[1].points)
  end)
end)

describe("a store whose path has a colon", function()
  for field, variable in pairs {
    ['path = { "bin" }'] = "$PATH",
    ['env = { PYTHONPATH = "{build}/lib" }'] = "$PYTHONPATH",
  } do
    it("is refused where the build would drop out of " .. variable, function()
      contains(
        select(2, support.counting_repo(field):bench(2, "bench.lua --store .git/job:1")),
        "cannot go into " .. variable
      )
    end)
  end

  it("serves any other recipe", function()
    local report = support.counting_repo('env = { DATA_PATH = "{build}" }'):json(0, "bench.lua --store .git/job:1")
    assert.same({ 100, 100 }, support.values(support.case(report), "work"))
  end)
end)

describe("an overlay", function()
  it("gives both sides the head's benchmarks; a case that only the head can run is added", function()
    local repo = support.repo { work = "100", ["benchmarks/scale"] = "1", ["benchmarks/old"] = "" }
    repo:recipe [[
      bench.project { repo = ".", overlay = { "benchmarks/" } }
      bench.workload { name = "count", command = 'test ! -e benchmarks/old && echo "work $(($(cat work) * $(cat benchmarks/scale))) lower exact" >> "$BENCH_METRICS"' }
      bench.workload { name = "new", command = "cat feature" }
    ]]
    repo:commit { ["benchmarks/scale"] = "3", ["benchmarks/old"] = false, feature = "" }
    local report = repo:json(0, "bench.lua --runs 1")
    assert.same({ 300, 300 }, work_of(report))
    assert.equal("added", row(report, "new", "wall_time").verdict)
    local printed = repo:bench(0, "bench.lua --runs 1 --force")
    assert.equal(1, select(2, printed:gsub("only the head can run it", "")))
    assert.truthy(require("bench.fs").exists(printed:match "only the head[^\n]*\n +log: ([^\n]*)"))
    assert.same({ 500, 500 }, work_of(repo:write({ ["benchmarks/scale"] = "5" }):json(0, "bench.lua --runs 1")))
  end)

  it("is left out of a base that does not build with it", function()
    local repo = support.repo { work = "100", needs = "work" }
    repo:recipe [[
      bench.project { repo = ".", overlay = { "needs" }, build = "cat $(cat needs)" }
      bench.workload { name = "count", command = 'echo "work $(cat work) lower exact" >> "$BENCH_METRICS"' }
    ]]
    repo:commit { work = "200", needs = "feature", feature = "" }
    assert.same({ 100, 200 }, work_of(repo:json(1, "bench.lua --runs 1 --base HEAD~1")))
  end)
end)

describe("a repository", function()
  local origin, first
  before_each(function()
    origin, first = support.repo { work = "100" }
    origin:sh "git tag -a v1 -m v1"
    origin:commit { work = "110" }
    origin:commit { work = "120" }
  end)

  for name, clone in pairs {
    ["a shallow clone"] = "git clone -q --depth 1 $URL .",
    ["a blobless clone"] = "git clone -q --filter=blob:none $URL .",
    ["a treeless clone"] = "git clone -q --filter=tree:0 $URL .",
    ["a sparse checkout"] = "git clone -q $URL . && git sparse-checkout set --no-cone /nothing",
    ["a linked worktree"] = 'git clone -q $URL ../main && git -C ../main worktree add -q --detach "$PWD"',
  } do
    it("can be " .. name, function()
      local folder = support.folder()
      folder:sh(clone, { URL = url_of(origin) })
      assert.same({ 110, 120 }, work_of(with_recipe(folder):json(1, "bench.lua")))
      assert.same({ 100, 120 }, work_of(folder:json(1, "bench.lua --base v1")))
    end)
  end

  it("that is a fresh shallow clone each week still finds last week's commit", function()
    local store = support.folder().path
    with_recipe(origin):bench(0, { "bench.lua", "--store", store, "--ref", first })
    local folder = support.folder()
    folder:sh("git clone -q --depth 1 $URL .", { URL = url_of(origin) })
    assert.same({ 100, 120 }, work_of(with_recipe(folder):json(1, { "bench.lua", "--store", store })))
  end)

  it("that is shallow and cannot be deepened is an error, with git's reason", function()
    local folder = with_recipe(support.folder())
    folder:sh(
      "git clone -q --depth 1 $URL .git/clone && git -C .git/clone remote set-url origin /gone",
      { URL = url_of(origin) }
    )
    for _, flags in ipairs { "", "--date today", "--range HEAD~2..HEAD", "--base HEAD~1" } do
      local _, stderr = folder:bench(2, "bench.lua --repo .git/clone " .. flags)
      contains(stderr, "'/gone' does not appear to be a git repository")
      contains(stderr, "fetch-depth: 0")
    end
  end)

  it("can be a URL, which is fetched anew each time, with any ref", function()
    local folder = with_recipe(support.folder(), url_of(origin))
    assert.same({ 110, 120 }, work_of(folder:json(1, "bench.lua")))
    origin:commit { work = "90" }
    assert.same({ 120, 90 }, work_of(folder:json(0, "bench.lua")))
    origin:sh "git checkout -q --detach v1"
    origin:commit { work = "70" }
    origin:sh "git update-ref refs/pull/1/head HEAD && git checkout -q main"
    local report = folder:json(0, "bench.lua --ref refs/pull/1/head --merge-base main")
    assert.same({ { 100, 70 }, false }, { work_of(report), head(report).in_history })
    contains(select(2, folder:bench(2, "bench.lua --ref mian")), 'no commit "mian"; did you mean "main"?')
  end)

  it("keeps a URL's credentials out of messages and the store", function()
    local url = ("http://user:hunter2@127.0.0.1:%d/r.git"):format(require("bench.host.system").free_port())
    local folder = with_recipe(support.folder())
    local _, stderr = folder:bench(3, { "bench.lua", "-vv", "--repo", url })
    contains(stderr, "cannot fetch http://127.0.0.1")
    lacks(stderr .. folder:sh "grep -r hunter2 .bench || true", "hunter2")
  end)

  it("can use SHA-256", function()
    local repo = support.folder()
    repo:sh "git init -q --object-format=sha256"
    repo:commit { work = "100" }
    repo:commit { work = "50" }
    assert.same({ 100, 50 }, work_of(with_recipe(repo):json(0, "bench.lua")))
    assert.same({ 100, 50 }, work_of(with_recipe(support.folder(), url_of(repo)):json(0, "bench.lua")))
  end)

  it("has each commit's own submodules, whether or not they are checked out", function()
    local outer = support.repo {}
    local relative = "../../" .. fs.name(fs.parent(origin.path)) .. "/" .. fs.name(origin.path)
    outer:sh(
      ("git submodule -q add %s lib && git -C lib checkout -q v1 && ln -s lib/work work"):format(
        text.shell_quote(relative)
      )
    )
    outer:commit()
    outer:sh "git -C lib checkout -q main"
    outer:commit()
    assert.same({ 100, 120 }, work_of(with_recipe(outer):json(1, "bench.lua")))
    assert.same({ 100, 120 }, work_of(with_recipe(support.folder(), url_of(outer)):json(1, "bench.lua")))
    assert.same({ 120, 130 }, work_of(outer:write({ ["lib/work"] = "130" }):json(1, "bench.lua")))
  end)

  it("has only the submodules that the recipe names", function()
    local outer = support.repo {}
    outer:sh('git submodule -q add "$ORIGIN" lib && git submodule -q add "$ORIGIN" data', { ORIGIN = origin.path })
    outer:commit()
    for field, count in pairs { [""] = 2, ['submodules = { "l*" }'] = 1, ["submodules = {}"] = 0 } do
      outer:recipe(
        ([[bench.project { repo = ".", ref = "main", %s }
        bench.workload { name = "w", timing = false, command = 'echo n $(ls */work | wc -l) > "$BENCH_METRICS"' }]]):format(
          field
        )
      )
      assert.same({ count }, support.values(support.case(outer:json(0, "bench.lua --base none --force")), "n"))
    end
  end)
end)
