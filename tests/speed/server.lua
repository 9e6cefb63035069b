-- The dashboard for a team: the site of CPython's statistics, the first view after an upload, and reading during one.
local figure = ...
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local serving = require "support.server"
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local function seconds(work, ...)
  local began = process.now()
  work(...)
  return process.now() - began
end

local function ratio(what, own, peer, most)
  local words = ("%.2f (%s, %s)"):format(own / peer, units.format(own, "s"), units.format(peer, "s"))
  figure(what, words, "at most " .. most, own / peer <= most)
end

local weekly = support.shared .. "/samples/pystats/weekly/"
if fs.is_folder(weekly) then
  local imports, sites = {}, {}
  for round = 1, 3 do
    local folder = support.folder()
    imports[round] = seconds(
      folder.bench,
      folder,
      0,
      tables.extend(
        { "import" },
        tables.map(fs.list(weekly), function(name)
          return weekly .. name
        end)
      )
    )
    sites[round] = seconds(folder.bench, folder, 0, "report --html site")
  end
  ratio("the site of CPython's statistics, over their import", stats.median(sites), stats.median(imports), 1)
end

local SERIES, COMMITS, UPLOADS = 500, 2000, 5
local folder = support.folder({}, "server")
require "support.history"(folder.path .. "/all.csv", SERIES, COMMITS + UPLOADS)
folder:sh(("head -n %d all.csv > h.csv"):format(SERIES * COMMITS + 1))
folder:bench(0, "import h.csv")
local token = text.trim(folder:bench(0, "token add spec"))
local whole = seconds(folder.bench, folder, 0, "report --html site")
local server <close> = serving(folder)
assert(server.ask("data/index.js").ok)
local views = {}
for number = 1, UPLOADS do
  local rows = "{ head -n 1 all.csv; tail -n %d all.csv | head -n %d; } > one.csv; rm -rf other"
  folder:sh(rows:format(SERIES * (UPLOADS - number + 1), SERIES))
  folder:bench(0, "import one.csv --store other")
  assert(server.ask("api/results", { body = folder:bench(0, "export --store other") }, token).json.imported[1])
  views[number] = seconds(function()
    assert(server.ask("data/index.js").ok)
  end)
end
ratio("the first view after a commit's upload, over the whole site", stats.median(views), whole, 0.1)

folder:sh(("head -n %d all.csv > one.csv; rm -rf other"):format(SERIES * 460 + 1))
folder:bench(0, "import one.csv --store other --project large")
folder:write { ["large.json"] = folder:bench(0, "export --store other") }
local size = fs.stat(folder.path .. "/large.json").size

-- Each reader asks for what the front page and a series need, twenty times a second.
local READER = [[local http, process, url, series = require "bench.http", require "bench.process", ...
  while not require("bench.fs").exists "stop" do
    for _, path in ipairs { "", "data/index.js", "data/series-" .. series .. ".js", "data/version.js" } do
      local began = process.now()
      assert(http.request { url = url .. path }.ok)
      print(began, process.now() - began)
      process.sleep(0.1 * math.random())
    end
  end]]
local series = require("support.dashboard").decode(server.ask("data/index.js").body).projects[1].series[1].id
local readers = support.series_of(20, function()
  return folder:start { "exec", "-e", READER, server.url, series }
end)

-- Proportional set sizes add up over the server's processes, which share pages.
local function memory()
  local pid, total = text.trim(server.pid), 0
  for id in (pid .. " " .. fs.read(("/proc/%s/task/%s/children"):format(pid, pid))):gmatch "%d+" do
    total = total + tonumber((fs.read("/proc/" .. id .. "/smaps_rollup") or ""):match "Pss:%s*(%d+)" or 0) * 1024
  end
  return total
end
local function watch(is_over)
  local began, most = process.now(), 0
  repeat
    most = math.max(most, memory())
    process.sleep(0.05)
  until is_over(process.now() - began)
  return { began, process.now() }, most
end
process.sleep(3)
local idle, idle_memory = watch(function(elapsed)
  return elapsed > 10
end)
local UPLOADER = [[local url, token = ...
  local headers, body = { Authorization = "Bearer " .. token }, require("bench.fs").read "large.json"
  assert(require("bench.http").request { url = url, headers = headers, body = body, timeout = 600 }.ok)]]
local uploader = folder:start { "exec", "-e", UPLOADER, server.url .. "api/results", token }
local busy, busy_memory = watch(function()
  return uploader:wait(0)
end)
assert(uploader:wait().ok, uploader:wait().stderr)
folder:write { stop = "" }

local waits = { [idle] = {}, [busy] = {} }
for _, reader in ipairs(readers) do
  local outcome = reader:wait()
  assert(outcome.ok, outcome.stderr)
  for began, taken in outcome.stdout:gmatch "(%S+)\t(%S+)" do
    for span, list in pairs(waits) do
      tables.append(list, tonumber(began) >= span[1] and tonumber(began) < span[2] and json.decode(taken))
    end
  end
end
figure("the upload", ("%s in %.1f s"):format(units.format(size, "B"), busy[2] - busy[1]))
ratio(
  "p99 of 20 readers during it, over the same when idle",
  stats.quantile(waits[busy], 0.99),
  stats.quantile(waits[idle], 0.99),
  3
)
local words = ("%.1f (%s; %s when idle)"):format(
  busy_memory / size,
  units.format(busy_memory, "B"),
  units.format(idle_memory, "B")
)
figure("the server's memory during it, over its size", words, "at most 5", busy_memory / size <= 5)
