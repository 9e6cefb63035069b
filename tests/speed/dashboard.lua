-- The site of 500 series over 2,000 commits beside `asv publish`, and many uploads at once.
local figure = ...
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local SERIES, COMMITS, CLIENTS, UPLOADS = 500, 2000, 20, 25
local repo, stream = support.folder({}, "dashboard"), {}
for number = 1, COMMITS do
  stream[number] = ("commit refs/heads/main\ncommitter Spec <spec@example.invalid> %d +0000\ndata 0\n"):format(
    1600000000 + number * 3600
  )
end
repo:write({ stream = table.concat(stream) }):sh "git init -q && git fast-import --quiet < stream"
require "support.history"(repo.path .. "/h.csv", SERIES, COMMITS)

-- The same values in the layout of asv.
local lines, benchmarks = io.lines(repo.path .. "/h.csv"), { version = 2 }
lines()
for number, sha in ipairs(text.words(repo:sh "git rev-list --reverse main")) do
  local results = {}
  for _ = 1, SERIES do
    local name, value = lines():match "(time_%d+),wall_time,([^,]+)"
    results[name] = { { tonumber(value) }, {}, "1" }
    benchmarks[name] =
      { name = name, code = "", params = {}, param_names = {}, unit = "seconds", type = "time", version = "1" }
  end
  repo:write {
    ["results/m/" .. sha:sub(1, 8) .. "-e.json"] = json.encode {
      version = 2,
      commit_hash = sha,
      date = (1600000000 + number * 3600) * 1000,
      env_name = "e",
      python = "3",
      params = { machine = "m" },
      requirements = json.object(),
      result_columns = { "result", "params", "version" },
      results = results,
    },
  }
end
repo:write {
  ["results/benchmarks.json"] = json.encode(benchmarks),
  ["results/m/machine.json"] = '{"machine": "m", "version": 1}',
  ["asv.conf.json"] = '{"version": 1, "project": "p", "repo": ".", "branches": ["main"], "environment_type": "existing"}',
}
repo:bench(0, "import h.csv")

local function seconds(command)
  local began = process.now()
  repo:sh(command)
  return process.now() - began
end
local own, peer = seconds { process.bench, "report", "--html", "site" }, seconds "asv publish"
assert(#fs.list(repo.path .. "/html/graphs/summary") == SERIES)
local words = ("%.1f (%s, %s)"):format(peer / own, units.format(own, "s"), units.format(peer, "s"))
figure("writing the site, times as fast as asv publish", words, "at least 10", peer / own >= 10)

local page = repo:read "site/index.html"
local size = #page + #repo:read "site/data/index.js" + #repo:read "site/style.css"
for script in page:gmatch 'src="([^"]+)"' do
  size = size + #repo:read("site/" .. script)
end
figure("what the front page loads", units.format(size, "B"), "under 1 MB", size < 1e6)

local folder = support.folder()
local token = text.trim(folder:bench(0, "token add spec"))
local server <close> = require "support.server"(folder)
local client = [[local url, token, count = ...
  for _ = 1, tonumber(count) do
    local metrics = { m = { unit = "s", values = { 1 } } }
    local result = require("bench.core.result").new { project = "p", environment = "e", cases = { { name = "c", status = "ok", metrics = metrics } } }
    assert(require("bench.http").request { url = url, headers = { Authorization = "Bearer " .. token }, json = { schema = 1, results = { result } } }.ok)
  end]]
local began, jobs = process.now(), {}
for index = 1, CLIENTS do
  jobs[index] = folder:start { "exec", "-e", client, server.url .. "api/results", token, UPLOADS }
end
local failed = #tables.filter(jobs, function(job)
  return not job:wait().ok
end)
local taken, stored = process.now() - began, #folder:json(0, "export").results
words = ("%d of %d stored, in %.1f s"):format(stored, CLIENTS * UPLOADS, taken)
figure("20 clients uploading at once", words, "none lost", failed == 0 and stored == CLIENTS * UPLOADS)
