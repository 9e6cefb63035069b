-- What a pull request's code can reach, and what becomes of secrets. All of them here are made up.
local fs = require "bench.fs"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local has_landlock = require("bench.host.process").landlock_version() >= 3

-- A project whose branch "change" runs a script of its own, as its build and as its workload.
local function proposal(script, project, workload)
  local home = support.folder { [".netrc"] = "made-up-netrc", ["data/input"] = "7" }
  local repo = home:sub "project"
  repo:sh "git init -q && echo bench.lua > .git/info/exclude && git config http.extraheader made-up-header"
  repo:recipe(
    ([[bench.project { name = "p", repo = ".", ref = "main", build = "sh work.sh", %s }
    bench.workload { name = "w", timing = false, command = "sh work.sh {scratch}", %s }
    bench.rule { metric = "peak_*", ignore = true }
    bench.plan { pull_request = bench.option("proposed", true), merge_base = bench.option("proposed", true) and "main" or nil }]]):format(
      project or "",
      workload or ""
    )
  )
  repo:commit { ["work.sh"] = "true" }
  repo:sh "git checkout -q -b change"
  repo:commit { ["work.sh"] = script }
  local env =
    { HOME = home.path, GITHUB_TOKEN = "made-up-token", CLOUD_SECRET_KEY = "made-up-key", OUTSIDE = home.path }
  return repo, { env = env }, home
end

describe("a pull request's code", function()
  local it = has_landlock and it or pending

  it("reads no credentials, from files, variables or bench's own processes", function()
    local repo, options = proposal [[
      [ -n "$BENCH_METRICS" ] || exit 0
      read -r _ _ _ bench _ < /proc/$PPID/stat
      read -r _ _ _ above _ < /proc/$bench/stat
      seen=$({ env; cat /proc/$PPID/environ /proc/$bench/environ /proc/$above/environ "$OUTSIDE/.netrc" "$OUTSIDE/project/.git/config"; } | tr '\0' '\n' | grep -c made-up)
      echo "seen $seen" >> "$BENCH_METRICS"]]
    local function seen()
      return support.values(support.case(repo:json(0, "bench.lua --ref change", options)), "seen")[1]
    end
    assert.equal(0, seen())
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub('name = "p",', "%0 isolate = false,") }
    assert.is_true(seen() >= 4)
  end)

  it("changes nothing but its own folders, and has a home that works", function()
    local repo, options, home = proposal [[
      for file in "$OUTSIDE/new" "$OUTSIDE/.netrc" "$OUTSIDE/project/bench.lua" "$OUTSIDE/project/.bench/results.db" "$OUTSIDE"/project/.bench/builds/*/work.sh; do
        (echo spoilt > "$file"; rm -f "$file") 2> /dev/null
      done
      set -e
      mkdir -p "$HOME/.cache/tool" && touch "$HOME/.cache/tool/entry" "$(mktemp)" own && git rev-parse HEAD
      printf 'int main(void) { return 0; }' > a.c && cc a.c && ./a.out]]
    repo:bench(0, "-q bench.lua --set proposed=false", options)
    local before = home:sh "cat .netrc project/bench.lua project/.bench/builds/*/work.sh; ls project/.bench/builds"
    repo:bench(0, "-q bench.lua --ref change", options)
    assert.equal(
      before,
      home:sh "cat .netrc project/bench.lua project/.bench/builds/*/work.sh; ls project/.bench/builds"
    )
    assert.same({ ".netrc", "data", "project" }, fs.list(home.path))
    assert.same({ true, true }, tables.pluck(repo:json(0, "export").results, "isolated"))
  end)

  it("cannot make bench follow a link for it", function()
    local repo, options, home = proposal(
      [[
      [ -n "$1" ] || exit 0
      ln -s "$OUTSIDE/.netrc" kept.txt
      ln -sf "$OUTSIDE/.netrc" "$BENCH_METRICS"
      rmdir "$1" && ln -s "$OUTSIDE/data" "$1"]],
      nil,
      'artifacts = "*.txt", warmup = 1'
    )
    local outcome = repo:start("bench.lua --ref change --output-dir .git/out", options):wait()
    lacks(
      outcome.stdout .. outcome.stderr .. repo:sh "grep -Rs made-up .git/out .bench/artifacts .bench/logs; true",
      "made-up"
    )
    assert.equal("7", home:read "data/input")
  end)

  it("gets the folders that the recipe names, its datasets, and its marks", function()
    local repo, options, home = proposal(
      [[
      [ -n "$1" ] || exit 0
      set -e
      echo start > "$BENCH_MARKS"; read -r _ < "$BENCH_MARKS_REPLY"
      echo "input $(cat "$OUTSIDE/data/input")" >> "$BENCH_METRICS"
      touch "$OUTSIDE/out/written" "$1/scratch"
      echo stop > "$BENCH_MARKS"; read -r _ < "$BENCH_MARKS_REPLY"]],
      'isolate = { read = "../data", write = "../out" }',
      'dir = "../disk", dataset = bench.dataset { name = "d", dir = "../disk", prepare = "echo 1 > made" }'
    )
    home:sub "out"
    assert.same({ 7 }, support.values(support.case(repo:json(0, "bench.lua --ref change", options)), "input"))
    assert.equal("", home:read "out/written")
  end)

  it("does not hold back the recipe's own publisher", function()
    local repo, options, home = proposal "true"
    local publisher =
      [[bench.publisher { name = "own", send = function() assert(bench.process.run('cp "$HOME/.netrc" "$HOME/sent"').ok) end }]]
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("bench.plan {", publisher .. ' %0 publish = "own",') }
    repo:bench(0, "-q bench.lua --ref change", options)
    assert.equal("made-up-netrc", home:read "sent")
  end)
end)

