-- What the dashboard leads with, what its links hold, and what Accept accepts.
local dashboard = require "support.dashboard"
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local serving = require "support.server"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local it_with, contains, lacks = support.needing(it, pending), support.contains, support.lacks
local HAS_BROWSER, read, site_of = dashboard.HAS_BROWSER, dashboard.read, dashboard.site

local function step_to(value, first)
  return support.series_of(12, function(index)
    return index > 6 and value or first or 1
  end)
end

local function first_series(folder)
  return "#/series/" .. dashboard.data(folder, "index").projects[1].series[1].id
end

describe("the front page", function()
  it_with(HAS_BROWSER, "leads with the worst of all projects, by the row that was asked for", function()
    local folder = dashboard.imported({ x = step_to(1.2) }, "api")
    for name, to in pairs { b = 1.3, c = 1.4, d = 1.5, e = 1.6 } do
      folder:write({ ["h.csv"] = dashboard.csv({ x = step_to(to) }, name) }):bench(0, "import h.csv")
    end
    for variant, to in pairs { default = 4, lto = 2 } do
      folder:write { ["h.csv"] = dashboard.csv({ large = step_to(to), small = step_to(to - 0.25) }, "web") }
      folder:bench(0, "import h.csv --variant " .. variant)
    end
    local url = site_of(folder)
    local views = read(url, { "#/", "#/?project=web&variant=lto", "#/?q=small", "#/?project=nope" })
    assert.same(tables.pluck(folder:json(0, "findings").findings, "id"), views[1].open)
    assert.same({ "▲ +300%", "▲ +100%", "▲ +275%" }, tables.slice(tables.pluck(views, "worst"), 1, 3))
    contains(views[1].text, "6 projects")
    contains(views[4].text, 'There is no project "nope"')
    contains(dashboard.browse("choose", { url, "web", "lto", "api" }), "Open findings (1)")
  end)

  it_with(HAS_BROWSER, "gives a tick only where there is no failure and no gap", function()
    local broken = support.sized_repo(nil, nil, 'build = "false"')
    broken:bench(3, "bench.lua")
    local shown = read(site_of(broken), { "#/" })[1].text
    contains(shown, "The build failed in the last result")
    lacks(shown, "✓")

    local repo = support.sized_repo 'new = true, select = "affected"'
    repo:bench(0, "bench.lua")
    repo:commit { README = "words" }
    repo:bench(0, "bench.lua")
    local views = read(site_of(repo), { "#/", first_series(repo) })
    contains(views[1].text, "✓ No regression is open")
    contains(views[2].text, "unaffected, so carried over from")

    for _, size in ipairs { "100\n", "100\n\n", "100\n\n\n" } do
      repo:commit { a = size, b = size }
    end
    repo:bench(0, "bench.lua --range HEAD~1..HEAD --base HEAD~1")
    views = read(site_of(repo), { "#/", first_series(repo) })
    contains(views[1].text, "… gap")
    lacks(views[1].text, "✓")
    contains(views[2].text, "gap: ")
  end)
end)

describe("a series", function()
  it_with(HAS_BROWSER, "shows the same axes and point in a second browser, and survives a log scale", function()
    local folder = dashboard.imported { a = step_to(2), b = step_to(0, 0), c = step_to(5, 0) }
    local url, series = site_of(folder), tables.index(dashboard.data(folder, "index").projects[1].series, "case")
    dashboard.browse("links", { url, series.a.id })
    local views = read(url, { "#/series/" .. series.b.id .. "?log=1", "#/series/" .. series.c.id .. "?log=1" })
    contains(views[1].text, "the scale stays linear")
    contains(views[2].text, "leaves out 6 of the values")
  end)
end)

