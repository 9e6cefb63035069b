-- The table of `across`, and its explanations.
local support = require "support"

local contains = support.contains

local function project()
  return (
    support.repo({ work = "" }):recipe [[
    bench.project { name = "p", repo = ".", build = "echo {flags} > work", flags = "100",
      variants = { clang = { flags = "100" }, icc = { flags = "80" }, tcc = { flags = "300" } } }
    bench.workload { name = "w", params = { size = { 1, 2 } }, runs = 2, warmup = 0, env = { SIZE = "{size}" },
      command = 'echo work $(($(cat work) * {size})) count lower exact >> "$BENCH_METRICS"' }
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
    bench.profiler { name = "own", order = 0, exact = true, suits = function() return true end,
      profile = function(command, case)
        return { ["main;parse"] = bench.fs.read(case.build .. "/work") * command.env.SIZE }
      end }]]
  )
end

describe("across", function()
  it("gives variants one table, in which an unchanged one has its numbers too", function()
    local repo = project()
    local shown = repo:bench(1, "bench.lua --across variant=default")
    assert.truthy(shown:find "\n +default +clang +icc +tcc\n", shown)
    assert.truthy(
      shown:find "\n +w%[size=1%] +work +100 +100 +[^\n]*unchanged +80 +%-20.0%% improved +300 +%+200%% regressed\n",
      shown
    )
    assert.equal(1, select(2, shown:gsub('"first"', "")))
    shown = repo:bench(1, "bench.lua --across variant=default --format markdown --store elsewhere")
    contains(shown, "| case | metric | `default` | `clang` | `icc` | `tcc` |\n")
    contains(shown, "| 160, -20.0% improved | 600, +200% **regressed** |\n")
    contains(shown, "--across 'variant=default' --variant clang,icc,tcc --store ")
  end)

  it("gives a parameter's values a column each", function()
    local shown = project():bench(1, "bench.lua --across size=1")
    assert.truthy(shown:find "size=1 +size=2\n +w +work +100 +200 +%+100%% regressed\n", shown)
  end)

  it("is explained like two commits", function()
    local repo = project()
    local shown = repo:bench(1, "bench.lua --across variant=default -k w[size=1] --explain")
    assert.truthy(shown:find "Why w%[size=1%] in tcc work regressed\n +%+200 +parse", shown)
    assert.truthy(
      repo:bench(0, "explain bench.lua -k w[size=2] --across variant=default --variant icc"):find "%-40 +parse"
    )
    assert.truthy(
      repo:bench(0, "explain bench.lua -k w[size=2] --across size=1"):find "against w%[size=1%].*%+100 +parse"
    )
    contains(select(2, repo:bench(2, "explain bench.lua -k w[size=2] --across variant=default")), "needs one variant")
  end)
end)
