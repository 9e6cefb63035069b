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
        command = 'cd "{recipe_dir}/.git"; echo . >> reached; until [ -e open-$(wc -l < reached) -o -e open ]; do sleep 0.02; done' }]],
      "max_build_size = 1"
    )
    for count = 1, 8 do
      repo:commit { a = "150" .. ("\n"):rep(count) }
    end
    repo:write { [".git/open-1"] = "", [".git/open-2"] = "" } -- for the two sides of its first commit
    local long <close> = repo:start "bench.lua --range HEAD~8..HEAD"
    support.eventually(function()
      return #repo:lines ".git/reached" == 3
    end)
    local short <close> = repo:start "bench.lua -k b --base HEAD~1"
    local outcome
    support.eventually(function()
      -- While the long run is at its gate, only the short one can be waiting.
      local gate = ".git/open-" .. #repo:lines ".git/reached"
      if not repo:read(gate) and lock.is_awaited(repo.path .. "/.bench/lock") then
        repo:write { [gate] = "" }
      end
      outcome = short:wait(0.05)
      return outcome
    end)
    assert.same({ 0 }, { outcome.code, long:wait(0) })
    lacks(outcome.stdout, "(finding f-")
    repo:write { [".git/open"] = "" }
    assert.equal(1, long:wait().code)
    contains(long:wait().stdout, "(finding f-")
    contains(long:wait().stdout, "8 measured, 0 skipped, 0 failed")
  end)
end)
