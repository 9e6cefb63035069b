-- bench try. The cases report exact counts, so that nothing depends on time.
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local function project(fields, files)
  local repo = support.repo(tables.merge({ a = "100", b = "100" }, files))
  return repo:recipe(([[bench.project { name = "p", repo = ".", ref = "main", %s }
    for _, name in ipairs { "a", "b" } do
      bench.workload { name = name, runs = 2, warmup = 0, command = 'echo work $(cat ' .. name .. ') count lower exact >> "$BENCH_METRICS"' }
    end
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]):format(fields or ""))
end

local function changes(report, case)
  return tables.map(report.comparisons, function(comparison)
    local row = support.row({ comparisons = { comparison } }, case, "work")
      or support.row({ comparisons = { comparison } }, case)
    return row.basis == "unaffected" and row.basis or row.difference
  end)
end

describe("bench try", function()
  it("compares an edit with the last one and with HEAD, marks the best, and can bring it back", function()
    local repo = project()
    contains(repo:bench(0, "try"), "the working tree has no changes")
    repo:write({ a = "80", new = "" }):bench(0, "try bench.lua")
    local report = repo:write({ a = "94", new = false }):json(1, "try")
    assert.same({ { -6, 14 }, { "unaffected", "unaffected" } }, { changes(report, "a"), changes(report, "b") })
    local pairings = tables.map(report.results, function(result)
      return result.cases[1].pairing.id
    end)
    assert.same({ pairings[1], pairings[1], pairings[1] }, pairings)
    local shown = repo:bench(1, "try")
    assert.truthy(
      shown:find "against edit 1 +against HEAD\n +a +work +94 +%+17.5%% regressed +%-6.0%% improved\n",
      shown
    )
    repo:sh(shown:match "edit 1 +%-20.0%% +best +a, new +(git restore [^\n]*)")
    assert.same({ "80", "" }, { repo:read "a", repo:read "new" })
    contains(repo:bench(0, "try"), "p: edit 1 on")
  end)

  it("leaves the files, the index, the refs, the stash and the history as they were", function()
    local repo = project()
    repo:write({ a = "1" }):sh "git stash -q && echo 90 > a && git add a && echo 70 > a && rm b && echo 100 > c"
    local look = "cksum .git/index a c; git for-each-ref; git stash list; git --no-optional-locks status --porcelain"
    local before = repo:sh(look)
    assert.same({ -30 }, changes(repo:json(0, "try -k a"), "a"))
    assert.equal(before, repo:sh(look))
    assert.same({}, repo:json(0, "export").results)
  end)

  it("runs only what has changed since the last edit, and keeps the others' figures", function()
    local repo = project()
    repo:write({ a = "50" }):bench(0, "try")
    local report = repo:write({ b = "200" }):json(1, "try")
    assert.same({ "b" }, tables.pluck(support.head(report).cases, "name"))
    assert.near(0.5 ^ 0.5 - 1, report.edits[1].change, 1e-9)
    assert.near(0, report.edits[2].change, 1e-9)
    assert.truthy(repo:bench(1, "try"):find "\n +a +work +50 +unaffected +%-50.0%% improved")
  end)

  it("starts a new list on a new commit, and sees an edit in a submodule", function()
    local repo, inner = project 'build = "cp inner/a a"', support.repo { a = "100" }
    repo:sh { "git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.path, "inner" }
    repo:commit()
    assert.same({ -40 }, changes(repo:write({ ["inner/a"] = "60" }):json(0, "try"), "a"))
    repo:sh "git commit -q --allow-empty -m next"
    local report = repo:write({ ["inner/a"] = "70" }):json(0, "try")
    assert.same({ { -30 }, 1 }, { changes(report, "a"), #report.edits })
  end)

  it("builds every edit but the first on top of an older one, also after a slip, and in new layouts", function()
    local repo = support.repo {
      ["a.c"] = "int b(void); int main(void) { return b(); }\n",
      ["b.c"] = '#include "b.h"\nint b(void) { return B; }\n',
      ["b.h"] = "#define B 0\n",
      Makefile = 'p: a.o b.o\n\t$(CC) -o p a.o b.o\n%.o: %.c\n\techo $< >> "$$LOG"; $(CC) -c $<\n',
    }
    repo:recipe [[bench.project { repo = ".", build = "make", env = { LOG = "{recipe_dir}/.git/log" }, incremental = { "*.c" } }
      bench.workload { name = "p", command = { "./p" }, runs = 2 }
      bench.rule { ignore = true }]]
    local function compiled(status, files)
      local report = repo:write(tables.merge(files, { [".git/log"] = "" })):json(status, "try")
      return tables.keys(tables.index(
        tables.map(repo:lines ".git/log", function(name)
          return { name = name }
        end),
        "name"
      )),
        report
    end
    local function edit(code)
      return { ["a.c"] = ("int b(void); int main(void) { volatile int x = %s; return b(); }\n"):format(code) }
    end
    assert.same({ "a.c", "b.c" }, (compiled(0, edit "1")))
    assert.same({ "a.c" }, (compiled(0, edit "2")))
    assert.same({ "a.c" }, (compiled(3, edit "slip")))
    local names, report = compiled(0, edit "3")
    assert.same({ { "a.c" }, true, 3 }, { names, support.case(report).layouts, #report.edits })
    -- The Makefile does not know of the header.
    assert.same({ "a.c", "b.c" }, (compiled(3, { ["b.h"] = "#define B 1\n" })))
  end)

  it("keeps what is known when it is interrupted", function()
    local repo = project():write { a = "50" }
    repo:write {
      ["bench.lua"] = repo
        :read("bench.lua")
        :gsub("runs = 2,", [[runs = 9999, after_each = 'echo >> "{recipe_dir}/.git/runs"',]]),
    }
    local job <close> = repo:start "try -k a --format json"
    support.eventually(function()
      return #(repo:read ".git/runs" or "") > 12
    end)
    support.kill(repo, "INT")
    local outcome = job:wait()
    local report = json.decode(outcome.stdout)
    assert.same({ 130, { -50 }, 1 }, { outcome.code, changes(report, "a"), #report.edits })
  end)

  it("shows the change while it measures, in a terminal", function()
    local repo = project():write { a = "50" }
    repo:write {
      ["bench.lua"] = repo
        :read("bench.lua")
        :gsub("count lower exact", "s lower")
        :gsub("runs = 2,", "runs = 3, after_each = 'sleep 0.06',"),
    }
    local shown = repo:sh("script -qec '\"$BENCH\" try -k a' /dev/null", { BENCH = process.bench, TERM = "xterm" })
    contains(shown, "run 2  HEAD: -50.0%")
  end)

  it("tries each change that is saved, and goes on after a broken recipe", function()
    local repo = project()
    local recipe, said = repo:read "bench.lua", repo.path .. "/.git/said"
    local _ <close> = repo:start("try --watch", { stdout = said, stderr = said })
    local function after(files, words)
      repo:write(files)
      support.eventually(function()
        return (repo:read ".git/said" or ""):find(words, 1, true)
      end)
    end
    after({}, "waiting for a change")
    after({ a = "80" }, "-20.0% improved")
    after({ ["bench.lua"] = "if" }, "bench.lua:1")
    after({ ["bench.lua"] = recipe, a = "40" }, "-50.0% improved")
  end)

  it("says where a change arose", function()
    local repo = project()
    repo:write {
      ["bench.lua"] = repo:read "bench.lua"
        .. [[
      bench.profiler { name = "own", order = 0, exact = true, suits = function() return true end,
        profile = function(_, case) return { ["main;parse"] = tonumber(bench.fs.read(case.build .. "/a")) } end }]],
    }
    repo:write({ a = "80" }):bench(0, "try")
    local shown = repo:write({ a = "60" }):bench(0, "try --explain")
    assert.truthy(shown:find "Where a work has moved since edit 1\n +%-20 +parse", shown)
    lacks(shown, "regressed")
  end)

  it("needs a working tree", function()
    local folder = support.folder():recipe 'bench.workload { name = "w", command = "true" }'
    contains(select(2, folder:bench(2, "try")), "try needs a working tree")
  end)
end)
