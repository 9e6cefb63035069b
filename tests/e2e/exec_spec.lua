local bench = require "bench"
local support = require "support"
local contains = support.contains

describe("the host", function()
  it("survives wrong arguments to every primitive", function()
    local odd = { n = 10, nil, true, -1, math.maxinteger, 0 / 0, "", "a\0b", {}, { 0 / 0, "x" }, io.tmpfile() }
    -- These would sleep, or change the process that runs the specs.
    local unsafe =
      { sleep = true, ready = true, catch_signals = true, set_interrupted = true, setenv = true, port_is_open = true }
    local script = support.folder()
    local calls = 0
    for name in ("counters db git json process stats system text"):gmatch "%S+" do
      for key, callback in pairs(require("bench.host." .. name)) do
        for seed = 1, type(callback) == "function" and not unsafe[key] and 300 or 0 do
          math.randomseed(seed)
          local first = (name == "db" or name == "counters") and script.path .. "/missing/x" or odd[math.random(odd.n)]
          pcall(callback, first, odd[math.random(odd.n)], odd[math.random(odd.n)], odd[math.random(odd.n)])
          calls = calls + 1
        end
      end
    end
    collectgarbage()
    assert.is_true(calls > 5000)
    assert.equal("alive", bench.process.output "echo alive")
  end)

  it("runs a script with its arguments, and takes its status", function()
    local folder =
      support.folder { ["s.lua"] = "print(arg[1], select('#', ...)) return 5", ["bad.lua"] = "\nerror 'no'" }
    assert.equal("--help\t2\n", (folder:bench(5, "exec s.lua --help x")))
    contains(select(2, folder:bench(2, "exec bad.lua")), "bad.lua:2: no")
  end)

  it("is not misled by Lua files in the current folder or on $LUA_PATH", function()
    local folder = support.folder { ["argparse.lua"] = "error 'wrong'", ["bench.lua"] = "error 'wrong'" }
    contains(folder:bench(0, "run --help", { env = { LUA_PATH = "./?.lua" } }), "Usage")
  end)
end)
