local fs = require "bench.fs"
local support = require "support"
local contains, lacks = support.contains, support.lacks

describe("bench time", function()
  it("interleaves commands, and compares each with the first", function()
    local folder = support.folder()
    local report = folder:json(0, { "time", "-r", "12", "-w", "0", "echo a >> log", "echo b >> log; sleep 0.2" })
    for round in table.concat(folder:lines "log"):gmatch ".." do
      assert.is_true(round == "ab" or round == "ba")
    end
    assert.equal("regressed", support.row(report, "echo b >> log; sleep 0.2", "wall_time").verdict)
    assert.same({ "log" }, fs.list(folder.path))
  end)

  it("takes hyperfine's flags", function()
    local folder = support.folder()
    local flags = {
      "time",
      "-N",
      "-r2",
      "-w1",
      "-i",
      "-L",
      "x",
      [[a\,b,c]],
      "-P",
      "n",
      "1",
      "2",
      "-n",
      "{x}-{n}",
      "-s",
      "echo s >> log",
      "-p",
      "echo p >> log",
      "-c",
      "echo c >> log",
    }
    folder:bench(
      0,
      require("bench.util.tables").extend(
        flags,
        { "--export-json", "out.json", "--export-markdown", "out.md", "sh -c 'exit {n}' \"{build}\"" }
      )
    )
    assert.equal("ssss" .. ("p"):rep(12) .. "cccc", table.concat(folder:lines "log"))
    local exported = require("bench.json").decode(folder:read "out.json").results
    assert.same(
      { "a,b-1", "c-2", { 2, 2 }, 2 },
      { exported[1].command, exported[4].command, exported[4].exit_codes, #exported[4].times }
    )
    assert.equal(6, #folder:lines "out.md")
  end)

  it("uses a shell only where one is needed, and fails with the command", function()
    local folder = support.folder()
    folder:bench(0, { "time", "-r1", "A=1 printenv A" })
    folder:bench(0, { "time", "-r1", [[test "a b" = 'a b']] })
    local stdout = folder:bench(3, { "time", "-r1", "true", "ls /missing" })
    contains(stdout, "/missing")
    lacks(stdout, "Against")
  end)
end)
