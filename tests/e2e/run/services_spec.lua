-- Services under a load, and distributions. The server is tests/support/http_server.c.
local process = require "bench.process"
local served = require "support.served"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, lacks, values = support.needing(it, pending), support.contains, support.lacks, support.values
local MIB = 1 << 20

local function alone(status, faults, fields, options)
  local repo = served(faults, fields)
  local report, stderr = repo:json(status, "bench.lua --base none", options)
  return support.case(report), repo, stderr
end

describe("a load", function()
  it("sends the recipe's requests on its schedule, to its url alone", function()
    local case, repo = alone(
      0,
      "",
      [[runs = 1, warmup = 0, env = { NOTES = "{recipe_dir}/notes" },
      load = { url = url, rate = 100, duration = 0.2, headers = { Token = "a", Port = "{port}" }, requests = function(case)
        return { {}, { path = "/b/../{c}", method = "PUT", body = case.name, headers = { token = "b" } } }
      end }]],
      { env = { http_proxy = "http://127.0.0.1:1", ALL_PROXY = "http://127.0.0.1:1" } }
    )
    local notes = repo:read "notes"
    local port = notes:match "started on (%d+)"
    assert.same(
      { 10, 10 },
      { select(2, notes:gsub("GET /search HTTP", "")), select(2, notes:gsub("PUT /b/%.%./{c} HTTP", "")) }
    )
    contains(notes, ("Port: %s\r\nToken: a\r\n\r\n"):format(port))
    assert.truthy(notes:find "token: b\r\n[^G]*\r\n\r\nw")
    lacks(notes, "elsewhere")
    assert.same({ 0 }, values(case, "error_rate"))
    assert.same(
      { "error_rate", "latency_max", "latency_p50", "service_cpu_time", "service_peak_memory", "throughput" },
      tables.keys(case.metrics)
    )
    assert.equal("it takes 100 samples on each side, and there were 20", case.absent.latency_p90)
  end)

  it("counts latency from when a request was due", function()
    -- One connection answers 20 a second, so the nth of 40 is answered after n times 50 ms, and was due after a tenth of that.
    local case = alone(
      0,
      "-DDELAY=50000",
      "runs = 1, warmup = 0, load = { url = url, rate = 200, duration = 0.2, connections = 1 }"
    )
    assert.is_true(values(case, "latency_p50")[1] >= 0.9 and values(case, "latency_max")[1] >= 1.8)
  end)

  it("without a rate finds the throughput", function()
    local case = alone(0, "-DDELAY=50000", "runs = 1, load = { url = url, duration = 1, connections = 4 }")
    assert.near(55, values(case, "throughput")[1], 25)
    assert.same({ nil, true }, { case.metrics.throughput.explains, case.metrics.service_cpu_time.explains })
  end)

  it("counts a failed request as one that timed out, however fast it failed", function()
    local case =
      alone(0, "-DFAIL_EVERY=4", "runs = 1, warmup = 0, load = { url = url, rate = 500, duration = 0.4, timeout = 7 }")
    assert.same({ { 0.25 }, { 7 } }, { values(case, "error_rate"), values(case, "latency_p90") })
    case = alone(
      3,
      "-DDELAY=5000000",
      "runs = 1, warmup = 0, load = { url = url, rate = 10, duration = 0.2, timeout = 0.1 }"
    )
    contains(case.failure.message, "every request failed; the first: Operation timed out")
  end)

  it("counts each request that is dropped, and sends none again", function()
    local case = alone(
      0,
      "-DDROP_EVERY=5",
      "runs = 1, warmup = 0, load = { url = url, rate = 250, duration = 0.4, connections = 1 }"
    )
    assert.same({ 0.2 }, values(case, "error_rate"))
  end)

  it("fails its case with the log of a service that dies", function()
    local case = alone(3, "-DDIE_AT=50", "runs = 1, load = { url = url, rate = 500, duration = 0.4 }")
    assert.same({ "failed", "out of disk" }, { case.status, case.failure.output })
    contains(case.failure.message, "exit status 7")
  end)

  it("gives no verdict if the generator cannot keep its schedule", function()
    local report, stderr =
      served("", "load = { url = url, rate = 1e7, duration = 0.2, connections = 500 }"):json(0, "bench.lua -q")
    assert.same({ "skipped", {} }, { support.case(report).status, report.comparisons[1].rows })
    contains(stderr, "the load generator cannot send 10000000 requests a second here")
  end)

  it("starts both sides anew for each pair, and shows their percentiles together", function()
    local repo = served(
      "-DDELAY=100000",
      [[runs = 5, confirm = false, env = { NOTES = "{recipe_dir}/notes" },
      load = { url = url, rate = 100, duration = 1, warmup = 0.01 }]]
    )
    local printed = repo:bench(1, "bench.lua")
    assert.truthy(printed:find "Regressed.-w +latency_p50.-\n +p50 [^\n]* → [^\n]*, p90 [^\n]* → [^\n]*, max ")
    assert.is_true(select(2, repo:read("notes"):gsub("started on", "")) >= 4)
  end)

  it("is refused with the place if a request could go elsewhere", function()
    for fields, message in pairs {
      ['url = "http://a/", requests = { { path = "@b/" } }'] = '"path" must be a path that starts with "/"',
      ['url = "http://a/", headers = { A = "1\\r\\nHost: b" }'] = "cannot be a header",
      ['url = "file:///etc/passwd"'] = '"url" must be a URL',
    } do
      local folder = support.folder():recipe(('bench.workload { name = "w", load = { %s } }'):format(fields))
      local _, stderr = folder:bench(2, "list")
      contains(stderr, "bench.lua:2: ")
      contains(stderr, message)
    end
  end)
end)

