-- The cost of each commit beyond its build and workload, beside asv's. Both have nothing to build,
-- and one benchmark that does nothing. The run on one commit is taken off, which removes set-up.
local figure = ...
local process = require "bench.process"
local race = require "support.race"
local support = require "support"
local units = require "bench.util.units"

local COMMITS = 50
local repo = support.folder({}, "commits")
repo:sh "git init -q && echo 'env\nresults\nbench.lua\n__pycache__\n.asv-machine.json' > .git/info/exclude"
repo:recipe 'bench.project { repo = ".", ref = "main", build = "true" } bench.workload { name = "w", command = "true", timing = false }'
repo:commit {
  ["benchmarks/__init__.py"] = "def track_nothing():\n    return 1\n",
  ["asv.conf.json"] = [[{"version": 1, "project": "p", "repo": ".", "branches": ["main"], "environment_type": "virtualenv",
    "build_command": [], "install_command": [], "uninstall_command": [] }]],
}
for number = 1, COMMITS + 1 do
  repo:commit { ["file" .. number] = "x" }
end

-- asv's environment takes asv's own runner from the Python that has asv, not from the network.
local python = require("bench.fs").parent(process.which "asv") .. "/python"
local packages = process.output { python, "-c", "import site; print(site.getsitepackages()[0])" }
local env = { HOME = repo.path, PIP_NO_INDEX = "1", ASV_PYTHONPATH = packages, VIRTUALENV_SYSTEM_SITE_PACKAGES = "1" }
repo:sh("asv machine --yes && asv run main^!", env)

local function each_commit(command)
  local function seconds(count)
    repo:sh "rm -rf .bench results"
    local began = process.now()
    repo:sh(command:format(("main~%d..main"):format(count)), env)
    return process.now() - began
  end
  return (seconds(COMMITS + 1) - seconds(1)) / COMMITS
end
local own, peer = each_commit(process.bench .. " bench.lua --range %s"), each_commit "asv run %s"
assert(#require("bench.fs").list(repo.path .. "/results") == 2, "asv stored nothing")
local words = ("%.3f (%s, %s)"):format(own / peer, units.format(own, "s"), units.format(peer, "s"))
figure("the overhead for each commit, over asv's", words, "at most 0.2", own / peer <= 0.2)

local ratio
ratio, words = race({ process.bench, "--version" }, { "asv", "--version" }, 21)
figure("--version, times as fast as asv's", words, "at least 15", ratio >= 15)
