local Store = require "bench.store"
local evidence = require "bench.import.evidence"
local judge = require "bench.judge"
local lookup = require "bench.store.lookup"
local results = require "bench.store.results"
local support = require "support"
local tables = require "bench.util.tables"

describe("two stored commits", function()
  local rules, store = support.rules(), nil

  -- Stores a run that measured some cases of two commits in pairs. The head takes this many times as long.
  local function run(base, head, names, factor, count)
    local pairing = { id = require("bench.core.result").new_id(), suite = 1 }
    local sides = tables.map({ { base, "base", 1 }, { head, "head", factor } }, function(side)
      local cases = {}
      for name in names:gmatch "%S+" do
        cases[name] = {
          m = support.series_of(count, function(index)
            return side[3] * (1 + index % 5)
          end),
        }
      end
      local made =
        support.result(cases, { commit = side[1], role = side[2], in_history = side[2] == "head", pairing = pairing })
      for _, case in ipairs(made.cases) do
        case.runs = count
      end
      return made
    end)
    results.save(store, sides, { (judge.compare(sides[1], sides[2], { rules = rules })) })
  end

  local function compared(old, new)
    local news, found = lookup.listings(store, new, {}), {}
    local base, head = evidence.best(store, lookup.listings(store, old, {}), news, lookup.whole(store, news))
    for _, row in ipairs(judge.compare(base, head, { rules = rules }).rows) do
      found[row.case] = ("%s %s"):format(row.method, row.verdict)
    end
    return found
  end

  before_each(function()
    store = Store.open(support.folder().path, true)
  end)

  it("are compared in pairs for each case that has some, whichever run made them", function()
    run("z", "a", "x y w", 1, 20)
    run("a", "b", "x", 1.1, 20)
    run("a", "b", "y", 1, 20)
    run("z", "b", "x y w", 1.1, 20)
    assert.same({ x = "paired regressed", y = "paired unchanged", w = "apart inconclusive" }, compared("a", "b"))
    assert.equal("paired improved", compared("b", "a").x)
  end)

  it("keep their verdict after a short run by hand", function()
    run("a", "b", "x", 1.1, 20)
    run("a", "b", "x", 1, 1)
    assert.same({ x = "paired regressed" }, compared("a", "b"))
  end)

  it("are refused if they are one result", function()
    run("a", "b", "x", 1, 20)
    support.contains(select(2, pcall(compared, "b", "b")).message, "both sides are the same result")
  end)
end)
