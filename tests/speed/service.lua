-- Verdicts on a small HTTP server under bench's load, with the default settings; and the generator beside wrk.
-- $BENCH_TRIALS sets the trials of each of the first two.
local figure = ...
local HttpLoad = require "bench.measure.http_load"
local json = require "bench.json"
local process = require "bench.process"
local served = require "support.served"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"

local LOAD, TRIALS = "load = { url = url, rate = 1000 }", tonumber(os.getenv "BENCH_TRIALS")

local function median_of(case, metric)
  return stats.median(support.values(case, metric))
end

local frozen = support.case(served("-DFREEZE=0.2", LOAD):json(0, "bench.lua --base none --runs 5"))
local p90 = median_of(frozen, "latency_p90")
figure(
  "a freeze of 200 ms each second: p90, which is truly 100 ms",
  ("%.1f ms"):format(p90 * 1e3),
  "within 15%",
  math.abs(p90 / 0.1 - 1) <= 0.15
)

local generator, others = HttpLoad.cores()
local nginx = support.folder():recipe(([[
  local function setup(case)
    local server = "server { listen 127.0.0.1:" .. case.port .. "; keepalive_requests 1000000; return 200 a; }"
    local folders = "client_body_temp_path b; proxy_temp_path p; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;"
    bench.fs.write(case.state .. "/c", "daemon off; master_process off; pid n; events {} http { access_log off; " .. folders .. server .. "}")
  end
  local command, url = "taskset -c %s /usr/sbin/nginx -e stderr -p {state} -c c", "http://127.0.0.1:{port}/"
  bench.workload { name = "own", setup = setup, service = { command = command }, load = { url = url } }
  bench.workload { name = "wrk", setup = setup, service = { command = command }, format = "wrk",
    command = "taskset -c %d wrk -t1 -c16 -d1s " .. url }]]):format(others or 0, generator or 0))
local ratios, own, peer = {}, nil, nil
for round = 1, 5 do
  local report = nginx:json(0, "bench.lua --runs 1 --base none")
  own, peer = median_of(support.case(report, "own"), "throughput"), median_of(support.case(report, "wrk"), "throughput")
  ratios[round] = own / peer
end
local ratio = stats.median(ratios)
figure(
  "requests a second from one core, over wrk's",
  ("%.2f (at last %.0f, %.0f)"):format(ratio, own, peer),
  "at least 0.33",
  ratio >= 1 / 3
)

local function trials(faults, count)
  local repo, outcomes = served(faults, LOAD), {}
  repo:start("bench.lua --base HEAD~1 --runs 1 --no-confirm"):wait() -- the builds
  for trial = 1, count do
    local began = process.now()
    local rows = json.decode(repo:start("bench.lua --base HEAD~1 --format json"):wait().stdout).comparisons[1].rows
    local flagged = tables.filter(rows, function(row)
      return row.interesting or row.verdict == "failed"
    end)
    outcomes[trial] = { seconds = process.now() - began, flagged = tables.index(flagged, "metric"), count = #flagged }
  end
  return outcomes
end

local stalled = trials("-DSTALL_EVERY=25", TRIALS or 20)
local found_at_all = tables.filter(stalled, function(one)
  return (one.flagged.latency_p99 or {}).verdict == "regressed"
end)
local found = #tables.filter(found_at_all, function(one)
  return one.seconds <= 60
end)
local longest = select(2, stats.range(tables.pluck(stalled, "seconds")))
local words = ("%d of %d, in up to %.0f s"):format(found, #stalled, longest)
figure("a stall of 30 ms in one request of 25: p99 found within 60 s", words, "95%", found >= 0.95 * #stalled)
figure("the same, however long it takes", ("%d of %d"):format(#found_at_all, #stalled))
local middles = #tables.pluck(tables.pluck(stalled, "flagged"), "latency_p50")
figure("the same: p50 flagged", ("%d of %d"):format(middles, #stalled), "never", middles == 0)

local unchanged = trials("", TRIALS or 50)
local alarms = #tables.filter(unchanged, function(one)
  return one.count > 0
end)
figure("no change: alarms", ("%d of %d"):format(alarms, #unchanged), "at most 1 in 50", alarms <= #unchanged / 50)
