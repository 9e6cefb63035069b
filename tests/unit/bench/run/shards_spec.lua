local shards = require "bench.run.shards"
local tables = require "bench.util.tables"

local function tasks_of(commits, cases)
  local tasks = {}
  for index = 1, commits do
    tasks[index] = { revision = { sha = tostring(index) }, variant = { name = "default" }, cases = cases }
  end
  return tasks
end

local function take(index, count, tasks, across)
  local settings = { project = "p", globs = {}, shard = { index = index, count = count }, across = across }
  return shards.take(settings, tasks, tasks[1].cases)
end

describe("shards", function()
  local cases = {}
  for _, size in ipairs { 1, 2, 3 } do
    for _, impl in ipairs { "a", "b" } do
      cases[#cases + 1] = { name = impl .. size, workload = { name = "w" }, params = { impl = impl, size = size } }
    end
  end

  it("get neighbouring commits, each commit once, and one name for the work", function()
    local tasks, taken, works = tasks_of(7, cases), {}, {}
    for index = 1, 3 do
      local own, shard = take(index, 3, tasks)
      taken[index], works[shard.work] = table.concat(tables.pluck(tables.pluck(own, "revision"), "sha")), true
    end
    assert.same({ { "12", "34", "567" }, 1 }, { taken, #tables.keys(works) })
    assert.is_nil(tasks[1].shard)
  end)

  it("get the cases of one commit in turn, but keep those together that are compared", function()
    local function names(index, across)
      return tables.pluck(take(index, 2, tasks_of(1, cases), across)[1].narrow(cases), "name")
    end
    assert.same({ { "a1", "a2", "a3" }, { "b1", "b2", "b3" } }, { names(1), names(2) })
    assert.same({ { "a1", "b1", "a3", "b3" }, { "a2", "b2" } }, { names(1, "impl=a"), names(2, "impl=a") })
  end)

  it("get the cases by what they cost last time", function()
    local costs, names = { a1 = 10, b1 = 4, a2 = 3, b2 = 2, a3 = 1 }, {}
    for index = 1, 2 do
      local settings = { project = "p", globs = {}, shard = { index = index, count = 2 } }
      names[index] = tables.pluck(shards.take(settings, tasks_of(1, cases), cases, costs)[1].narrow(cases), "name")
    end
    assert.same({ { "a1" }, { "b1", "a2", "b2", "a3", "b3" } }, names)
  end)

  it("get nothing where there are more of them than cases", function()
    assert.same({}, (take(7, 7, tasks_of(1, cases))))
  end)
end)
