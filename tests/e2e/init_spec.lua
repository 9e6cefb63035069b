local process = require "bench.process"
local suites = require "support.suites"
local support = require "support"
local contains = support.contains

describe("bench init", function()
  local PROGRAM = "int main(void) { return 0; }\n"
  for system, files in pairs {
    make = { Makefile = "app: app.c\n", ["app.c"] = PROGRAM },
    cmake = {
      ["CMakeLists.txt"] = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(app app.c)\n",
      ["app.c"] = PROGRAM,
    },
    cargo = { ["Cargo.toml"] = '[package]\nname = "app"\nversion = "0.1.0"\n', ["src/main.rs"] = "fn main() {}\n" },
    go = { ["go.mod"] = "module app\n\ngo 1.19\n", ["main.go"] = "package main\n\nfunc main() {}\n" },
  } do
    (process.which(system) and it or pending)("writes a recipe that builds with " .. system, function()
      local repo = support.repo(files)
      repo:bench(0, "init")
      contains(repo:read("bench.lua"):match "\n  build = [^\n]*", system .. " ")
      local head = support.head(repo:json(0, "bench.lua"))
      assert.same({ "ok", true }, { head.status, head.in_history })
      assert.truthy(repo:sh("find .bench/builds -name app -type f"):find "app")
    end)
  end

  it("writes one that runs outside git, and overwrites nothing", function()
    local folder = support.folder()
    folder:bench(0, "init")
    folder:bench(0, "bench.lua")
    contains(select(2, folder:bench(2, "init")), "is there already")
  end)

  it("gives each commit of a Python project its own environment", function()
    local function module(number)
      return ('import os\nprint("version %d", file=open(os.environ["BENCH_METRICS"], "a"))\n'):format(number)
    end
    local repo = support.repo {
      ["pyproject.toml"] = suites.PYPROJECT,
      ["backend.py"] = suites.BACKEND,
      ["src/lib.py"] = module(1),
    }
    repo:commit { ["src/lib.py"] = module(2) }
    repo:bench(0, "init")
    repo:write {
      ["bench.lua"] = repo:read "bench.lua"
        .. 'bench.workload { name = "plain", command = "python3 -c \'import lib\'" }',
    }
    local installed = support.folder { ["lib.py"] = module(99) }
    local report = repo:json(0, "bench.lua --runs 1", { env = { PYTHONPATH = installed.path } })
    for _, case in ipairs { "import", "plain" } do
      local row = support.row(report, case, "version")
      assert.same({ 1, 2 }, { row.base, row.head })
    end
  end)
end)
