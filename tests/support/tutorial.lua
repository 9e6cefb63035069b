-- Runs the commands of pages as one script, in an empty folder: tutorial.lua PAGE...
-- Each must succeed, unless it ends with a comment such as "# exits with 1". Each later page starts where the first ended.
local bench = require "bench"

local script = { "set -e" }
for number, page in ipairs(arg) do
  local blocks = {}
  for block in assert(bench.fs.read(page)):gmatch "```sh\n(.-)```" do
    blocks[#blocks + 1] = block:gsub("([^\n]-) +# exits with (%d)", "status=0; %1 || status=$?; test $status = %2")
  end
  assert(blocks[1], page .. " has no commands")
  script[#script + 1] = (number == 1 and "%s" or "(%s)"):format(table.concat(blocks, "\n"))
end
local folder = assert(bench.fs.temporary_folder())
local env = { GIT_AUTHOR_NAME = "Spec", GIT_COMMITTER_NAME = "Spec", EMAIL = "spec@example.invalid" }
local outcome = bench.process.run({ "sh", "-xc", table.concat(script, "\n") }, { cwd = folder, env = env })
bench.fs.remove(folder)
io.write(outcome.stdout)
assert(outcome.ok, outcome.stderr:sub(-2000))
