local subject = require "bench.triage.subject"
local tables = require "bench.util.tables"

local function row(metric, base, head)
  local change = head / base - 1
  return { metric = metric, unit = "s", base = base, head = head, difference = head - base, change = change }
end

-- The wall time triples from 0.4 s.
local function wants(base_cpu, head_cpu)
  local others = { cpu_time = row("cpu_time", base_cpu, head_cpu) }
  return subject.of(row("wall_time", 0.4, 1.2), others, { case = { workload = { run = print } } }).wants
end

describe("the profile for a longer wall time", function()
  it("is of the CPU where a busy machine gave more work a quarter of a core", function()
    assert.equal("cpu", wants(0.1, 0.3))
  end)

  it("follows the counter that surely rose", function()
    local function with(name, more)
      local counter = tables.merge(row(name, 0.1, 0.2), { verdict = "regressed" })
      local others = tables.merge({ cpu_time = row("cpu_time", 0.2, 0.21), [name] = counter }, more)
      return subject.of(row("wall_time", 1, 1.2), others, { case = { workload = { run = print } } }).wants
    end
    assert.same({ "cpu", "wait" }, { with "user_time", with("system_time", { cpu_time = row("cpu_time", 0.2, 0.3) }) })
    assert.equal(
      "cpu",
      with("system_time", { cpu_time = row("cpu_time", 0.2, 0.3), page_faults = { verdict = "regressed" } })
    )
  end)

  it("is of waiting where a sleep grew much more than the work", function()
    assert.equal("wait", wants(0.3, 0.45))
  end)

  it("is of waiting where there are more waits, each with a little work", function()
    assert.equal("wait", wants(0.01, 0.03))
  end)
end)
