local json = require "bench.json"
local process = require "bench.process"
local support = require "support"

local it_with, contains = support.needing(it, pending), support.contains
local CAN_START = "command -v slurmctld munged ip && unshare --net --pid --fork true"

local function on_cluster(repo, script)
  local command = { "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh" }
  table.move(
    { support.root .. "/tests/support/cluster.sh", support.folder({}, "slurm").path, "sh", "-c", script },
    1,
    5,
    8,
    command
  )
  local outcome = process.run(command, { cwd = repo.path, env = { BENCH = process.bench }, timeout = 600 })
  assert(outcome.ok, (outcome.problem or "") .. outcome.stderr)
  return outcome.stdout, outcome.stderr
end

describe("--slurm", function()
  for name, flags in pairs { commit = "--range HEAD~4..HEAD", case = "--ref HEAD" } do
    it_with(CAN_START, "by " .. name .. " gives what a plain run does, although a task is lost", function()
      -- The first build on the cluster takes its own task down.
      local repo =
        support.sharded_repo [[build = '[ -z "$SLURM_JOB_ID" ] || ! mkdir {recipe_dir}/.git/lost || { scancel -s KILL -f $SLURM_ARRAY_JOB_ID"_"$SLURM_ARRAY_TASK_ID; sleep 600; }']]
      local plain = repo:json(1, "bench.lua --store .git/plain " .. flags)
      local stdout, stderr = on_cluster(
        repo,
        '"$BENCH" bench.lua --slurm --slurm-tasks 3 --slurm-max 2 --sbatch=--comment=mine --format json '
          .. flags
          .. "; test $? = 1 && scontrol show job >&2"
      )
      assert.same(support.essence(plain), support.essence(json.decode(stdout)))
      assert.same(support.essence(plain), support.essence(repo:json(0, "export")))
      for _, words in ipairs { "lost the tasks 1;", "ArrayTaskThrottle=2", "Comment=mine", "OverSubscribe=NO" } do
        contains(stderr, words)
      end
      assert.equal("./.bench/results.db", repo:sh "find ./.bench -name '*.db'")
    end)
  end

  it_with(CAN_START, "cancels its jobs on Ctrl-C", function()
    local repo = support.sharded_repo 'build = "touch {recipe_dir}/.git/building; sleep 600"'
    local stdout = on_cluster(
      repo,
      [["$BENCH" bench.lua --slurm --range HEAD~4..HEAD >&2 &
        until [ -e .git/building ]; do sleep 0.1; done
        kill -INT $!; wait $!; echo $?
        until [ -z "$(squeue -h)" ]; do sleep 0.1; done
        squeue -h -t all -o %T | sort -u]]
    )
    assert.equal("130\nCANCELLED\n", stdout)
  end)
end)