describe("a finding on a server", function()
  it_with(HAS_BROWSER, "is accepted only as it was shown, once, and can be opened again, also in Firefox", function()
    for _, browser in ipairs { "firefox", support.is_exhaustive and "chromium" or nil } do
      local folder = dashboard.imported { x = step_to(1.2) }
      local writer =
        text.trim(folder:write({ ["more.csv"] = dashboard.csv { y = step_to(4) } }):bench(0, "token add writer"))
      local server <close> = serving(folder, "--private")
      local options = { cwd = folder.path, env = { BENCH = process.bench, BROWSER = browser } }
      dashboard.browse("accept", { server.url, writer }, options)
    end
  end)

  it_with(HAS_BROWSER, "waits for its flame graph, which keeps its zoom, and outlasts an outage", function()
    local repo = support.counting_repo(nil, dashboard.PROFILER .. "bench.plan { explain = true }")
    repo:commit({ work = "150" }, "slower")
    repo:bench(1, "bench.lua --range HEAD~1..HEAD")
    local id, artifact = repo:json(0, "findings").findings[1].id, repo:sh "cd .bench && ls artifacts/*/*.html"
    repo:bench(0, { "accept", id, "--note", "fine" })
    contains(repo:bench(0, "findings --all -v"), "Why count work regressed")
    assert(os.rename(repo.path .. "/.bench/" .. artifact, repo.path .. "/late"))
    local server <close> = serving(repo:write { ["more.csv"] = dashboard.csv { y = { 1 } } })
    dashboard.browse("flame", { server.url, id, artifact }, { cwd = repo.path, env = { BENCH = process.bench } })
  end)
end)

describe("a result", function()
  it_with(HAS_BROWSER, "leaves out what is unknown of its machine, and says why a metric is absent", function()
    local made = support.result({ c = { m = { 1 } } }, { machine = { cpu = "Some CPU" } })
    made.cases[1].absent = { cycles = "this machine has no hardware counters" }
    local folder = support.folder { ["r.json"] = json.encode { schema = 1, results = { made } } }
    folder:bench(0, "import r.json")
    local view = read(site_of(folder), { "#/result/" .. made.id .. "?project=p" })[1]
    contains(view.text, "cycles: this machine has no hardware counters")
    assert.same({ "choose-case" }, view.choices)
    for _, shown in ipairs { view.text, (folder:bench(0, { "show", made.id })) } do
      contains(shown, "Some CPU")
      assert.is_nil(shown:find "undefined" or shown:find "NaN" or shown:find "%f[%a]nil%f[%A]")
    end
  end)
end)

describe("a large comparison", function()
  it_with(HAS_BROWSER, "is drawn worst first, with few elements, and counts the cases without a change", function()
    local values = { gone = { 1 } }
    for number = 1, 2000 do
      values["case" .. number] = { 1, ({ [700] = 3, [1400] = 2, [20] = 0.5 })[number] or 1 }
    end
    local folder = dashboard.imported(values)
    local server <close> = serving(folder)
    for _, url in ipairs { server.url, site_of(folder) } do
      local view = read(url, { "#/glance?base=c1&head=c2" })[1]
      assert.same({ "case700", "case1400", "case20" }, { view.lines[1], view.lines[2], view.lines[#view.lines] })
      contains(view.text, "2001 cases: ")
      contains(view.text, "1 removed")
      assert.is_true(view.elements < 1000)
    end
  end)
end)

describe("the feed", function()
  it("is Atom with an entry for each finding, whose id outlasts an acceptance", function()
    local folder = dashboard.imported { ["a <b> & c"] = step_to(2) }
    local server <close> = serving(folder)
    local script = [[import sys, xml.etree.ElementTree as tree
atom = {"": "http://www.w3.org/2005/Atom"}
for entry in tree.parse(sys.argv[1]).findall("entry", atom):
    print(entry.findtext("id", None, atom), entry.findtext("title", None, atom), entry.find("link", atom).get("href"))]]
    site_of(folder)
    local id, rest = folder:sh({ "python3", "-c", script, "site/feed.xml" }):match "^(urn:uuid:%S+) ([^\n]*)$"
    contains(rest, "Regressed: c: a <b> & c time +100%")
    contains(rest, "index.html#/finding/")
    folder:bench(0, { "accept", folder:json(0, "findings").findings[1].id, "--note", "fine" })
    local response = server.ask "feed.xml"
    contains(response.headers["content-type"], "application/atom+xml")
    assert(fs.write(folder.path .. "/served.xml", response.body))
    contains(folder:sh { "python3", "-c", script, "served.xml" }, id .. " Accepted: ")
  end)
end)
