local bench = require "bench"
local support = require "support"
local contains = support.contains

describe("bench.process", function()
  local process = bench.process

  it("gives a command its input, environment and folder", function()
    local outcome = process.run("cat; echo $A $PWD >&2; exit 7", { input = "in", env = { A = 1 }, cwd = "/usr" })
    assert.same({ "in", "1 /usr\n", 7, false }, { outcome.stdout, outcome.stderr, outcome.code, outcome.ok })
  end)

  it("says why a command did not start or was killed", function()
    assert.equal("cannot run no-such-program: No such file or directory", process.run({ "no-such-program" }).problem)
    contains(process.run({ "true" }, { cwd = "/missing" }).problem, "cannot enter /missing")
    contains(process.run("kill -KILL $$").problem, "signal 9")
  end)

  it("ends a whole tree on a timeout, even a daemon that ignores SIGTERM", function()
    local folder = support.folder()
    local script = "trap '' TERM; (setsid sh -c 'echo $$ > pid; exec sleep 600' &); sleep 600"
    local outcome = process.run(script, { cwd = folder.path, timeout = 2, grace = 0.1 })
    assert.equal("timeout", outcome.outcome)
    assert.is_false(support.is_running(tonumber(folder:read "pid")))
  end)

  it("waits for the writer of a named pipe, but no longer than the timeout or a stop", function()
    local folder = support.folder()
    local pipe = folder.path .. "/pipe"
    folder:sh "mkfifo pipe"
    contains(process.run({ "cat" }, { stdin = pipe, timeout = 0.1 }).problem, "a named pipe that nothing writes to")
    assert.is_false(process.start({ "cat" }, { stdin = pipe }):stop().ok)
    contains(process.run({ "echo" }, { stdout = pipe }).output_error, "No such device")
    local job = process.start({ "cat" }, { stdin = pipe })
    folder:sh "sleep 0.1; echo late > pipe"
    assert.equal("late\n", job:wait().stdout)
  end)

  it("keeps the start and the end of endless output", function()
    local outcome = process.run("echo first; head -c 300000000 /dev/zero; echo last", { output_limit = 1000 })
    assert.is_true(#outcome.stdout < 20000 and outcome.stdout_cut)
    assert.same({ "first", "last\n" }, { outcome.stdout:sub(1, 5), outcome.stdout:sub(-5) })
  end)

  it("passes on no descriptors and no ignored signals", function()
    local _ <close> = io.open "/dev/null"
    assert.equal("0\n1\n2\n3", process.output { "ls", "/proc/self/fd" })
    assert.truthy(process.output({ "cat", "/proc/self/status" }):find "SigBlk:%s+0+\nSigIgn:%s+0+\n")
  end)
end)
