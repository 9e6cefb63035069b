local json = require "bench.json"
local result = require "bench.core.result"
local support = require "support"

local read = support.imported

describe("export", function()
  local repo
  lazy_setup(function()
    repo = support.counting_repo()
    repo:commit { work = "200" }
    repo:bench(1, "bench.lua")
    repo:bench(0, "accept --note known")
  end)

  it("as JSON loses nothing, and importing it twice adds nothing", function()
    local written = repo:bench(0, "export")
    local other = support.folder { ["all.json"] = written }
    assert.equal(2, #other:json(0, "import all.json").imported)
    assert.same({}, other:json(0, "import all.json").imported)
    assert.same(json.decode(written), other:json(0, "export"))
  end)

  it("in other tools' formats reads back with its values and directions", function()
    for format, place in pairs {
      csv = { "count", "work" },
      bencher = { "count", "work" },
      go = { "BenchmarkCount", "work-count" },
      ray = { "input", "work" },
    } do
      local _, cases = read(repo:bench(0, "export HEAD --format " .. format))
      local metric = assert(cases[place[1]], format).metrics[place[2]]
      assert.equal(200, result.center(assert(metric, format)))
      assert.is_not.equal("higher", metric.better)
    end
  end)
end)