describe("a service's own cost", function()
  local CLIENT = [[command = { "bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/{port}; echo >&3; head -1 <&3" }]]

  it("is watched under its own names, and the client's is labelled", function()
    local repo = served("-DHELD=100", CLIENT .. ", runs = 5, confirm = false")
    local report = repo:json(1, "bench.lua")
    local row = support.row(report, "w", "service_peak_memory")
    assert.same({ "regressed", true }, { row.verdict, row.interesting })
    assert.near(100 * MIB, row.difference, 2 * MIB)
    assert.same(
      { true, "client" },
      { support.row(report, "w", "service_cpu_time").watched, support.row(report, "w", "peak_rss").source }
    )
    contains(repo:bench(1, "bench.lua --base HEAD~1 -v"), "peak_rss (the client's)")
  end)

  it("is what an explanation is about", function()
    local repo = served("-DWORK=1000000", "load = { url = url, rate = 200, duration = 0.3 }")
    local explanation =
      repo:json(0, "explain bench.lua --metric service_cpu_time --runs 4 --layouts off").explanations[1]
    assert.equal("render", explanation.causes[1].name)
    repo = served("-DDELAY=100000", "load = { url = url, rate = 100, duration = 0.3 }")
    explanation = repo:json(0, "explain bench.lua --metric latency_p50 --runs 4 --profiler strace").explanations[1]
    contains(table.concat(tables.pluck(explanation.causes, "name"), " "), "nanosleep")
  end)
end)

