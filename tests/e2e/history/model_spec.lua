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
      ["a rebase joins two findings"] = "tip local regress:0 cron:0 regress:1 cron:0 rebase:1",
      ["a rebase joins three findings of one night"] = "tip local regress:0 regress:1 regress:0 cron:0 rebase:2",
      ["a run by hand shows a step within a night's range"] = "tip local merge:1 by_hand:4 regress:0 by_hand:0",
      ["a step is accepted and then rebased"] = "date local regress:1 by_hand:0 accept:0 rebase:2",
      ["a finding is accepted before bench sees its rebase"] = "date local merge:1 by_hand:1 rebase:2 accept:0",
      ["another machine finds no new commit after a rename"] = "tip local regress:1 cron:0 rename:0 revert:0 cron:0 other_machine:0",
      ["a benchmark is renamed after a gap"] = "new local other_machine:0 regress:1 by_hand:4 rename:0",
      ["two machines see one fix"] = "new local regress:1 rename:0 regress:1 cron:0 revert:0 by_hand:0 other_machine:0",
      ["two machines see one regression"] = "new local regress:0 by_hand:0 other_machine:0 cron:0 revert:0",
      ["a commit is compared again by hand, then rebased"] = "tip local merge:1 regress:1 cron:0 by_hand:1 rebase:0",
      ["an accepted commit is rebased, then compared by hand"] = "tip local merge:0 cron:0 accept:0 rebase:2 by_hand:1",
      ["another machine compares the commits of a step"] = "new local regress:0 regress:0 by_hand:0 other_machine:0 cron:0 accept:0",
      ["a step follows a known regression"] = "tip local regress:1 by_hand:1 regress:1 by_hand:0 break_or_mend:0",
      ["an accepted range is rebased, then filled in"] = "date local regress:0 harmless:0 by_hand:3 rebase:1 accept:0",
      ["a rebased commit is first seen by hand"] = "date local regress:0 cron:0 rebase:0 rebase:0 by_hand:1",
      ["a rebase spares the commit that triage found"] = "new local regress:1 merge:1 by_hand:2 harmless:0 cron:0 rebase:1",
      ["another machine fills a range in"] = "date local regress:0 harmless:0 by_hand:3 other_machine:0",
      ["a run by hand explains the end of a range"] = "tip local merge:0 regress:0 by_hand:3 by_hand:1",
      ["a run by hand has a base that lacks a metric"] = "tip local mute_or_unmute:0 mute_or_unmute:0 by_hand:1 regress:0",
      ["the end of a gap lacks a metric"] = "tip local mute_or_unmute:0 regress:0 mute_or_unmute:0 by_hand:1 harmless:0",
      ["a lost night lacks a metric for a while"] = "date local mute_or_unmute:0 regress:0 mute_or_unmute:0 lost_night:0",
      ["a regression lands on a rebase that spared another"] = "tip pushed regress:1 regress:0 cron:0 rebase:0 regress:0",
      ["a step is rebased, and the store restored"] = "date pushed regress:1 by_hand:4 rebase:2 cron:0 new_store:0",
      ["a range is searched again after a rebase"] = "tip local regress:1 regress:1 regress:0 merge:1 revert:2 regress:1 cron:0 harmless:0 rebase:2",
      ["triage compares a commit that lacks the metric"] = "tip local regress:0 mute_or_unmute:0 regress:1 rebase:0 mute_or_unmute:0",
      ["a range gains a second row"] = "new local break_or_mend:0 regress:0 regress:1 break_or_mend:0 by_hand:2",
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
