-- A temporary folder for everything, with git settings and a machine lock of its own, so that
-- nothing depends on the user's. It is on a disk: /tmp may be in memory.
local fs = require "bench.fs"
local system = require "bench.host.system"

local sandbox = assert(fs.temporary_folder(os.getenv "TMPDIR" or "/var/tmp"))
for name in
  ("BENCH_STORE BENCH_INSIDE NO_COLOR GIT_CONFIG_COUNT GITHUB_REF GITHUB_SHA GITHUB_BASE_REF GITHUB_STEP_SUMMARY GITHUB_REPOSITORY CI_MERGE_REQUEST_IID CI_PROJECT_ID"):gmatch "%S+"
do
  system.setenv(name, nil)
end
system.setenv("TMPDIR", sandbox)
system.setenv("no_proxy", "127.0.0.1")
system.setenv("BENCH_LOCK", sandbox .. "/machine.lock")
system.setenv("GIT_CONFIG_GLOBAL", sandbox .. "/gitconfig")
system.setenv("GIT_CONFIG_NOSYSTEM", "1")
system.setenv("GIT_CEILING_DIRECTORIES", sandbox)
fs.write(
  sandbox .. "/gitconfig",
  [[
[user]
  name = Spec
  email = spec@example.invalid
[init]
  defaultBranch = main
[protocol "file"]
  allow = always
[uploadpack]
  allowFilter = true
]]
)

return sandbox
