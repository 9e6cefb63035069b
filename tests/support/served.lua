-- A repository with a small HTTP server, whose last commit has the given faults.
local fs = require "bench.fs"
local support = require "support"

return function(faults, fields, earlier_faults)
  local repo = support.folder()
  repo:sh "git init -q && echo 'bench.lua\nnotes' > .git/info/exclude"
  repo:recipe(([[bench.project { repo = ".", build = "cc -O2 -g -pthread $(cat faults) -o server server.c -lm" }
    local service, url = { command = { "./server", "{port}" } }, "http://127.0.0.1:{port}/search"
    bench.workload { name = "w", service = service, %s }]]):format(fields))
  repo:commit { ["server.c"] = fs.read(support.root .. "/tests/support/http_server.c"), faults = earlier_faults or "" }
  repo:commit { faults = faults }
  return repo
end
