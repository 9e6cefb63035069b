local json = require "bench.json"
local support = require "support"
local validate = require "bench.core.validate"

local function mistake(change)
  local document = json.decode(json.encode { results = { support.result { c = { m = { 1, 2 } } } } })
  change(document.results[1], document.results[1].cases[1].metrics.m)
  return table.concat({ validate.document(document) }, ": "), document.results[1]
end

describe("the shape of a result", function()
  it("has every field that a run writes", function()
    local repo = support.sharded_repo()
    local report, checked = require("support.run").measure(repo, "--trace"), 0
    local function assert_known(class, value)
      local fields = require("bench.util.tables").index(validate.classes[class], "name")
      for name in pairs(value) do
        checked = checked + (assert(fields[name], class .. " lacks " .. name) and 1)
      end
    end
    for _, subject in ipairs(report.results) do
      assert_known("bench.Result", subject)
      for _, case in ipairs(subject.cases) do
        assert_known("bench.CaseResult", case)
        for _, metric in pairs(case.metrics) do
          assert_known("bench.Metric", metric)
        end
      end
    end
    for _, row in ipairs(report.comparisons[1].rows) do
      assert_known("bench.Row", row)
    end
    assert.is_true(checked > 500)
    assert.is_nil((validate.document(json.decode(report:render "json"))))
  end)

  for expected, source in pairs {
    ["results[0].date: it must be a date"] = 'result.date = "soon"',
    ["results[0].id: it is missing"] = "result.id = nil",
    ["results[0].status: it must be one of ok, failed, timeout, skipped"] = 'result.status = "ok\\"|\\"failed"',
    ["results[0].cases[0].metrics.m.values[1]: it must be a number"] = 'metric.values[2] = "2"',
    ["results[0].cases[0].metrics.m.values: it must be a list that is not empty"] = "metric.values = {}",
    ["results[0].cases[0].metrics.m: it must be an object whose runs match its values"] = "metric.runs = { 1 }",
    ["results[0].cases[0].metrics.m.exact: it must be a boolean"] = "metric.exact = 1",
  } do
    it("refuses with " .. expected, function()
      assert.equal(expected, (mistake(load("local result, metric = ... " .. source))))
    end)
  end

  it("takes nulls and unknown fields, and fills in what may be left out", function()
    local problem, result = mistake(function(result)
      result.commit, result.later, result.mode, result.in_history = json.null, { 1 }, nil, nil
    end)
    assert.same({ "", { 1 }, "alone", true }, { problem, result.later, result.mode, result.in_history, result.commit })
  end)
end)
