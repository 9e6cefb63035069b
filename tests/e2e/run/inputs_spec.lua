-- Both sides are built alike, whatever their builds use from outside the commit.
local process = require "bench.process"
local support = require "support"

local contains, lacks, row = support.contains, support.lacks, support.row

-- Its build multiplies the file "source" by what a tool says, which a wrapper starts.
local function wrapped_repo(project)
  local tools = support.folder { cc = '#!/bin/sh\nexec "$(dirname "$0")/real"\n' }
  local function install(factor)
    tools:write({ real = ("#!/bin/sh\necho $(($(cat source) * %d)) > a\n"):format(factor) }):sh "chmod +x cc real"
  end
  install(2)
  local repo =
    support.sized_repo("new = true", nil, (project or 'build = "cc"') .. (", path = { %q }"):format(tools.path))
  repo:commit { source = "100" }
  repo:bench(0, "-q bench.lua --base none")
  return repo, install
end

describe("a build", function()
  for name, project in pairs {
    command = 'build = "cc"',
    ["function"] = [[build = function(build)
      assert(bench.process.run { "sh", "-c", build.env.PATH:match "^[^:]*":gsub("[^%w/]", "\\%0") .. "/cc", cwd = build.dir }.ok) end]],
  } do
    it("by a " .. name .. " is made again for the base when a compiler changes behind its wrapper", function()
      local repo, install = wrapped_repo(project)
      install(3)
      repo:commit({}, "only docs")
      assert.equal("unchanged", row(repo:json(0, "bench.lua"), "a", "size").verdict)
      assert.same({}, repo:json(0, "findings").findings)
      install(2)
      repo:commit { source = "150" }
      assert.equal(0.5, row(repo:json(1, "bench.lua"), "a", "size").change)
    end)
  end

  it("is used again while nothing changes, or a file is only touched or written by the build", function()
    local build =
      [[build = "cat {recipe_dir}/.git/driver {recipe_dir}/.git/log > a.out; date +%N >> {recipe_dir}/.git/log"]]
    local repo = support.counting_repo(build)
    repo:write { [".git/driver"] = "1", [".git/log"] = "" }
    repo:commit()
    repo:bench(0, "-q bench.lua")
    repo:sh "touch -d yesterday .git/driver"
    repo:commit()
    repo:bench(0, "-q bench.lua")
    assert.equal(3, #repo:lines ".git/log")
  end)

  it("gives both sides the driver that lies beside the recipe now", function()
    local repo = support.counting_repo [[build = 'cp "$(echo {recipe_dir})/driver é" work']]
    repo:sh "echo 'driver*' >> .git/info/exclude"
    repo:write({ ["driver é"] = "100" }):bench(0, "-q bench.lua")
    repo:write({ ["driver é"] = "200" }):commit()
    local work = row(repo:json(0, "bench.lua"), "count", "work")
    assert.same({ 200, 200 }, { work.base, work.head })
  end)

  it("blames no commit for a step that came with another toolchain", function()
    local repo, install = wrapped_repo()
    install(3)
    repo:commit()
    repo:bench(0, "-q bench.lua --base none")
    local finding = repo:json(0, "findings --all").findings[1]
    assert.equal("environment", finding.state)
    contains(finding.cause, "/real")
  end)

  it("that cannot be traced is not trusted by a later run", function()
    local repo, install = wrapped_repo()
    local function traced()
      return process.run({ "strace", "-f", "-o", "/dev/null", process.bench, "bench.lua" }, { cwd = repo.path })
    end
    repo:write { [".bench"] = false }
    contains(traced().stderr, "strace cannot follow the build")
    install(3)
    repo:commit()
    local outcome = traced()
    assert.equal(0, outcome.code)
    lacks(outcome.stdout, "Regressed")
  end)
end)