describe("samples", function()
  local function measured(command, fields)
    local repo = support.repo { count = "100" }
    repo:commit { count = "250" }
    repo:recipe(
      ('bench.project { repo = "." } bench.workload { name = "w", warmup = 0, command = %q, %s }'):format(
        command,
        fields
      )
    )
    return repo:json(0, "bench.lua --threshold 1000%")
  end

  it("give percentiles, each from pools of runs that have ten beyond it on both sides", function()
    local report = measured([[seq $(cat count) | sed 's/.*/wait & ms lower sample/' >> "$BENCH_METRICS"]], "runs = 25")
    local base, head = report.results[1].cases[1].metrics, support.case(report).metrics
    assert.same(
      { 25, 0.05, 0.09, 0.1 },
      { #base.wait_p90.values, base.wait_p50.values[1], base.wait_p90.values[1], base.wait_max.values[1] }
    )
    assert.same(
      { { 10, 20 }, { 10, 20 }, { 0.099, 0.099 } },
      { base.wait_p99.runs, head.wait_p99.runs, base.wait_p99.values }
    )
    assert.near(0.248, head.wait_p99.values[1], 0.248 * 0.005)
    assert.is_false(support.row(report, "w", "wait_max").watched)
  end)

  it("can be a list from parse, and a lone word `sample` is still a unit", function()
    local parse = [[runs = 1, parse = function()
      local list = {}
      for index = 1, 21 do list[index] = index - 11 end
      return { drift = { value = list, unit = "s" }, plain = list }
    end]]
    local case = support.case(measured([[echo "taken 5 sample" >> "$BENCH_METRICS"]], parse))
    assert.same(
      { { 0 }, { 10 }, "sample" },
      { values(case, "drift_p50"), values(case, "plain_max"), case.metrics.taken.unit }
    )
  end)

  it("take little memory, however many they are #uninstrumented", function()
    local folder = support.folder():recipe [[bench.workload { name = "w", runs = 1, warmup = 0,
      command = 'seq 1000000 | sed "s/.*/wait & us lower sample/" >> "$BENCH_METRICS"' }]]
    local used = require("bench.counters").measure({ process.bench, "bench.lua" }, { cwd = folder.path })
    assert.is_true(used.peak_rss < 45 * MIB) -- the file alone has 26
    assert.near(0.99, values(support.case(folder:json(0, "export")), "wait_p99")[1], 0.005)
  end)
end)

describe("a rule's quantile", function()
  local judge = require "bench.judge"

  local function row_of(rule, stalls_every, count)
    math.randomseed(17)
    local function side(every)
      local times = support.series_of(count, function(index)
        return (1 + math.random() / 10) * (every and index % every == 0 and 3 or 1)
      end)
      return support.result({ w = { wall_time = times } }, { pairing = { id = "p", suite = 1, most = 200 } })
    end
    return judge.compare(side(), side(stalls_every), { rules = support.rules(rule) }).rows[1]
  end

  it("finds a stall in one run of ten, which leaves the median as it was", function()
    assert.near(0.2, row_of(nil, 10, 200).change, 0.03) -- by default, what it adds to the mean
    local rule = 'bench.rule { metric = "wall_time", quantile = "95%" }'
    local row = row_of(rule, 10, 200)
    assert.equal("regressed", row.verdict)
    assert.near(3.15, row.head, 0.1)
    assert.not_equal("regressed", row_of(rule, nil, 200).verdict)
    contains(row_of(rule, 10, 199).reason, "too few to judge")
  end)
end)

describe("bisection", function()
  local function bisected(script, rule, metric)
    local repo = support.repo { stall = "10" }
    repo:commit()
    local culprit = repo:commit { stall = "90" }
    repo:commit()
    repo:commit()
    local command = "echo >> {state}/runs; n=$(wc -l < {state}/runs); s=$(cat stall); { "
      .. script
      .. '; } >> "$BENCH_METRICS"'
    repo:recipe(('bench.project { repo = "." } bench.workload { name = "w", command = %q } %s'):format(command, rule))
    assert.equal(culprit, repo:json(0, "bisect bench.lua HEAD~4..HEAD --metric " .. metric).commit)
  end

  it("waits for a percentile that takes several runs", function()
    bisected(
      [[seq 95 | sed 's/.*/wait 10 ms lower sample/'; seq 5 | sed "s/.*/wait $s ms lower sample/"]],
      'bench.rule { metric = { "wall_time", "peak_*" }, ignore = true }',
      "wait_p99"
    )
  end)

  it("follows a rule's quantile", function()
    local rule =
      'bench.rule { metric = "wait", quantile = "90%" } bench.rule { metric = { "wall_time", "peak_*" }, ignore = true }'
    bisected('echo "wait $((n % 5 ? 10 : s)) ms lower"', rule, "wait")
  end)
end)

describe("the real", function()
  for tool, fields in pairs {
    wrk = 'format = "wrk", command = "wrk -t1 -c4 -d1s --latency " .. url',
    hey = 'format = "hey", command = "hey -n 400 -c 4 -disable-redirects " .. url',
    k6 = [[format = "k6", output = "{scratch}/out.json", env = { TARGET = url },
      setup = "echo 'import http from \"k6/http\"; export default () => http.get(__ENV.TARGET, { redirects: 0 })' > {state}/a.js",
      command = "k6 run --no-usage-report --address '' -q -u 4 -i 400 --summary-export {scratch}/out.json {state}/a.js"]],
  } do
    it_with("command -v " .. tool, tool .. " serves as a workload", function()
      local case = alone(0, "-DDELAY=20000 -DFAIL_EVERY=4", "runs = 1, warmup = 0, " .. fields)
      assert.near(0.25, values(case, "error_rate")[1], 0.03)
      assert.near(0.06, values(case, "latency_p50")[1], 0.04)
      assert.near(85, values(case, "throughput")[1], 65)
      assert.is_nil(case.metrics.service_peak_memory.explains)
    end)
  end

  it_with("test -x /usr/sbin/nginx", "nginx of the example works harder with gzip", function()
    local recipe = support.root .. "/examples/http-service/recipe.lua"
    local folder = support.folder()
    local report = folder:json(1, { recipe, "--runs", "5", "--no-confirm", "--store", folder.path .. "/store" })
    assert.equal("regressed", support.row(report, "page[gzip=on]", "service_cpu_time").verdict)
  end)
end)
