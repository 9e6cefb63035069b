-- A run is stopped after each of its durable steps in turn. No regression may be lost, or told twice
-- to a receiver that can tell.
local process = require "bench.process"
local services = require "support.services"
local support = require "support"
local tables = require "bench.util.tables"

local COMMITS = 8
local it_with = support.needing(it, pending)

-- Two regressions at random commits, of which only every fourth is measured. Triage finds the rest.
local function planted(service)
  local publishers = [[{ "webhook", url = "URL/hook" }, { "github_issue", repository = "o/r", api_url = "URL" }]]
  local repo = support.sized_repo(
    ("new = true, sample = 2, triage = true, publish = { %s }"):format(publishers:gsub("URL", service.url))
  )
  repo:bench(0, "-q bench.lua --store .git/before", { env = { GITHUB_TOKEN = service.token } })
  math.randomseed(support.seed)
  local places, culprits = { a = math.random(COMMITS // 2), b = COMMITS // 2 + math.random(COMMITS // 2) }, {}
  for index = 1, COMMITS do
    local sha = repo:commit { a = index >= places.a and "150" or "100", b = index >= places.b and "130" or "100" }
    for case, place in pairs(places) do
      culprits[case] = place == index and sha:sub(1, 9) or culprits[case]
    end
  end
  return repo, culprits
end

local SCRIPT = [[
  rm -rf .git/disk && mkdir .git/disk && $MOUNT && cp -r .git/before "$BENCH_STORE" || exit
  STOP=$FIRST "$0" -q bench.lua --load "$1" > .git/first 2> .git/errors; echo $?
  rm -f .git/disk/filler
  "$0" -q bench.lua > .git/second 2>&1; echo $?
  "$0" -q bench.lua > .git/third 2>&1; echo $?]]

local function trial(repo, service, stop, env)
  service.folder:write { ["requests.jsonl"] = "", ["issues.json"] = "[]" }
  local is_full = stop:find "full"
  local command = tables.extend(
    is_full and { "unshare", "--mount" } or {},
    { "sh", "-c", SCRIPT, process.bench, support.root .. "/tests/support/stop.lua" }
  )
  env = tables.merge(env, {
    FIRST = stop,
    MOUNT = is_full and "mount -t tmpfs -o size=4m none .git/disk" or "true",
    BENCH_STORE = repo.path .. "/.git/disk/store",
    GITHUB_TOKEN = service.token,
  })
  return tables.map(
    require("bench.util.text").words(assert(process.output(command, { cwd = repo.path, env = env }))),
    tonumber
  )
end

-- How often each case was announced, to a receiver that drops what has a key that it has seen.
local function announced(service)
  local seen, counts = {}, {}
  for _, request in ipairs(service.requests "POST") do
    local key = request.headers["Idempotency-Key"]
    for _, finding in tables.each(key and not seen[key] and request.body.findings) do
      local case = finding.rows[1].case
      counts[case] = (counts[case] or 0) + (finding.news == "new" and 1 or 0)
    end
    seen[key or ""] = true
  end
  return counts
end

local function stops_everywhere(how)
  local service <close> = services()
  local repo, culprits = planted(service)
  assert.same({ 1, 0, 0 }, trial(repo, service, "-1 never", { STEPS = repo.path .. "/.git/steps" }))
  local steps, stopped = repo:lines ".git/steps", 0
  for _, name in ipairs { "file", "commit", "INSERT INTO searches", "request", "print", "DELETE FROM owed" } do
    assert(tables.contains(steps, name), "no step is a " .. name)
  end
  math.randomseed(support.seed, how:byte())
  local tried = support.sample(tables.keys(steps), 4)
  for _, index in ipairs(tried) do
    local name = steps[index]
    local statuses = trial(repo, service, index - 1 .. " " .. how)
    local printed = repo:read ".git/first" .. repo:read ".git/second"
    local about = ("after step %d (%s), with statuses %s:\n%s\n%s"):format(
      index - 1,
      name,
      table.concat(statuses, " "),
      repo:read ".git/errors",
      printed
    )
    stopped = stopped + (statuses[1] > 1 and 1 or 0)
    assert(statuses[2] <= 1 and (statuses[1] > 0 or statuses[2] == 1), about)
    assert.same({ 0, "" }, { statuses[3], repo:read ".git/third" }, about)
    assert.same({ a = 1, b = 1 }, announced(service), about)
    local titles = table.concat(tables.pluck(service.issues(), "title"), "\n")
    assert.equal(2, #service.issues(), about)
    for case, culprit in pairs(culprits) do
      assert(printed:find(("p: %s [^\n]*\n\nRegressed\n  %s  size"):format(culprit, case)), about)
      assert(titles:find(("regression in %s: %s size"):format(culprit, case)), titles .. "\n" .. about)
    end
  end
  assert.is_true(stopped >= #tried * (support.is_exhaustive and 0.7 or 0.25))
end

describe("a run that is stopped between any two steps tells each regression #uninstrumented", function()
  for _, how in ipairs { "KILL", "TERM", "error" } do
    it("after " .. how, function()
      stops_everywhere(how)
    end)
  end

  it_with("unshare --mount mount -t tmpfs none /mnt", "after a full disk", function()
    stops_everywhere "full"
  end)
end)
