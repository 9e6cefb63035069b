-- Runs the commands of a page as one script, in an empty folder: tutorial.lua PAGE
-- Each must succeed, unless it ends with a comment such as "# exits with 1".
local bench = require "bench"

local script = { "set -e" }
for block in assert(bench.fs.read(arg[1])):gmatch "```sh\n(.-)```" do
  script[#script + 1] = block:gsub("([^\n]-) +# exits with (%d)", "status=0; %1 || status=$?; test $status = %2")
end
local folder = assert(bench.fs.temporary_folder())
local env = { GIT_AUTHOR_NAME = "Spec", GIT_COMMITTER_NAME = "Spec", EMAIL = "spec@example.invalid" }
local outcome = bench.process.run({ "sh", "-xc", table.concat(script, "\n") }, { cwd = folder, env = env })
bench.fs.remove(folder)
io.write(outcome.stdout)
assert(#script > 1 and outcome.ok, outcome.stderr:sub(-2000))
