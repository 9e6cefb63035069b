local support = require "support"
local contains, lacks = support.contains, support.lacks

describe("a recipe", function()
  it("expands parameters into cases with sorted keys, and runs nothing", function()
    local folder = support.folder():recipe [[
      bench.workload { name = "c", params = { store = { "disk", "ram" }, level = { 1, 9 } }, command = "touch ran", tags = "io" }
      bench.workload { name = "r", params = { { id = "small", n = 1 }, { id = "big", n = 99 } }, command = "true",
        skip = function(case) return case.n > 50 and "too big" end }
    ]]
    local all = "c[level=1,store=disk]\nc[level=1,store=ram]\nc[level=9,store=disk]\nc[level=9,store=ram]\n"
    assert.equal(all .. "r[small]\nr[big]  (skipped: too big)\n", (folder:bench(0, "list bench.lua")))
    assert.equal("c[level=9,store=ram]\n", (folder:bench(0, "list bench.lua -k c[level=9*ram]")))
    assert.equal(all, (folder:bench(0, "list bench.lua -k c")))
    assert.equal(all, (folder:bench(0, "list bench.lua --tag io")))
    contains(select(2, folder:bench(2, "list bench.lua -k zzz")), 'no case matches "zzz"')
    assert.same({ "bench.lua" }, require("bench.fs").list(folder.path))
  end)

  for mistake, expected in pairs {
    ['bench.workload {\n  name = "a",\n  comand = "true",\n}'] = 'bench.lua:4: a workload has no field "comand"; did you mean "command"?',
    ["bench.worklaod {}"] = 'bench.lua:2: bench has no "worklaod"; did you mean "workload"?',
    ['bench.workload { name = "a", command = "true",\n timeout = "soon" }'] = 'bench.lua:3: "timeout" must be a time above zero',
    ['bench.workload { command = "true" }'] = 'bench.lua:2: a workload needs the field "name"',
    ['bench.workload { name = "a", command = "x" }\nbench.workload { name = "a", command = "y" }'] = 'bench.lua:3: two cases are called "a"',
    ['bench.workload { name = "a", command = "x", params = { n = {} } }'] = 'bench.lua:2: the parameter "n" has no values',
    ['bench.workload { name = "a", command = "cat {dataset}/x" }'] = 'uses {dataset}, but has no "dataset"',
    ["bench.project { variants = { lto = { evn = {} } } }"] = 'a variant has no field "evn"; did you mean "env"?',
    ["bench.rule { threshold = 3 }"] = 'bench.lua:2: "threshold" must be a percentage',
    ['bench.rule { metric = "wall_time", limit = "1MiB" }'] = "wall_time is measured in s",
    ["local x = = 1"] = "bench.lua:2: unexpected symbol",
    ["local t\nprint(t.x)"] = "bench.lua:3: attempt to index a nil value",
    ['require "missing"'] = "bench.lua:2: module 'missing' not found",
    ['bench.workload { name = "a", command = function() end }'] = "bench.lua:2: this function must return a command",
    ['bench.project { repo = "nowhere" }\nbench.workload { name = "a", command = "true" }'] = "nowhere is not a folder",
    [""] = "declares no workload",
  } do
    it("with a mistake says: " .. expected, function()
      local folder = support.folder({}, ("long"):rep(20)):recipe(mistake)
      local stdout, stderr = folder:bench(2, "bench.lua")
      contains(stderr, expected)
      lacks(stdout .. stderr, "traceback")
      lacks(stderr, "...")
    end)
  end

  it("shows the traceback with -vv", function()
    contains(select(2, support.folder():recipe("error 'no'"):bench(2, "bench.lua -vv")), "stack traceback")
  end)

  it("reads --set as the type of the default", function()
    local folder = support.folder():recipe [[
      bench.workload { name = "w" .. bench.option("n", 1) + 1, params = { size = bench.option("sizes", { 1 }) }, command = "true" }
    ]]
    assert.equal("w6[size=2]\nw6[size=3]\n", (folder:bench(0, "list bench.lua --set n=5 --set sizes=2,3")))
    contains(select(2, folder:bench(2, "list bench.lua --set n=x")), "not a number")
    contains(select(2, folder:bench(0, "list bench.lua --set size=1")), 'did you mean "sizes"')
  end)

  it("is found in a folder, with modules beside it, and a broken one stops no other", function()
    local folder = support.folder { ["r/shared.lua"] = 'return { command = "true" }', ["r/script.lua"] = "os.exit(9)" }
    folder:recipe('bench.workload { name = "a", command = require("shared").command }', "r/a.lua")
    folder:recipe("error 'broken'", "r/b.lua")
    folder:recipe('bench.workload { name = "c", command = "true" }', "r/deep/c.lua")
    local report, stderr = folder:json(2, "run r --runs 1")
    assert.same({ "a", "c" }, { report.results[1].cases[1].name, report.results[2].cases[1].name })
    contains(stderr, "b.lua:2: broken")
  end)

  it("loads with a byte-order mark, CRLF or UTF-16", function()
    local source = 'local bench = require "bench"\r\nbench.workload { name = "a", command = "true" }\r\n'
    for _, saved in ipairs {
      "\u{feff}" .. source,
      "\255\254" .. source:gsub(".", "%0\0"),
      "#!/usr/bin/env bench\n" .. source,
    } do
      assert.equal("a\n", (support.folder({ ["r.lua"] = saved }):bench(0, "list r.lua")))
    end
  end)

  it("can be YAML, through the same checks", function()
    local yaml = [[
datasets:
  - name: d
    prepare: echo 42 > {dataset}/n
workloads:
  - name: w
    dataset: d
    timing: false
    params: {version: [1.10, no, 2]}
    command: echo "n $(cat {dataset}/n)" >> "$BENCH_METRICS"
]]
    local folder = support.folder {
      ["r.yaml"] = yaml,
      ["bad.yaml"] = yaml .. "    timout: 3\n",
      ["twice.yaml"] = yaml .. "    name: x\n",
    }
    assert.equal(
      "w[version=1.10]\nw[version=no]\nw[version=2]\n",
      (folder:recipe('bench.yaml "r.yaml"'):bench(0, "list bench.lua"))
    )
    assert.same({ 42 }, support.values(support.case(folder:json(0, "r.yaml")), "n"))
    contains(
      select(2, folder:bench(2, "bad.yaml")),
      'bad.yaml:10: a workload has no field "timout"; did you mean "timeout"?'
    )
    contains(select(2, folder:bench(2, "twice.yaml")), 'twice.yaml:10: "name" is given twice')
    contains(select(2, folder:write({ ["x.yaml"] = "workloads:\n  - [a\n" }):bench(2, "x.yaml")), "x.yaml:2")
  end)

  it("is told by its extension in any case, also in a folder", function()
    local folder = support.folder { ["r/suite.YAML"] = "workloads:\n  - { name: greet, command: echo }\n" }
    assert.equal("greet\n", (folder:bench(0, "list r/suite.YAML")))
    folder:recipe('bench.workload { name = "w", command = "true" }', "r/OTHER.LUA")
    assert.same({ "w", "greet" }, require("bench.util.tables").pluck(folder:json(0, "list r").cases, "name"))
  end)

  it("that ships with bench loads", function()
    contains(support.folder():bench(0, { "list", support.root .. "/recipes" }), "start-up")
  end)
end)
