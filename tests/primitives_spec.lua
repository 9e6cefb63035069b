local bench = require "bench"
local support = require "support"
local text = require "bench.util.text"
local units = require "bench.util.units"
local contains = support.contains

describe("bench.json", function()
  local json = bench.json

  it("keeps every digit, and whole numbers whole", function()
    local written =
      "[808.4407587905971,1000000000000001,9007199254740993,5,5.0,-0.0,1e+16,1e-05,1000000000000000.0,5e-324]"
    assert.equal(written, json.encode(json.decode(written)))
  end)

  it("reads back any float that it writes", function()
    math.randomseed(1)
    for _ = 1, 20000 do
      local number = string.unpack("d", string.pack("i8", math.random(0)))
      if units.is_finite(number) then
        assert(json.decode(json.encode(number)) == number)
      end
    end
  end)

  it("tells empty lists from empty objects, and orders keys", function()
    assert.equal('{"a":{},"b":[],"c":null,"d":"12"}', json.encode(json.decode '{"d":"12","c":null,"b":[ ],"a":{ }}'))
    assert.equal('{"z":1,"a":2}', json.encode({ a = 2, z = 1 }, { order = { "z" } }))
  end)

  it("writes only valid JSON", function()
    assert.equal('["\\ufffd\\u0000\\"é",null]', json.encode { '\255\0"é', 0 / 0 })
    local loop = {}
    loop.loop = loop
    assert.has_error(function()
      json.encode(loop)
    end)
  end)

  it("takes a byte-order mark and NaN, and places a mistake", function()
    assert.equal(math.huge, json.decode("\u{feff}[Infinity]")[1])
    contains(select(2, json.decode '{"a": 1,\n "b": 2 3}'), "line 2, column 9")
    assert.is_nil((json.decode "{1: 2}"))
    assert.is_nil((json.decode(("["):rep(5000))))
  end)
end)

describe("bench.db", function()
  it("binds values, and never reads them as SQL", function()
    local db <close> = assert(bench.db.open ":memory:")
    assert(db:exec "CREATE TABLE t (a, b, c)")
    assert(db:query("INSERT INTO t VALUES (?, ?, ?)", "'); DROP TABLE t; --\0", math.maxinteger, nil))
    assert.same({ { a = "'); DROP TABLE t; --\0", b = math.maxinteger } }, db:query "SELECT * FROM t")
    contains(select(2, db:query "SELECT * FROM missing"), "no such table")
  end)
end)

describe("bench.fs", function()
  it("copies and removes trees without following links", function()
    local folder = support.folder { ["kept/file"] = "x", ["tree/a/b"] = "y" }
    folder:sh "ln -s ../kept tree/link && chmod 500 tree/a"
    assert(bench.fs.copy(folder.path .. "/tree", folder.path .. "/copy"))
    assert(bench.fs.remove(folder.path .. "/tree"))
    assert.same({ "copy", "kept" }, bench.fs.list(folder.path))
    assert.same({ "x", "y" }, { folder:read "copy/link/file", folder:read "copy/a/b" })
  end)

  it("names the path when it fails", function()
    contains(select(2, bench.fs.write("/dev/full", "x")), "/dev/full: No space left")
  end)
end)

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

describe("bench.git", function()
  for _, format in ipairs { "sha1", "sha256" } do
    it("reads commits and files of a " .. format .. " repository", function()
      local folder = support.folder()
      folder:sh("git init -q --object-format=" .. format)
      local first = folder:commit({ file = "one\n" }, "first")
      local second = folder:commit({ file = "two\n" }, "Subject\n\nBody", "2024-03-01T01:00:00+02:00")
      local repository = assert(bench.git.open(folder.path))
      local expected = {
        sha = second,
        parents = { first },
        author = "Spec",
        date = "2024-02-29T23:00:00Z",
        subject = "Subject",
        message = "Subject\n\nBody",
      }
      assert.same(expected, repository:commit "main")
      assert.equal("one\n", repository:read "HEAD~1:file")
      assert.is_nil(repository:resolve "--all")
    end)
  end
end)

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

describe("text and units", function()
  it("treats only * and ? as special in a glob", function()
    assert.is_true(text.matches("c*[level=?]", "compress[level=é]"))
    assert.is_false(text.matches("c[ab]", "ca"))
    assert.is_false(text.matches("a.c*", "abc"))
    assert.is_false(text.matches(("*a"):rep(30) .. "b", ("a"):rep(100)))
  end)

  it("decodes files however they were saved", function()
    for _, bytes in ipairs {
      "é€\n",
      "\u{feff}é€\r\n",
      "\233\128\r",
      "\255\254\233\0\172\32\r\0\n\0",
      "\254\255\0\233\32\172\0\n",
    } do
      assert.equal("é€\n", text.decode(bytes))
    end
  end)

  it("converts to base units", function()
    assert.same({ 0.0009, "s" }, { units.parse "900 µs" })
    assert.same({ 536870912, "B" }, { units.parse "512MiB" })
    assert.same({ 2500000, "B/s" }, { units.parse "2.5 MB/s" })
    assert.same({ 3000, "ops/s" }, { units.parse "3 ops/ms" })
    assert.is_nil(units.parse "1,5 s")
  end)

  it("scales for display", function()
    local shown = {
      units.format(0.000405, "s"),
      units.format(0.9996, "s"),
      units.format(3 << 19, "B"),
      units.format(0.837, "ratio"),
      units.format(-1500000, "count"),
    }
    assert.same({ "405 µs", "1.00 s", "1.50 MiB", "83.7%", "-1.50M" }, shown)
  end)
end)
