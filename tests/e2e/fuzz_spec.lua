-- Seeded, and short unless the pass is exhaustive.
local Input = require "bench.read.input"
local Report = require "bench.report"
local Store = require "bench.store"
local csv = require "bench.report.csv"
local document = require "bench.report.document"
local errors = require "bench.util.errors"
local importer = require "bench.import"
local json = require "bench.json"
local judge = require "bench.judge"
local log = require "bench.util.log"
local process = require "bench.process"
local reader = require "bench.read"
local results = require "bench.store.results"
local support = require "support"
local tables = require "bench.util.tables"

local SCRAPS = {
  "",
  "null",
  "[]",
  "{}",
  '""',
  "true",
  "-1",
  "0",
  "1e308",
  "-1e308",
  "1e-320",
  "NaN",
  "9223372036854775807",
  '"x"',
  "[[1]]",
  "\0",
  "\255",
  "\n",
  '"',
  ",",
  "%",
  "\\u0000",
  "0.5",
}

local function pick(list)
  return list[math.random(#list)]
end

-- Half of the changes swap one JSON value or number for another, so that most files still parse.
local function mutated(content)
  for _ = 1, math.random(3) do
    local at, kind = math.random(#content + 1), math.random(8)
    local first, last =
      content:find(({ "%b{}", "%b[]", '"[^",:]*"', "[%d.]+" })[kind] or (".?"):rep(math.random(0, 8)), at)
    local scrap = kind == 8 and content:sub(math.random(#content + 1)):sub(1, 40) or pick(SCRAPS)
    content = first and content:sub(1, first - 1) .. scrap .. content:sub(last + 1) or content
  end
  return content
end

-- A refusal names the file, and shows nothing of Lua.
local function is_clean_refusal(raised, name)
  local shows_lua = raised.message:find "%.lua:%d"
    or raised.message:find "attempt to"
    or raised.message:find "bad argument"
  return raised.status == errors.USAGE and raised.message:find(name, 1, true) and not shows_lua
end

local function expect(ok, raised, content)
  if not ok then
    error(("%s\n%s\n%q"):format(raised, (raised.traceback or ""):sub(1, 500), #content < 900 and content or ""), 2)
  end
end

describe("a damaged file is refused with a message, or is stored, compared and reported", function()
  local rules, level, examples = support.rules(), log.level, tables.slice(require "support.formats", 1)
  examples[#examples + 1] =
    { name = "bench", text = require("bench.fs").read(support.root .. "/tests/fixtures/store-1.json") }
  examples[#examples + 1] = {
    name = "csv",
    text = 'commit,date,case,metric,value,unit\na1,2026-01-31,"x,y",wall_time,1.5,ms\nb2,2026-02-01,z,size,"1,000.5",B\n',
  }
  lazy_setup(function()
    log.level = -1
  end)
  lazy_teardown(function()
    log.level = level
  end)

  it("in every format that bench reads", function()
    assert.same(require("bench.core.plugins").names("format", "read"), tables.keys(tables.index(examples, "name")))
  end)

  local function values_of(subjects)
    local found = {}
    for _, subject in ipairs(subjects) do
      for _, case in ipairs(subject.cases) do
        for name, metric in pairs(case.metrics) do
          for _, value in ipairs(metric.values) do
            found[#found + 1] = ("%.17g %s of %s"):format(value, name, case.name)
          end
        end
      end
    end
    table.sort(found)
    return found
  end

  -- JSON keeps all of a result, and CSV its values.
  local function check_exports(folder, head)
    local store <close> = Store.open(folder.path, true)
    local exported = json.encode(document.result(head))
    folder:write {
      ["all.json"] = ('{"schema":%d,"results":[%s]}'):format(document.SCHEMA, exported),
      ["all.csv"] = csv.HEADER .. csv.rows(head),
    }
    assert.same({ head.id }, importer.paths(store, { folder.path .. "/all.json" }, {}).added)
    assert.equal(exported, json.encode(document.result(results.load(store, head.id))))
    assert.same(values_of { head }, values_of(reader.read(folder.path .. "/all.csv", {}).results))
  end

  local function use(folder, base, options)
    local store <close> = Store.open(folder.path, true)
    for _, id in ipairs(importer.paths(store, { folder.path .. "/input" }, options).added) do
      local report, head = Report.new(), results.load(store, id)
      report:add_results { base, head }
      report.comparisons =
        tables.extend({ (judge.compare(base, head, { rules = rules })) }, results.comparisons(store, id))
      for _, format in ipairs(Report.formats()) do
        assert(utf8.len(report:render(format, { verbose = true })))
      end
      require("bench.report.details").render(head, {})
      for _, format in ipairs(require("bench.core.plugins").list("format", "write")) do
        format.write(head)
      end
      check_exports(folder, head)
    end
    require("bench.dashboard.overview").of(store, { all = true }, rules, function(trend)
      require("bench.dashboard.data").series(store, trend)
    end)
  end

  for _, example in ipairs(examples) do
    it("in the format " .. example.name, function()
      math.randomseed(support.seed)
      local folder, used = support.folder { input = example.text }, 0
      local base = reader.complete(reader.read(folder.path .. "/input", {}).results[1])
      -- It goes on until some damaged file was still read.
      local rounds = support.rounds(example.name == "bench" and 100 or 25)
      for round = 1, rounds + 200 do
        if round > rounds and used > 0 then
          break
        end
        local content = mutated(example.text)
        folder:write { input = content }
        local options = { from = round % 2 == 0 and example.name or nil }
        local is_read, found = errors.catch(reader.read, folder.path .. "/input", options)
        local ok, raised = is_read or is_clean_refusal(found, "/input"), found
        if is_read then
          used, ok, raised = used + 1, errors.catch(use, folder, base, options)
        end
        expect(ok, raised, content)
      end
      assert.is_true(used > 0)
    end)
  end
end)

describe("a damaged profile is refused with a message, or is explained", function()
  local function message(number, bytes)
    return string.char(number << 3 | 2, #bytes) .. bytes
  end
  local profiles = {
    folded = "main;parse;lex 120\nmain;run 30.5\n",
    callgrind = "positions: line\nevents: Ir\nfl=(1) a.c\nfn=(1) main\n3 20\ncfn=(2) f\ncalls=1 9\n+1 70\nfn=(2)\n9 70\n",
    perf_script = "w 7 1.5: 1000 cpu-clock:\n\t4005d6 f+0x16 (/w)\n\t4005aa main+0x1 (/w)\n\nw 7 1.6: 1000 cpu-clock:  4005d6 g (/w)\n",
    pprof = message(1, "\8\1\16\2") .. message(2, "\8\1\16\90") .. message(4, "\8\1" .. message(4, "\8\1")) .. message(
      5,
      "\8\1\16\3"
    ) .. table.concat(tables.map({ "", "cpu", "nanoseconds", "main" }, function(words)
      return message(6, words)
    end)),
  }
  for _, name in ipairs(require("bench.core.plugins").names("profiler", "read")) do
    it("from " .. name, function()
      math.randomseed(support.seed)
      local folder, used = support.folder { old = profiles[name] }, 0
      for round = 1, support.rounds(400) do
        local content, options = mutated(profiles[name]), { profiler = round % 2 == 0 and name or nil }
        folder:write { new = content }
        local ok, found =
          errors.catch(require("bench.explain.files").explain, folder.path .. "/old", folder.path .. "/new", options)
        expect(ok or is_clean_refusal(found, "/new"), found, content)
        for _, cause in tables.each(ok and found.causes) do
          assert(utf8.len(cause.name), content)
          assert.near(cause.head - cause.base, cause.difference, 1e-9 * math.abs(cause.difference), content)
        end
        used = used + (ok and 1 or 0)
      end
      assert.is_true(used > 0)
    end)
  end
end)

describe("the host", function()
  it("reads any bytes as JSON, gzip or text, and what it reads survives being written", function()
    math.randomseed(support.seed)
    local host = require "bench.host.text"
    local packed = process.run([[seq 300 | gzip]]).stdout
    for _ = 1, support.rounds(5000) do
      local content = mutated '{"a": [1, 5.0, -0.1e-7, "é\\u00e9\\"", {}], "b": {"c": null, "d": 9007199254740993}}'
      local value = json.decode(content)
      local written = value ~= nil and json.encode(value)
      assert.equal(written, written and json.encode(json.decode(written)))
      assert(utf8.len(Input.from_text("x", content).text))
      local unpacked, problem = host.gunzip(mutated(packed), 2000)
      assert(problem or #unpacked <= 2000)
    end
  end)

  it("survives any argument to any primitive", function()
    local outcome = process.run(
      { process.bench, "exec", support.root .. "/tests/support/misuse.lua", support.seed, support.rounds(1) },
      { cwd = support.folder().path, timeout = 600 }
    )
    assert(outcome.ok, (outcome.problem or "") .. outcome.stdout:sub(-200) .. outcome.stderr:sub(1, 1500))
    assert.is_true(tonumber(outcome.stdout:match "(%d+) calls\n$") > 10000)
  end)

  it("has a spawner that survives any marks and any request", function()
    math.randomseed(support.seed)
    local folder = support.folder()
    for _ = 1, support.rounds(100) do
      folder:write { marks = mutated(("start\nstop 100\n"):rep(3)) }
      assert.is_true(
        process.run('cat marks > "$BENCH_MARKS"', { cwd = folder.path, marks = true, counters = true, timeout = 60 }).ok
      )
      local spawner = require("bench.host.process").spawner {}
      spawner:send(
        string.pack(
          "s4",
          "arg\0/bin/true\0cwd\0/\0"
            .. mutated "timeout\0009\0cpu\0000\0event\0001:1\0counters\0001\0output_limit\0009\0env\0A=b\0"
        )
      )
      local outcome, problem = spawner:receive()
      assert(outcome or problem)
      spawner:close()
    end
  end)

  -- In linear time that takes a second of CPU at most. One quadratic pattern would take minutes.
  it("reads a file with one very long line as it would a short one, within 10 s of CPU #uninstrumented", function()
    math.randomseed(support.seed)
    for _, example in ipairs(support.sample(require "support.formats", 8)) do
      for _, filler in ipairs { " ", "x", "test " } do
        local outcomes = tables.map({ 20, 300000 // #filler }, function(count)
          local folder = support.folder { input = example.text .. filler:rep(count) }
          local script = 'ulimit -t 10; exec "$0" compare input input'
          return process.run({ "sh", "-c", script, process.bench }, { cwd = folder.path })
        end)
        local short, long = table.unpack(outcomes)
        assert.same({ example.name, short.code, short.stdout }, { example.name, long.code, long.stdout })
        assert(long.ok or long.stderr:find "^bench: input:", long.stderr)
      end
    end
  end)

  it("refuses what is past its limits quickly, in little memory #uninstrumented", function()
    local folder = support.folder { ["deep.json"] = ("["):rep(100000) }
    folder:sh "truncate -s 20G huge && head -c 100000000 /dev/zero | gzip -1 > one && cat one one one one one one > bomb"
    for name, cause in pairs {
      huge = "larger than the limit of 256 MiB",
      bomb = "unpacks to more than the limit",
      ["deep.json"] = "nested",
    } do
      local outcome = process.run(
        { "sh", "-c", 'ulimit -v 200000; ulimit -t 10; exec "$0" import $1', process.bench, name },
        { cwd = folder.path }
      )
      assert.equal(2, outcome.code, outcome.stderr)
      support.contains(outcome.stderr, cause)
    end
  end)
end)

describe("for any values", function()
  local rules = support.rules()
  local function random_pair()
    local count, level, shift, noise =
      math.random(40), 10 ^ math.random(-6, 9), pick { 1, 1.01, 1.05, 1.5 }, pick { 0, 0.01, 0.2 }
    local lists = { {}, {} }
    for side, list in ipairs(lists) do
      for index = 1, count do
        list[index] = level * (side == 2 and shift or 1) * (1 + noise * math.random())
      end
    end
    return lists[1], lists[2], pick { {}, { pairing = { id = "x", suite = 1 } } }
  end
  local function row_of(base, head, fields)
    return judge.compare(
      support.result({ c = { m = base } }, fields),
      support.result({ c = { m = head } }, fields),
      { rules = rules }
    ).rows[1]
  end

  it("swapping base and head mirrors the verdict", function()
    math.randomseed(support.seed)
    local seen = {}
    for _ = 1, support.rounds(500) do
      local base, head, fields = random_pair()
      local there, back = row_of(base, head, fields), row_of(head, base, fields)
      assert.equal(({ regressed = "improved", improved = "regressed" })[there.verdict] or there.verdict, back.verdict)
      assert.near(1, (1 + there.change) * (1 + back.change), 1e-9)
      seen[there.verdict] = true
    end
    assert.same({ "inconclusive", "regressed", "unchanged" }, tables.slice(tables.keys(seen), #tables.keys(seen) - 2))
  end)

  it("the unit that they are given in changes nothing", function()
    math.randomseed(support.seed)
    local function through_csv(values, unit, factor)
      local input = Input.from_text("x", "case,value,unit\n" .. table.concat(tables.map(values, function(value)
        return ("c,%.17g,%s\n"):format(value * factor, unit)
      end)))
      return reader.read_input(input, reader.format_of(input)).results[1].cases[1].metrics.value.values
    end
    for _ = 1, support.rounds(200) do
      local base, head, fields = random_pair()
      local plain, scaled =
        row_of(base, head, fields), row_of(through_csv(base, "ms", 1e3), through_csv(head, "ns", 1e9), fields)
      assert.equal(plain.verdict, scaled.verdict)
      assert.near(plain.change, scaled.change, 1e-9)
    end
  end)

  it("export and then import is the identity, also for a file that is read in pieces", function()
    math.randomseed(support.seed)
    local made, from, to = {}, support.folder(), support.folder()
    for index = 1, 60 do
      local values = { math.random(0), math.random() * 10.0 ^ math.random(-300, 300), math.random(9) + 0.0 }
      local name = require("bench.util.text").valid_utf8(mutated "a name")
      made[index] = support.result(
        { [name] = { [name] = values } },
        { label = name, metadata = { padding = ("x"):rep(150000) } }
      )
    end
    local store <close> = Store.open(from.path .. "/.bench")
    results.save(store, made, { (judge.compare(made[1], made[2], { rules = rules })) })
    local written = from:bench(0, "export")
    to:write { ["all.json"] = written, ["cut.json"] = written:sub(1, -100000) }
    support.contains(select(2, to:bench(2, "import cut.json")), "cut.json:")
    assert.same({}, to:json(0, "export").results)
    to:bench(0, "import all.json")
    assert.is_true(written == to:bench(0, "export"))
  end)

  it("a large CSV gives each commit its rows, in whatever order they come", function()
    local lines, folder = { "case;commit;value;note" }, support.folder()
    for index = 0, 59999 do
      lines[#lines + 1] = ('c%d;%d;%d,5;"%s\r\nmore"'):format(index // 3, index % 3, index, ("x"):rep(140))
    end
    folder:write({ ["h.csv"] = table.concat(lines, "\r\n") }):bench(0, "import h.csv")
    local stored = folder:json(0, "export").results
    assert.same({ 3, 20000 }, { #stored, #stored[3].cases })
    assert.same({ 59999.5 }, support.values(stored[3].cases[20000], "value"))
  end)
end)
