-- Whole reports of fixed results. After a change that is meant, BENCH_UPDATE=1 writes them anew.
local fs = require "bench.fs"
local support = require "support"

local REPORTS = {
  ["compare.txt"] = { 3, "compare base.json head.json" },
  ["compare-verbose.txt"] = { 3, "compare base.json head.json -v" },
  ["compare.md"] = { 3, "compare base.json head.json --format markdown" },
  ["compare.json"] = { 3, "compare base.json head.json --format json" },
  ["compare.csv"] = { 3, "compare base.json head.json --format csv" },
  ["pystats.txt"] = { 1, "compare stats/old stats/new" },
  ["pystats.md"] = { 1, "compare stats/old stats/new --format markdown" },
  ["ray.txt"] = { 0, "compare ray/1.8 ray/1.9 --format ray" },
  ["against-history.txt"] = { 1, "compare ray/1.8 ray/1.9 -v --history ray" },
  ["show.txt"] = { 0, "show " .. ("b"):rep(40) },
  ["history.txt"] = { 0, "history --project imported" },
  ["history.md"] = { 0, "history --project imported --format markdown" },
  ["history.json"] = { 0, "history --project imported --format json" },
  ["history.csv"] = { 0, "history --project imported --format csv" },
}

describe("the whole report", function()
  local folder
  lazy_setup(function()
    folder = support.folder(require "support.golden")
    folder:bench(0, "import head.json")
    folder:bench(0, "import history.csv")
  end)

  for name, call in pairs(REPORTS) do
    it("is as in " .. name, function()
      local path, printed = support.root .. "/tests/golden/" .. name, folder:bench(call[1], call[2])
      if os.getenv "BENCH_UPDATE" then
        assert(fs.write(path, printed))
      end
      assert.equal(assert(fs.read(path)), printed)
    end)
  end
end)
