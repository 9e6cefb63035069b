local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local serving = require "support.server"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains = support.needing(it, pending), support.contains
local HAS_BROWSER = { "sh", "-c", 'command -v chromium && test -d "$0/node_modules/playwright-core"', support.root }
local HOSTILE = "</script><img src=x onerror=alert(1)>"

local function data(folder, name)
  return json.decode(folder:read("site/data/" .. name .. ".js"):match '^receive%("[^"]*",(.*)%);\n$')
end

local function walk(url, case, metric, name)
  local pictures = os.getenv "BENCH_SCREENSHOTS" and os.getenv "BENCH_SCREENSHOTS" .. "/" .. name
  local outcome = process.run(
    { "node", support.root .. "/tests/browser/walk.mjs", url, case, metric, pictures },
    { timeout = 600 }
  )
  assert(outcome.ok, outcome.stderr)
  return outcome.stdout
end

local function site_of(folder)
  folder:bench(0, "report --html site")
  return "file://" .. folder.path .. "/site/index.html"
end

describe("the site", function()
  local function imported(values)
    local lines = { "commit,case,metric,value,unit" }
    for name, list in pairs(values) do
      for index, value in ipairs(list) do
        lines[#lines + 1] = ("c%d,%s,time,%s,s"):format(index, name, value)
      end
    end
    local folder = support.folder { ["h.csv"] = table.concat(lines, "\n") }
    folder:bench(0, "import h.csv")
    return folder
  end

  it("leads with what still stands, worst first", function()
    local folder = imported {
      mended = { 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 1, 1 },
      small = { 1, 1, 1, 1, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2 },
      large = { 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3 },
      last = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 },
      accepted = { 1, 1, 1, 1, 9, 9, 9, 9, 9, 9, 9, 9 },
    }
    folder:bench(0, "accept -k accepted --note fine")
    site_of(folder)
    local concerns = data(folder, "index").concerns
    assert.same(
      { { "large", "last", "small" }, { "c8", "c12", "c5" } },
      { tables.pluck(concerns, "case"), tables.pluck(concerns, "commit") }
    )
  end)

  it("keeps to the rules that the recipe had, also without the recipe", function()
    local repo = support.counting_repo(nil, 'bench.rule { threshold = "60%" }')
    repo:commit { work = "150" }
    repo:commit { work = "600" }
    repo:bench(1, "bench.lua --range HEAD~2..HEAD")
    repo:commit { work = "900" }
    repo:bench(0, "bench.lua")
    site_of(repo)
    assert.same(
      { 3 },
      tables.map(data(repo, "index").concerns, function(concern)
        return concern.metric == "work" and math.floor(concern.change + 0.5) or nil
      end)
    )
  end)

  it("does not replace someone else's page", function()
    local folder = imported({ a = { 1 } }):write { ["site/index.html"] = "mine" }
    contains(select(2, folder:bench(2, "report --html site")), "did not write")
  end)

  it("is published with a results repository", function()
    local remote = support.folder()
    remote:sh "git init -q --bare"
    support
      .counting_repo(nil, ('bench.plan { publish = { { "repository", url = %q, html = true } } }'):format(remote.path))
      :bench(0, "bench.lua")
    contains(remote:sh "git show main:data/index.js", '"metric":"work"')
  end)
end)

describe("in a browser", function()
  it_with(HAS_BROWSER, "a project's own history can be followed, from disk and from the server", function()
    local repo = support.folder({}, "own")
    repo:sh "git init -q && echo bench.lua > .git/info/exclude && git remote add origin git@forge.invalid:o/r.git"
    repo:recipe(([[bench.project { name = %q, repo = ".", build = "test ! -e broken", variants = { lto = {} } }
      bench.workload { name = %q, params = { size = { 1, 2, 8 } }, artifacts = "work", runs = 3, warmup = 0,
        trace = true, command = 'test ! -e slow || sleep 0.25; echo "work $(($(cat work) * {size})) count lower exact" >> "$BENCH_METRICS"' }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]):format(HOSTILE, HOSTILE))
    for number = 0, 11 do
      repo:commit(
        { work = number < 7 and "100" or "150", broken = number == 3 and "", slow = number == 11 and "" },
        HOSTILE
      )
    end
    repo:bench(3, "bench.lua --range HEAD~11..HEAD --variant all")
    local server <close> = serving(repo)
    for _, url in ipairs { site_of(repo), server.url } do
      local shown = walk(url, HOSTILE .. "[size=8]", "work", "own")
      for _, words in ipairs { HOSTILE, "against size", "Trace of the last run", "Artifacts: work" } do
        contains(shown, words)
      end
    end
    contains(data(repo, "timeline-0")[1].url, "https://forge.invalid/o/r/commit/")
    assert.is_true(data(repo, "timeline-0")[3].failed)
  end)

  local samples = support.shared .. "/samples"
  local it_samples = fs.is_folder(samples) and it_with or function(_, name, spec)
    pending(name, spec)
  end
  local function imported(path, last)
    local folder = support.folder({}, "samples")
    local paths = tables.map(fs.list(path), function(name)
      return name <= last and path .. "/" .. name or nil
    end)
    folder:start(tables.extend({ "import" }, paths)):wait()
    return site_of(folder)
  end

  it_samples(HAS_BROWSER, "Ray's regression is found", function()
    walk(imported(samples .. "/ray", "2.7.0"), "benchmarks/many_actors.json", "dashboard_p95_latency_ms", "ray")
  end)

  it_samples(HAS_BROWSER, "CPython's fallen hit rate is found", function()
    local url = imported(samples .. "/pystats/weekly", "pystats-2023-04-10")
    contains(walk(url, "pystats", "opcode[25].hit_rate", "pystats"), "Specialisation by family")
  end)
end)
