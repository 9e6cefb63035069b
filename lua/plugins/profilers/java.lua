-- CPU time by Java method, from the Flight Recorder of each JVM. It needs JDK 17 or later.
local bench = require "bench"

local fs, process, text = bench.fs, bench.process, bench.text

local MOST_FRAMES = "2048" -- the recorder's limit. By default it keeps 64, which can lose the benchmark's own frame
local RECORD = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -Xlog:jfr+startup=off "
  .. ("-XX:FlightRecorderOptions=stackdepth=%s "):format(MOST_FRAMES)
  .. "'-XX:StartFlightRecording=settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms,filename=%s'"

---@param printed string by `jfr print`
---@param stacks bench.Stacks
---@param wanted string a part of every stack that counts
local function add_samples(printed, stacks, wanted)
  for trace in printed:gmatch "stackTrace = %[\n(.-)\n%s*%]" do
    local frames = {}
    for _, line in ipairs(trace:find(wanted, 1, true) and text.split(trace, "\n") or {}) do
      table.insert(frames, 1, line:match "^%s*([^(]+)%(" or "[unknown]")
    end
    local stack = table.concat(frames, ";")
    stacks[stack] = frames[1] and (stacks[stack] or 0) + 1 or nil
  end
end

bench.profiler {
  name = "java",
  order = 10,
  suits = function(case)
    return case.wants == "cpu" and case.language == "java"
  end,
  profile = function(command, case)
    local jfr = process.which("jfr", command.env.PATH)
    if not jfr then
      return nil, "jfr is not installed (the package is default-jdk-headless)"
    end
    -- The JVM's options have no way to escape a comma or a quote, which the store's path may hold.
    local folder = assert(fs.temporary_folder "/tmp")
    local options = RECORD:format(folder) .. " " .. (command.env.JAVA_TOOL_OPTIONS or "")
    local ran, ok, problem = pcall(case.run, command, { JAVA_TOOL_OPTIONS = options })
    local stacks = {}
    for _, name in ipairs(ran and ok and fs.list(folder) or {}) do
      local printed = process.output { jfr, "print", "--stack-depth", MOST_FRAMES, folder .. "/" .. name }
      add_samples(printed or "", stacks, case.format == "jmh" and "_jmhStub" or "")
    end
    fs.remove(folder)
    return (ran or error(ok)) and ok and stacks or nil, problem
  end,
}
