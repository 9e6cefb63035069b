-- The publishers that keep an issue for each finding, against a stand-in for the services.
local json = require "bench.json"
local services = require "support.services"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

for name, forge in pairs {
  github_issue = { place = 'repository = "o/r"', text = "body", open = "open", update = "PATCH" },
  gitlab_issue = { place = 'project = "g/p"', text = "description", open = "opened", update = "PUT" },
} do
  local function start(service, options, plan)
    local publication = ("{ %q, %s, api_url = %q, %s }"):format(name, forge.place, service.url, options or "")
    local repo = support.sized_repo(("publish = { %s }, %s"):format(publication, plan or ""))
    local function bench(status, arguments)
      return repo:bench(
        status,
        arguments or "bench.lua",
        { env = { GITHUB_TOKEN = service.token, GITLAB_TOKEN = service.token } }
      )
    end
    bench(0)
    return repo, bench
  end

  describe(name, function()
    it("opens one issue, updates it, and closes it when it is fixed", function()
      local service <close> = services()
      local repo, bench = start(service, 'labels = { "performance", "bot" }')
      assert.same({}, service.requests())
      local culprit = repo:commit({ a = "150" }, "Ask @everyone about #1")
      repo:commit()
      bench(1)
      contains(service.issues()[1][forge.text], "It is among these commits")
      local asked = #service.requests()
      bench(0)
      assert.equal(asked, #service.requests())
      bench(0, "bench.lua --triage")
      local issue = service.issues()[1]
      assert.same(
        { forge.open, ("p: regression in %s: a size +50.0%%"):format(culprit:sub(1, 9)) },
        { issue.state, issue.title }
      )
      assert.falsy(issue[forge.text]:gsub("`[^`]*`", ""):find "[@#]%w")
      repo:commit { a = "100" }
      bench(0)
      assert.same({ 1, "closed" }, { #service.issues(), service.issues()[1].state })
      contains(service.issues()[1][forge.text], "Fixed by")
    end)

    it("mentions whom it is asked to, and closes what is accepted", function()
      local service <close> = services()
      local repo, bench = start(service, 'mention = "@org/speed"')
      repo:commit { a = "150" }
      bench(1)
      contains(service.issues()[1][forge.text], "\ncc @org/speed")
      bench(0, "accept --note worthwhile")
      bench(0, "publish bench.lua")
      assert.equal("closed", service.issues()[1].state)
      contains(service.issues()[1][forge.text], "worthwhile")
    end)

    it("opens none twice: not after a lost answer, nor from a new store, nor among many others", function()
      local service <close> = services()
      local repo, bench = start(service)
      repo:commit { a = "150" }
      service.fail "POST drop after"
      bench(1)
      local issues = service.issues()
      local copy = tables.merge(issues[1], { user = { login = "x", type = "User" }, author = { username = "x" } })
      local others = support.series_of(150, function()
        return tables.merge(copy)
      end)
      service.folder:write {
        ["issues.json"] = json.encode(tables.extend(others, { tables.merge(issues[1], { number = 151, iid = 151 }) })),
      }
      repo:write { [".git/all.json"] = bench(0, "export") }
      bench(0, "import .git/all.json --store .git/anew")
      repo:commit { a = "100" }
      bench(0, "bench.lua --store .git/anew")
      assert.same({ 1, 151 }, { #service.requests "POST", #service.issues() })
      assert.same({ forge.open, "closed" }, { service.issues()[1].state, service.issues()[151].state })
    end)

    it("finds its issue from a new store, although that has been quiet for days", function()
      local service <close> = services()
      local repo, bench = start(service)
      repo:commit({}, "good", "2026-01-01T00:00:00Z")
      repo:commit({ a = "150" }, "guilty", "2026-01-02T00:00:00Z")
      bench(1, "bench.lua --store .git/monday")
      service.folder:write {
        ["issues.json"] = json.encode { tables.merge(service.issues()[1], { updated_at = "2026-01-03T00:00:00Z" }) },
      }
      bench(1, "bench.lua --store .git/wednesday")
      assert.equal(1, #service.issues())
    end)

    it("tries again in the next run, and leaves closed what a person has closed", function()
      local service <close> = services()
      local repo, bench = start(service)
      repo:commit { a = "150" }
      repo:commit()
      service.fail "POST 410"
      contains(select(2, bench(3)), "HTTP 410")
      bench(0)
      service.folder:write { ["issues.json"] = json.encode { tables.merge(service.issues()[1], { state = "closed" }) } }
      bench(0, "bench.lua --triage")
      assert.same({ 1, "closed" }, { #service.requests(forge.update), service.issues()[1].state })
      lacks(service.issues()[1].title, "within")
    end)

    it("opens none for a single imported value, an improvement or a pull request", function()
      local service <close> = services()
      local repo, bench = start(service)
      repo:commit { a = "50" }
      bench(0)
      repo:sh "git checkout -q -b topic"
      repo:commit { a = "500" }
      bench(1, "bench.lua --ref topic --merge-base main")
      local lines = support.series_of(12, function(day)
        return ("c%d,2026-01-%02d,x,wall_time,%s,s"):format(day, day, day > 10 and 2 or 1 + day % 2 / 100)
      end)
      for last = 11, 12 do
        repo:write { [".git/h.csv"] = "commit,date,case,metric,value,unit\n" .. table.concat(lines, "\n", 1, last) }
        bench(0, "import .git/h.csv --project p")
        bench(0, "publish bench.lua")
        assert.equal(last - 11, #service.issues())
      end
    end)
  end)
end
