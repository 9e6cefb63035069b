local dashboard = require "support.dashboard"
local support = require "support"
local tables = require "bench.util.tables"

local contains, data, imported = support.contains, dashboard.data, dashboard.imported

local function open_findings(folder)
  dashboard.site(folder)
  return tables.filter(data(folder, "index").projects[1].findings, function(finding)
    return finding.state == "open"
  end)
end

describe("the site", function()
  it("leads with the open findings, worst first", function()
    local folder = imported {
      mended = { 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1 },
      small = { 1, 1, 1, 1, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2, 1.2 },
      large = { 1, 1, 1, 1, 1, 1, 1, 3, 3, 3, 3, 3 },
      lately = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.5, 1.5 },
      last = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 },
      accepted = { 1, 1, 1, 1, 1, 9, 9, 9, 9, 9, 9, 9 },
    }
    folder:bench(0, "accept -k accepted --note fine")
    local shown = open_findings(folder)
    assert.same({ "c8", "c12", "c11", "c5" }, tables.pluck(shown, "place"))
    assert.same(tables.pluck(folder:json(0, "findings").findings, "id"), tables.pluck(shown, "id"))
  end)

  it("keeps to the rules that the recipe had, also without the recipe", function()
    local repo = support.counting_repo(nil, 'bench.rule { threshold = "60%" }')
    repo:commit { work = "150" }
    repo:commit { work = "600" }
    repo:bench(1, "bench.lua --range HEAD~2..HEAD")
    repo:commit { work = "900" }
    repo:bench(0, "bench.lua")
    assert.same({ "count work +300%" }, tables.pluck(open_findings(repo), "worst"))
  end)

  it("shows a regression at the last of many commits as a rise in its sparkline", function()
    local folder = imported {
      a = support.series_of(700, function(index)
        return (index == 700 and 1.3 or 1) + index * 7 % 10 / 1000
      end),
    }
    dashboard.site(folder)
    local spark = data(folder, "index").projects[1].series[1].spark
    assert.same({ 99, true }, { table.remove(spark), math.max(table.unpack(spark)) < 10 })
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
