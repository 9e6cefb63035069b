-- Runs that want the same machine, or the same store.
local lock = require "bench.core.lock"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local function waiting(folder, arguments, name)
  local job = folder:start(arguments, { stderr = folder.path .. "/.git/" .. name })
  support.eventually(function()
    return (folder:read(".git/" .. name) or ""):find "waiting for"
  end)
  return job
end

describe("runs that wait", function()
  it("get the machine in the order of their coming, and say whom they wait for", function()
    local repo, held = support.repo {}, lock.machine()
    local jobs = tables.map({ 1, 2, 3, 4 }, function(number)
      return waiting(repo, { "time", "-r1", "-w0", ("sh -c 'echo %d >> order'"):format(number) }, number)
    end)
    held:close()
    for _, job in ipairs(jobs) do
      assert.equal(0, job:wait().code)
    end
    assert.same({ "1", "2", "3", "4" }, repo:lines "order")
    assert.truthy(repo:read(".git/2"):find "which process %d+ .* is using, behind process %d+ .*echo 1")
  end)

  it("get the store between the cases of a run over a range, which keeps its builds and tells its own news", function()
    local repo = support.sized_repo(
      nil,
      [[bench.workload { name = "gate", timing = false, check_origin = false,
        command = 'cd "{recipe_dir}/.git"; echo >> reached; until [ -e go ]; do sleep 0.02; done; [ ! -e slow ] || rm go' }]],
      "max_build_size = 1"
    )
    for _, size in ipairs { "150", "150\n", "150\n\n" } do
      repo:commit { a = size }
    end
    repo:write { [".git/slow"] = "" }
    local long <close> = repo:start "bench.lua --range HEAD~3..HEAD"
    -- Lets the long run through its gate until the condition holds.
    local function step_until(condition)
      support.eventually(function()
        repo:write { [".git/go"] = "" }
        return condition()
      end)
    end
    step_until(function()
      return repo:start("findings"):wait().stdout:find "1 open finding"
    end)
    repo:write { [".git/go"] = false }
    local short <close> = repo:start "bench.lua -k b --base HEAD~1"
    local outcome
    support.eventually(function()
      -- The gate opens only for as long as the short run is waiting.
      repo:write { [".git/go"] = lock.is_awaited(repo.path .. "/.bench/lock") and "" }
      outcome = short:wait(0.2)
      return outcome
    end)
    assert.same({ 0 }, { outcome.code, long:wait(0) })
    lacks(outcome.stdout, "(finding f-")
    repo:write { [".git/slow"] = false }
    step_until(function()
      return long:wait(0)
    end)
    assert.equal(1, long:wait().code)
    contains(long:wait().stdout, "(finding f-")
    contains(long:wait().stdout, "3 measured, 0 skipped, 0 failed")
  end)
end)
