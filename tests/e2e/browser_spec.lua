local dashboard = require "support.dashboard"
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local served = require "support.served"
local serving = require "support.server"
local summary = require "bench.report.summary"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local it_with, contains, lacks = support.needing(it, pending), support.contains, support.lacks
local HAS_BROWSER, read, site_of = dashboard.HAS_BROWSER, dashboard.read, dashboard.site
local HOSTILE = "</script><img src=x onerror=alert(1)>"
local STEP = { 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2 }

local function walk(url, case, metric, name, browser)
  local pictures = os.getenv "BENCH_SCREENSHOTS" and os.getenv "BENCH_SCREENSHOTS" .. "/" .. name
  return dashboard.browse("walk", { url, case, metric, pictures }, { env = { BROWSER = browser } })
end

-- Holds the front page, and Compare for some pairs, against the command line.
local function check_against_terminal(folder, urls, pairs_to_compare)
  local hashes = tables.map(pairs_to_compare, function(pair)
    return ("#/compare?base=%s&head=%s"):format(pair[1], pair[2])
  end)
  local views = tables.map(urls, function(url)
    return read(url, tables.extend(tables.slice(hashes, 1), { "#/" }))
  end)
  for index, pair in ipairs(pairs_to_compare) do
    local verdict = folder:start({ "compare", pair[1], pair[2] }):wait().stdout:match "([^\n]*)\n$"
    local rows =
      json.decode(folder:start({ "compare", pair[1], pair[2], "--format", "json" }):wait().stdout).comparisons[1].rows
    local regressed = tables.map(rows, function(row)
      local cells = row.interesting
        and row.verdict == "regressed"
        and { row.metric .. " " .. row.case, summary.change(json.without_nulls(row)), units.format(row.head, row.unit) }
      return cells and table.concat(cells, "|") or nil
    end)
    for _, own in ipairs(views) do
      assert.equal(verdict, own[index].verdict)
      local shown = tables.index(
        tables.map(own[index].rows, function(cells)
          return { name = cells[3] == "regressed" and table.concat({ cells[1], cells[2], cells[6] }, "|") }
        end),
        "name"
      )
      for _, name in ipairs(regressed) do
        assert(shown[name], name)
      end
    end
  end
  for _, own in ipairs(views) do
    assert.same(tables.pluck(folder:json(0, "findings").findings, "id"), own[#own].open)
    assert.same(tables.pluck(folder:json(0, "findings --all").findings, "id"), own[#own].findings)
  end
  return views[1]
end

describe("in a browser", function()
  it_with(HAS_BROWSER, "a project's history can be followed: from disk, over TLS, in Firefox and by touch", function()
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
    local server <close> = serving(repo, dashboard.tls(repo))
    local site = site_of(repo)
    local ways = { { site, "firefox" }, { server.url, "chromium" }, { site, "chromium" }, { server.url, "firefox" } }
    for _, way in ipairs(tables.slice(ways, 1, support.is_exhaustive and 4 or 2)) do
      local shown = walk(way[1], HOSTILE .. "[size=8]", "work", "own", way[2])
      for _, words in ipairs { HOSTILE, "against size", "Trace of the last run", "Artifacts: work" } do
        contains(shown, words)
      end
    end
    dashboard.browse("touch", { server.url })
    local commits = dashboard.data(repo, "timeline-" .. dashboard.data(repo, "index").projects[1].scopes[1].id).commits
    contains(commits[1].url, "https://forge.invalid/o/r/commit/")
    assert.is_true(commits[3].failed)
  end)

  it_with(HAS_BROWSER, "measured results read as in the terminal, with failures and an acceptance", function()
    local repo, first = support.sized_repo(
      nil,
      'bench.workload { name = "c", timing = false, command = "test ! -e crash" }',
      'build = "test ! -e broken || { echo no such header; exit 1; }"'
    )
    local accepted, worse = repo:commit { a = "150" }, repo:commit { b = "200" }
    local crashing, broken = repo:commit { crash = "" }, repo:commit { broken = "" }
    repo:bench(3, { "bench.lua", "--range", first .. "..HEAD" })
    repo:bench(0, { "accept", accepted, "--note", "the price of checksums" })
    local server <close> = serving(repo)
    local views = check_against_terminal(
      repo,
      { site_of(repo), server.url },
      { { first, accepted }, { accepted, worse }, { worse, crashing }, { crashing, broken } }
    )
    contains(views[1].text, "accepted: the price of checksums")
    contains(views[2].verdict, "1 regression")
    contains(views[4].text, "no such header")
    lacks(views[4].text, "removed")
    local alone = support.sized_repo()
    alone:bench(0, "bench.lua")
    local other <close> = serving(alone)
    assert.equal("Nothing was compared. Pick another result as the base.", read(other.url, { "#/compare" })[1].verdict)
    local far = ("#/compare?base=%s&head=%s"):format(accepted, crashing)
    views = read(site_of(repo), { far, "#/result/" .. crashing })
    assert.same({ "These values are not judged", "c" }, { views[1].verdict, views[2].case })
    contains(repo:bench(3, views[1].text:match "\nbench (compare [^\n]*)"), "1 regression, 1 failure")
    contains(read(server.url, { far })[1].verdict, "1 regression, 1 failure")
  end)

  it_with(HAS_BROWSER, "a series that was measured in pairs is drawn without the machine's drift", function()
    local repo = support.repo { work = "100" }
    repo:recipe [[bench.project { repo = ".", ref = "main" }
      bench.workload { name = "c", runs = 12, warmup = 0,
        command = 'echo "cost $(($(cat work) * $(cat "{recipe_dir}/.git/slowness") + $$ % 2)) lower" >> "$BENCH_METRICS"' }
      bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    -- The last commit costs half as much again, but the machine is then four times as fast.
    for _, step in ipairs { { "100", "400" }, { "100", "400" }, { "150", "100" } } do
      repo:commit { work = step[1] }
      repo:write { [".git/slowness"] = step[2] }
      repo:start("bench.lua"):wait()
    end
    local first, last = repo:bench(0, "history"):match "(%d+) → (%d+)"
    assert.near(1.5, last / first, 0.01)
    local url = site_of(repo)
    local views = read(url, { "#/", "#/series/" .. dashboard.data(repo, "index").projects[1].series[1].id })
    contains(views[1].text, last .. " · lower is better")
    contains(views[2].text, last .. " (measured as 1500")
  end)

  it_with(HAS_BROWSER, "no filter makes it say that all is well", function()
    local many = {}
    for number = 1, 310 do
      many["case" .. number] = support.series_of(320, function(index)
        return index > number + 4 and 3 or 1
      end)
    end
    local folder = dashboard.imported(many, "a"):write { ["b.csv"] = dashboard.csv({ only = STEP }, "b") }
    folder:bench(0, "import b.csv")
    local views = read(site_of(folder), { "#/", "#/?project=b", "#/?project=b&q=nothing", "#/?project=gone" })
    assert.same({ 311, 1 }, { #views[1].open, #views[2].open })
    contains(views[3].text, "The search or a filter hides 1")
    lacks(views[3].text .. views[4].text, "No regression is open")
  end)

  it_with(HAS_BROWSER, "an open tab follows the store, accepts a finding, and tells of a revoked token", function()
    local folder = dashboard.imported({ x = STEP }, "m"):write { ["a.csv"] = dashboard.csv({ x = STEP }, "a") }
    local reader, writer = folder:bench(0, "token add reader --read-only"), folder:bench(0, "token add writer")
    local server <close> = serving(folder, "--private " .. dashboard.tls(folder))
    local options = { cwd = folder.path, env = { BENCH = process.bench } }
    dashboard.browse("team", { server.url, text.trim(reader), text.trim(writer) }, options)
  end)

  it_with(HAS_BROWSER, "an uploaded finding has its explanation and flame graph", function()
    local folder = support.folder()
    local token = text.trim(folder:bench(0, "token add ci"))
    local server <close> = serving(folder)
    local repo = support.counting_repo(
      nil,
      dashboard.PROFILER .. ('bench.plan { explain = true, publish = { { "server", url = %q } } }'):format(server.url)
    )
    repo:commit({ work = "150" }, "slower")
    repo:bench(1, "bench.lua --range HEAD~1..HEAD", { env = { BENCH_TOKEN = token } })
    local id = repo:json(0, "findings").findings[1].id
    for _, url in ipairs { server.url, site_of(repo) } do
      local view = read(url, { "#/finding/" .. id })[1]
      contains(view.text, "Why count work regressed")
      assert.same({ "+50", "parse", "parse" }, { view.rows[2][1], view.rows[2][3], view.frames[3] })
    end
  end)

  it_with(HAS_BROWSER, "a service's result shows the latencies of both sides", function()
    local repo = served("", "runs = 2, warmup = 0, confirm = false, load = { url = url, rate = 100, duration = 0.3 }")
    repo:start("bench.lua --base HEAD~1"):wait()
    local head, base = repo:sh "git rev-parse HEAD", repo:sh "git rev-parse HEAD~1"
    local compare = ("#/compare?base=%s&head=%s&case=w&metric=latency_p50"):format(base, head)
    local views = read(site_of(repo), { "#/result/" .. head, compare })
    contains(views[1].text, "The runs' latency_p50")
    for _, view in ipairs(views) do
      for _, words in ipairs { "The distribution of latency", "base (60 samples)", "head (60 samples)", "p99: base " } do
        contains(view.text, words)
      end
      contains(view.text, "\tp50\tp90\tp99\tmax")
      contains(view.text:match "\nhead %(60 samples%)[^\n]*", view.text:match "p99: base [^,]*, head ([^\n]*)")
    end
  end)

  it_with({ "node", "--version" }, "numbers are spelt as in the terminal", function()
    local cases = {}
    for _, unit in ipairs { "s", "B", "B/s", "ratio", "", "count", "ops/s" } do
      for _, digits in ipairs { 0, 1, 1.125, 1.375, 1.005, 9.9949, 9.996, 9.9996, 2.5, -3.14159, 1.024, 6.25 } do
        for power = -18, 22 do
          cases[#cases + 1] = (unit ~= "ratio" or power < 9) and { digits * 10 ^ power, unit } or nil
        end
      end
    end
    local spelt = json.decode(dashboard.browse("amounts", {}, { input = json.encode(cases) }))
    for index, case in ipairs(cases) do
      assert.equal(units.format(case[1], case[2]), spelt[index])
    end
  end)

  local samples = support.shared .. "/samples"
  local it_samples = fs.is_folder(samples) and it_with or function(_, name, spec)
    pending(name, spec)
  end
  local function imported(path, last)
    local folder, labels =
      support.folder({}, "samples"), tables.filter(fs.list(path), function(name)
        return name <= last
      end)
    folder
      :start(tables.extend(
        { "import" },
        tables.map(labels, function(name)
          return path .. "/" .. name
        end)
      ))
      :wait()
    return folder, labels
  end

  it_samples(HAS_BROWSER, "Ray's releases read as in the terminal", function()
    local folder, labels = imported(samples .. "/ray", "3")
    local neighbours = {}
    for index = 2, #labels do
      neighbours[index - 1] = { labels[index - 1], labels[index] }
    end
    math.randomseed(support.seed)
    neighbours = tables.extend({ { "2.0.0", "2.9.3" } }, support.sample(neighbours, 2))
    local server <close> = serving(folder)
    contains(
      check_against_terminal(folder, { site_of(folder), server.url }, neighbours)[1].verdict,
      "1 regression, 24 suspected"
    )
  end)

  it_samples(HAS_BROWSER, "CPython's fallen hit rate is found", function()
    local url = site_of((imported(samples .. "/pystats/weekly", "pystats-2023-04-10")))
    contains(walk(url, "pystats", "opcode[25].hit_rate", "pystats"), "Specialisation by family")
  end)
end)
