-- Random histories and random use, against a plain model. $BENCH_HISTORIES asks for another number of them.
local model = require "support.model"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

describe("every commit is accounted for", function()
  local count = tonumber(os.getenv "BENCH_HISTORIES" or "") or support.is_exhaustive and 2000 or 24
  for number = 1, count do
    local seed = support.seed * 100000 + number
    it("in the history " .. seed, function()
      assert.is_nil(model.try(seed))
    end)
  end

  for name, script in
    tables.sorted {
      ["a rebased commit has a new regression on top"] = "tip local regress:0 cron:0 regress:0 rebase:1",
      ["a range of three regressions is restored"] = "tip pushed regress:0 regress:0 regress:1 cron:0 new_store:0",
    }
  do
    it("when " .. name, function()
      assert.is_nil(model.play(text.words(script)))
    end)
  end
end)

describe("the model", function()
  it("shrinks a failure to the steps that it needs", function()
    local function play(script)
      return tables.contains(script, "regress:1") and tables.contains(script, "undo:2") and { broken = "it" } or nil
    end
    local script = { "new", "local", "cron:0", "regress:1", "merge:4", "undo:2", "cron:0" }
    assert.same({ "new", "local", "regress:1", "undo:2" }, (model.shrink(script, play(script), play)))
  end)
end)
