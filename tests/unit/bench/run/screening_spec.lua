local process = require "bench.process"
local screening = require "bench.run.screening"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

describe("the order of screening", function()
  local function order_of(names, share)
    local order = {}
    screening.run(
      tables.map(text.words(names), function(name)
        return { case = { name = name } }
      end),
      function(work)
        table.insert(order, work.case.name)
        process.sleep(work.case.name == "slower[1]" and 0.2 or 0)
        return { ends = process.now() + (work.case.name:find "^slow" and share or 1000) },
          work.case.name:find "^endless" ~= nil
      end
    )
    return table.concat(order, " ")
  end

  it("is that of the list while every case keeps to its share", function()
    assert.equal("slow[1] slow[2] b c[1] c[2]", order_of("slow[1] slow[2] b c[1] c[2]", math.huge))
  end)

  it("ends with the cases that were given up", function()
    assert.equal("endless b endless", order_of("endless b", 0))
    assert.equal(
      "endless[1] slower[1] slower[2] endless[2] endless[1] endless[2]",
      order_of("endless[1] endless[2] slower[1] slower[2]", -1)
    )
  end)

  it(
    "has the other parameters of slow benchmarks wait, and then turns to those that have had the least time",
    function()
      assert.equal(
        "slow[1] slower[1] c[1] c[2] slow[2] slow[3] slower[2]",
        order_of("slow[1] slow[2] slow[3] slower[1] slower[2] c[1] c[2]", -1)
      )
    end
  )
end)
