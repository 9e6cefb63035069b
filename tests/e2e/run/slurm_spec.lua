local json = require "bench.json"
local process = require "bench.process"
local support = require "support"

local it_with, contains = support.needing(it, pending), support.contains
local CAN_START = "command -v slurmctld munged ip && unshare --net --pid --fork true"

local function on_cluster(repo, script, nodes)
  local command = { "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "sh" }
  table.move(
    { support.root .. "/tests/support/cluster.sh", support.folder({}, "slurm").path, "sh", "-c", script },
    1,
    5,
    8,
    command
  )
  local outcome = process.run(
    command,
    { cwd = repo.path, env = { BENCH = process.bench, NODES = tostring(nodes or 1) }, timeout = 600 }
  )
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

  it_with(CAN_START, "spreads over three nodes, and repeats only the unfinished commit of one that is lost", function()
    local repo = support.counting_repo(
      nil,
      [[bench.workload { name = "log", timing = false, command = [=[
          work=$(cat work); cd {recipe_dir}/.git && test -n "$SLURM_JOB_ID" || exit 0
          echo $work $SLURMD_NODENAME >> runs
          if [ $work = 106 ] && mkdir lost; then echo $SLURMD_NODENAME > node; sleep 600; fi ]=] }
        bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
    )
    for work = 101, 106 do
      repo:commit { work = tostring(work) }
    end
    local flags = "bench.lua --range HEAD~6..HEAD --threshold 50% --format json"
    local stdout = on_cluster(
      repo,
      [[{ until [ -s .git/node ]; do sleep 0.1; done; kill -KILL $(cat "$CLUSTER/$(cat .git/node).host"); } &
        "$BENCH" ]]
        .. flags
        .. " --slurm --slurm-tasks 3",
      3
    )
    assert.same(support.essence(repo:json(0, flags .. " --store .git/plain")), support.essence(json.decode(stdout)))
    assert.equal("3", repo:sh "cut -d ' ' -f 2 .git/runs | sort -u | wc -l")
    assert.equal("105 " .. repo:lines(".git/node")[1], repo:sh "grep ^105 .git/runs")
    assert.equal("2", repo:sh "grep -c ^106 .git/runs")
  end)

  it_with(CAN_START, "says why its jobs wait, whatever the user's own filters hide", function()
    local stdout = on_cluster(
      support.sharded_repo(),
      [[SQUEUE_PARTITION=main SQUEUE_NAMES=other SCANCEL_PARTITION=main \
          "$BENCH" bench.lua --slurm --sbatch=--partition=closed --range HEAD~4..HEAD 2> .git/log &
        until grep -q 'waiting (PartitionDown)' .git/log; do kill -0 $! || exit; sleep 0.1; done
        kill -INT $!; wait $!
        squeue -h -t all -o %T | sort -u]]
    )
    assert.equal("CANCELLED\n", stdout)
  end)

  -- A second cluster takes an accounting database, so here sbatch's answer is changed on its way.
  it_with(CAN_START, "follows its job to the cluster that sbatch names", function()
    local repo = support.sharded_repo()
    repo:write {
      [".git/bin/sbatch"] = '#!/bin/sh\necho "$(/usr/bin/sbatch "$@");other"',
      [".git/bin/squeue"] = [[#!/bin/sh
        case "$*" in *--clusters=other) echo "CLUSTER: other"; /usr/bin/squeue -h -r -o '%F %T %r' ;; esac]],
    }
    repo:sh "chmod +x .git/bin/*"
    local _, stderr =
      on_cluster(repo, 'PATH="$PWD/.git/bin:$PATH" "$BENCH" bench.lua --slurm --slurm-tasks 2; test $? = 1')
    support.lacks(stderr, "lost")
  end)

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
