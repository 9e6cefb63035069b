local system_calls = require "bench.measure.system_calls"

local function read(...)
  return system_calls.read("7  " .. table.concat({ ... }, "\n7  ") .. "\n")
end

describe("a run's system calls", function()
  it("rule slices out by the sleep that they asked for, however long a busy machine took over it", function()
    for line, is_sleep in pairs {
      ["nanosleep({tv_sec=0, tv_nsec=10000000}, NULL) = 0 <0.090000>"] = false,
      ["clock_nanosleep(CLOCK_REALTIME, 0, {tv_sec=1, tv_nsec=0}, 0x7ffd) = 0 <1.000100>"] = true,
      ["clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, {tv_sec=900, tv_nsec=1}, NULL) = 0 <0.001000>"] = false,
      ["clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, {tv_sec=900, tv_nsec=1}, NULL) = 0 <0.300000>"] = true,
      ["epoll_wait(3<anon_inode:[eventpoll]>, [], 1, 0) = 0 <0.040000>"] = false,
      ["epoll_wait(3<anon_inode:[eventpoll]>, [], 1, 30) = 0 <0.030100>"] = true,
      ["epoll_wait(3<anon_inode:[eventpoll]>, [{events=EPOLLIN, data={u32=4}}], 1, 30) = 1 <0.020000>"] = false,
      ["select(0, NULL, NULL, NULL, {tv_sec=0, tv_usec=50000}) = 0 (Timeout) <0.050100>"] = true,
    } do
      assert.equal(is_sleep, read(line).no_slices ~= nil, line)
    end
  end)

  it("rule a duet out if they start a thread, but not if they start a process", function()
    assert.equal("it starts a thread", read("clone3({flags=CLONE_VM|CLONE_THREAD}, 88) = 8 <0.000050>").no_duet)
    assert.is_nil(read("clone(child_stack=NULL, flags=SIGCHLD) = 8 <0.000050>").no_duet)
  end)

  it("name the files that were written, apart from those in a temporary folder of the run's own", function()
    local calls = read(
      'mkdir("/tmp/job-2", 0700) = 0 <0.000050>',
      'openat(AT_FDCWD</w>, "/tmp/job-2/a/b", O_WRONLY|O_CREAT, 0666) = 3</tmp/job-2/a/b> <0.000050>',
      'mkdir("/tmp/there", 0777) = -1 EEXIST (File exists) <0.000010>',
      'openat(AT_FDCWD</w>, "out", O_RDWR|O_CREAT, 0666) = 3</w/out> <0.000050>'
    )
    assert.same({ ["/w/out"] = true }, calls.written)
  end)
end)