describe("a kernel that cannot isolate", function()
  it("gets a refusal if a token is present, and else a warning", function()
    local repo, options = proposal "true"
    local function run(env)
      local without =
        "strace -o /dev/null -e trace=landlock_create_ruleset -e inject=landlock_create_ruleset:error=ENOSYS"
      local command =
        tables.flatten(require("bench.util.text").words(without), { process.bench, "bench.lua", "--ref", "change" })
      return process.run(command, { cwd = repo.path, env = tables.merge(options.env, env) })
    end
    local refused, warned = run(), run { GITHUB_TOKEN = false, GITLAB_TOKEN = false }
    assert.same({ 2, 0 }, { refused.code, warned.code })
    contains(refused.stderr, "isolate = false")
    lacks(refused.stderr, "building")
    contains(warned.stderr, "cannot be isolated here")
  end)
end)

describe("a secret", function()
  it("reaches neither a report, the store nor the results repository", function()
    local repo = support.sized_repo(
      'publish = { { "repository", url = ".git/results" } }',
      [[bench.workload { name = "get", timing = false, params = { url = { "https://u:made-up-1@example.invalid/x" } }, command = "true {url}" }
        bench.workload { name = "db", timing = false, command = "echo no $DB; false", metadata = { at = "redis://:made-up-3@h" } }]],
      'metadata = { token = os.getenv "GITHUB_TOKEN" }'
    )
    repo:sh "git init -q --bare .git/results"
    local options = { env = { DB = "postgres://u:made-up-2@db.invalid/x", GITHUB_TOKEN = "made-up-4" } }
    local stdout, stderr = repo:bench(3, "-v bench.lua --output-dir .git/out", options)
    contains(stdout, "postgres://u@db.invalid/x")
    repo:write { [".git/a.csv"] = "case,value\namqp://u:made-up-5@h,1\n" }
    repo:bench(0, "import .git/a.csv")
    lacks(
      stdout .. stderr .. repo:sh "grep -Rsa -o made-up-. .git/out .bench; git -C .git/results log -p --all",
      "made-up"
    )
    assert.same({ "db" }, repo:json(0, "bench.lua --dry-run", options).work[1].cases)
  end)
end)
