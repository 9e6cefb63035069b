-- What `bench init` finds to run in a C project.
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, lacks = support.needing(it, pending), support.contains, support.lacks

local LIBRARY = { ["tally.h"] = "int tally(void);\n", ["tally.c"] = "int tally(void) { return 7; }\n" }
-- It reports what its library says, so a wrong copy would show.
local CALLER = [[#include <stdio.h>
#include <stdlib.h>
int tally(void);
int main(int count, char **words) {
  const char *path = getenv("BENCH_METRICS");
  (void)words;
  return path && fprintf(fopen(path, "a"), "answer %d count lower exact\narguments %d\n", tally(), count - 1) < 0;
}
]]
local CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_library(tally SHARED tally.c)\n"

local function started(files, name)
  local repo = support.folder(tables.merge(LIBRARY, files), name)
  repo:sh "git init -q"
  repo:commit()
  repo:bench(0, "init")
  return repo, repo:read "bench.lua"
end

-- The cases of a first run, with what each reported.
local function answers(repo)
  local found = {}
  for _, case in ipairs(support.head(repo:json(0, "bench.lua --runs 1")).cases) do
    local answer, arguments = case.metrics.answer, case.metrics.arguments
    found[case.name] = answer and { answer.values[1], arguments and arguments.values[1] } or case.status
  end
  return found
end

describe("bench init, for a C project,", function()
  it("takes a Makefile's benchmark with its arguments, builds it with -g, and finds its shared library", function()
    local repo = started {
      ["main.c"] = CALLER,
      Makefile = "CC = cc -std=c99\nlibtally.so: tally.c\n\t$(CC) -shared -fPIC -o $@ $<\n"
        .. "timer: main.c libtally.so\n\t$(CC) -o $@ $< -L. -ltally\nbench: timer\n\t./timer one two\n",
    }
    assert.same({ bench = { 7, 2 } }, answers(repo))
    contains(repo:sh "cat .bench/builds/*/timer", ".debug_info")
  end)

  it("turns on CMake's option for benchmarks, and takes those before programs and tests", function()
    local repo, recipe = started {
      ["main.c"] = CALLER,
      ["CMakeLists.txt"] = CMAKE .. [[option(A_BENCHMARKS "" OFF)
        link_libraries(tally)
        add_executable(tool main.c)
        add_executable(other main.c)
        add_executable(unit_test main.c)
        if(A_BENCHMARKS)
          add_executable(tally_bench main.c)
        endif()
      ]],
    }
    assert.same({ tally_bench = { 7, 0 } }, answers(repo))
    contains(recipe, '-- bench.workload { name = "tool"')
  end)

  it(
    "uses the build system that the README names first, in the folder that has it, and tests as a last resort",
    function()
      local repo, recipe = started {
        README = "Type ./configure && make. There is also cmake -S . for Windows.",
        ["src/CMakeLists.txt"] = CMAKE:gsub("tally.c", "../tally.c"),
        ["src/main.c"] = CALLER,
        ["src/configure"] = "printf 'unit_test: main.c\\n\\t%s -o unit_test main.c ../tally.c\\n' \"$CC\" > Makefile\n",
      }
      contains(recipe, "cmake -S") -- while the script cannot be run, the next way serves
      repo:sh "chmod +x src/configure && git commit -qam mode && git commit -q --allow-empty -m next"
      repo:bench(0, "init --force")
      lacks(repo:read "bench.lua", "cmake")
      assert.same({ unit_test = { 7, 0 }, driver = "skipped" }, answers(repo))
    end
  )

  it_with({ "meson", "--version" }, "takes the benchmarks that Meson declares", function()
    local repo = started {
      ["main.c"] = CALLER,
      ["meson.build"] = [[project('a', 'c')
        benchmark('sum', executable('m', 'main.c', 'tally.c', build_by_default: false), args: ['one'])]],
    }
    assert.same({ sum = { 7, 1 } }, answers(repo))
  end)

  it_with({ "libtoolize", "--version" }, "runs the real program behind libtool's script", function()
    local repo = started({
      ["main.c"] = CALLER,
      ["configure.ac"] = "AC_INIT([a], [1])\nAM_INIT_AUTOMAKE([foreign])\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
      ["Makefile.am"] = "lib_LTLIBRARIES = libtally.la\nlibtally_la_SOURCES = tally.c\n"
        .. "noinst_PROGRAMS = speed\nspeed_SOURCES = main.c\nspeed_LDADD = libtally.la\n",
    }, "plain") -- automake refuses a quote in a path
    contains(repo:read "bench.lua", ".libs/speed")
    assert.same({ speed = { 7, 0 } }, answers(repo))
  end)

  it("starts no program but the main one", function()
    local mark = support.folder().path .. "/mark"
    local source = ('#include <stdio.h>\nint main(void) { return !fopen("%s", "w"); }\n'):format(mark)
    local _, recipe = started { ["wipe.c"] = source, ["halt.c"] = source, Makefile = "all: wipe halt\n" }
    contains(recipe, '-- bench.workload { name = "wipe"')
    assert.is_false(require("bench.fs").exists(mark))
  end)

  it("makes a given command the workload, with the build's program and the user's file", function()
    local lists = CMAKE .. "add_executable(tool main.c)\ntarget_link_libraries(tool tally)\n"
    local repo = support.repo(tables.merge(LIBRARY, { ["main.c"] = CALLER, ["CMakeLists.txt"] = lists }))
    repo:write({ ["input.txt"] = "" }):bench(0, { "init", "--", "my-build/tool", "--fast", "input.txt" })
    contains(repo:read "bench.lua", '{ "build/tool", "--fast", "{recipe_dir}/input.txt" }')
    assert.same({ tool = { 7, 2 } }, answers(repo))
    assert.is_true(repo:json(0, "export").results[1].in_history)
  end)

  it("writes a driver for a library, which is measured once it has calls", function()
    local repo = started { ["CMakeLists.txt"] = CMAKE }
    assert.equal("skipped", answers(repo).driver)
    local call =
      'if (!turn) { FILE *to = fopen(getenv("BENCH_METRICS"), "a"); fprintf(to, "answer %%d\\n", tally()); fclose(to); }'
    repo:write { ["bench_driver.c"] = repo:read("bench_driver.c"):gsub("/%* YOUR CALLS.-%*/", call) }
    assert.same({ 7 }, answers(repo).driver)
  end)
end)
