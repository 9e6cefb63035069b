-- Findings from made-up comparisons, in a store in memory.
local Store = require "bench.store"
local acceptance = require "bench.history.acceptance"
local findings = require "bench.history.findings"
local judge = require "bench.judge"
local results = require "bench.store.results"
local support = require "support"
local tables = require "bench.util.tables"

-- Commit N has the Nth size. Each range is compared; by default, each commit with the one before.
local function history_of(sizes, rule, ranges)
  local store, rules, made = Store.open(support.folder().path, true), support.rules(rule), {}
  for number, size in ipairs(sizes) do
    made[number] = support.result(
      { c = { size = { size, unit = "B", exact = true } } },
      { commit = "c" .. number, position = number, role = "head" }
    )
  end
  results.save(store, made)
  for _, range in
    ipairs(ranges or support.series_of(#sizes - 1, function(number)
      return { number, number + 1 }
    end))
  do
    results.save(store, {}, { (judge.compare(made[range[1]], made[range[2]], { rules = rules })) })
  end
  return store, rules
end

local function states(store, rules)
  local found = tables.map(findings.of(store, {}, rules), function(finding)
    return ("%s %s %s"):format(finding.range[2], finding.state, finding.fixed_by or "-")
  end)
  table.sort(found)
  return found
end

describe("findings", function()
  for name, about in pairs {
    ["nothing for a flat history"] = { { 100, 100, 100 }, {} },
    ["each step"] = { { 100, 150, 150, 300 }, { "c2 open -", "c4 open -" } },
    ["a revert as the fix"] = { { 100, 150, 150, 100 }, { "c2 fixed c4" } },
    ["half a revert as no fix"] = { { 100, 200, 150 }, { "c2 open -", "c3 improved -" } },
    ["an improvement by itself"] = { { 100, 50 }, { "c2 improved -" } },
    ["one breach of a limit, until it ends"] = {
      { 100, 130, 130, 130, 110 },
      { "c2 fixed c5" },
      'bench.rule { threshold = "90%", metric = "size", limit = 120 }',
    },
    ["one for a check on a level, until it ends"] = {
      { 100, 130, 130, 130, 110 },
      { "c2 fixed c5" },
      'bench.rule { threshold = "90%", check = function(row) return row.head > 120 end }',
    },
    ["one for each time that a check on a change fires"] = {
      { 100, 110, 110, 120 },
      { "c2 open -", "c4 open -" },
      'bench.rule { threshold = "90%", check = function(row) return row.head > row.base, "it is above the limit of 0" end }',
    },
  } do
    it("show " .. name, function()
      local store <close>, rules = history_of(about[1], about[3])
      assert.same(about[2], states(store, rules))
    end)
  end

  it("believe the narrower of two comparisons", function()
    local store <close>, rules = history_of({ 100, 100, 150, 150 }, nil, { { 1, 4 }, { 2, 3 } })
    assert.same({ "c3 open -" }, states(store, rules))
  end)

  it("are accepted one at a time", function()
    local store <close>, rules = history_of { 100, 150, 300 }
    acceptance.of_finding(store, tables.index(findings.of(store, {}, rules), "commit").c2.id, { note = "why" }, rules)
    assert.same({ "c2 accepted -", "c3 open -" }, states(store, rules))
  end)
end)
