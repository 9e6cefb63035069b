local fs = require "bench.fs"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks, row = support.contains, support.lacks, support.row
local needing = support.needing(it, pending)

-- Each program prints the cost that its commit declares, and the distance between two of its functions.
local REPORT = [[ > out; read cost distance < out; echo "$distance" >> {recipe_dir}/.git/distances
  echo "cost $cost lower" >> "$BENCH_METRICS"]]

local function project(files, fields, program, head)
  local repo = support.repo(tables.merge(files, { work = "1000" }))
  repo:commit(head or { work = "1100" })
  local source = [[bench.project { repo = ".", ref = "main", %s }
    bench.workload { name = "c", command = %q }
    bench.rule { metric = { "*_time", "peak_*" }, ignore = true }]]
  return repo:recipe(source:format(fields, program .. REPORT))
end

local function layout_count(repo)
  return #tables.group(repo:lines ".git/distances", tostring)
end

local function assert_varied(repo)
  local found = row(repo:json(1, "bench.lua"), "c", "cost")
  contains(found.reason, "confirmed when measured again in new layouts")
  assert.near(0.1, found.change, 1e-9)
  assert.is_true(layout_count(repo) >= 4)
end

local NAMES = { "a", "b", "c", "d", "e", "f", "g", "h", "i", "j" }
-- With PENALTY, it is slow only while its functions lie in the order of the source.
local LIBRARY = table.concat(tables.map(NAMES, function(name)
  return ("static int %s(int x) { return x * %d; }\n"):format(name, name:byte())
end)) .. [[
#include <stdio.h>
static int (*volatile all[])(int) = { a, b, c, d, e, f, g, h, i, j };
void report(void) {
  int cost =
#include "work"
  , up = 0;
  for (int at = 1; at < 10; at++) up += (char *)all[at] > (char *)all[at - 1];
#if __has_include("penalty")
  cost += up == 0 || up == 9 ? 80 : 0;
#endif
  printf("%d %ld\n", cost, (long)((char *)all[9] - (char *)all[0]));
}
]]
local C = {
  ["library.c"] = LIBRARY,
  ["main.c"] = "void report(void);\nint main(void) { report(); return 0; }\n",
  Makefile = "program: main.o library.o\n\t$(CC) -o $@ $^\n",
}
local MAKE = 'build = "make"'

describe("a change that is only layout", function()
  it("raises no first alarm, in a series that goes on", function()
    local repo = project(C, MAKE, "./program", { penalty = "" })
    local plain = support.case(repo:json(1, "bench.lua --layouts off --no-confirm"))
    local report = repo:json(0, "bench.lua --force")
    local case = support.case(report)
    assert.same(
      { "unchanged", true, plain.fingerprint },
      { row(report, "c", "cost").verdict, case.layouts, case.fingerprint }
    )
    assert.is_nil(case.confirmation)
  end)

  it("hides no real change", function()
    local repo = project(tables.merge(C, { penalty = "" }), MAKE, "./program", { penalty = false, work = "1080" })
    assert.near(0.08, row(repo:json(1, "bench.lua"), "c", "cost").change, 1e-9)
  end)

  it('is refuted with "confirm", and the series keeps the value of the project\'s own build', function()
    local repo = project(C, MAKE .. ', layouts = "confirm"', "./program", { penalty = "" })
    local report = repo:json(0, "bench.lua")
    assert.is_false(row(report, "c", "cost").confirmed)
    assert.equal(1080, repo:json(0, "history --metric cost").series[1].points[1].value)
  end)

  it("is confirmed without new layouts", function()
    local repo = project(C, MAKE .. ", layouts = false", "./program", { penalty = "" })
    lacks(row(repo:json(1, "bench.lua"), "c", "cost").reason, "layout")
    assert.is_false(row(repo:json(0, "bench.lua --force --layouts confirm"), "c", "cost").confirmed)
  end)

  it('raises no first alarm with "always", which begins another series', function()
    local repo = project(C, MAKE, "./program", { penalty = "" })
    local plain = support.case(repo:json(1, "bench.lua --no-confirm --layouts off"))
    local report = repo:json(0, "bench.lua --layouts always")
    assert.same({ "unchanged", true }, { row(report, "c", "cost").verdict, support.case(report).layouts })
    assert.is_nil(support.case(report).confirmation)
    assert.not_equal(plain.fingerprint, support.case(report).fingerprint)
  end)

  it("does not mislead a bisection", function()
    local repo = project(C, MAKE, "./program", { penalty = "" })
    repo:commit { other = "1" }
    local culprit = repo:commit { work = "1050" }
    repo:commit { other = "2" }
    assert.equal(culprit, repo:json(0, "bisect bench.lua HEAD~4..HEAD").commit)
  end)
end)

describe("a real change is confirmed in new layouts", function()
  it("with Make", function()
    assert_varied(project(C, MAKE, "./program"))
  end)

  it("if the objects are gone, and the program was stripped and moved", function()
    local build = 'build = "cc -O2 main.c library.c -o p && strip p && mkdir bin && mv p bin/program"'
    assert_varied(project(C, build, "bin/program"))
  end)

  it("in a shared library that ld itself links", function()
    local build = "cc -fPIC -c library.c && ld -shared -o libl.so library.o && cc main.c -L. -ll -o program"
    assert_varied(project(C, ("build = %q"):format(build), "LD_LIBRARY_PATH=. ./program"))
  end)

  for _, flags in ipairs { "-flto", "-flto -ffat-lto-objects" } do
    it("in the code that gcc's " .. flags .. " has made", function()
      -- The cost is another unless the link has inlined `seven`.
      local files = tables.merge(C, {
        ["seven.c"] = "int seven(void) { return 7; }\n",
        ["main.c"] = "void report(void); int seven(void);\n"
          .. "int main(void) { int n = seven(); if (__builtin_constant_p(n)) report(); return 0; }\n",
      })
      local build = ("gcc -O2 %s -c *.c && gcc-ar rc libl.a seven.o && gcc -O2 -flto main.o library.o libl.a -o program"):format(
        flags
      )
      assert_varied(project(files, ("build = %q"):format(build), "./program"))
    end)
  end

  needing("clang --version", "with clang's -Werror and a file that is only assembled", function()
    local files = tables.merge(C, { ["a.s"] = '.section .note.GNU-stack,"",%progbits\n' })
    assert_varied(project(files, 'build = "clang -Werror -c a.s && clang -Werror *.c a.o -o program"', "./program"))
  end)

  it("while its size stays that of the project's own build", function()
    local repo = project(C, MAKE, 'echo size $(stat -c %s program) B lower >> "$BENCH_METRICS"; ./program')
    local case = support.case(repo:json(1, "bench.lua"))
    repo:sh "make"
    local size = #repo:read "program"
    assert.same({ true, { size, size, size } }, { case.layouts, support.values(case, "size") })
  end)

  it("in an installed shared library, with CMake", function()
    local lists = [[cmake_minimum_required(VERSION 3.16)
      project(p C)
      set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
      add_library(library SHARED library.c)
      add_executable(program main.c)
      target_link_libraries(program library)
      install(TARGETS program library LIBRARY DESTINATION lib)]]
    local build = 'build = "cmake -B b && cmake --build b && cmake --install b --prefix usr"'
    assert_varied(project(tables.merge(C, { ["CMakeLists.txt"] = lists }), build, "usr/bin/program"))
  end)

  needing("meson --version && clang --version", "in a thin archive, with Meson and clang", function()
    local meson = "project('p', 'c')\nexecutable('program', 'main.c', link_with: static_library('l', 'library.c'))\n"
    local build = 'build = "meson setup b && meson compile -C b", env = { CC = "clang" }'
    assert_varied(project(tables.merge(C, { ["meson.build"] = meson }), build, "b/program"))
  end)

  needing("cargo --version", "with Cargo", function()
    local files = {
      ["Cargo.toml"] = '[package]\nname = "program"\nversion = "0.1.0"\nedition = "2021"\n',
      ["src/main.rs"] = [[#[inline(never)] fn a(x: i32) -> i32 { x * 3 }
        fn main() {
          let distance = a as fn(i32) -> i32 as usize as isize - main as fn() as usize as isize;
          println!("{} {}", include!("../work"), distance);
        }]],
    }
    assert_varied(project(files, 'build = "cargo build --release --offline"', "target/release/program"))
  end)

  needing("go version", "with Go, or the report names the version that it takes", function()
    local files = {
      ["go.mod"] = "module program\n\ngo 1.19\n",
      ["main.go"] = [[package main
        import (_ "embed"; "fmt"; "reflect"; "strings")
        //go:embed work
        var work string
        func main() { fmt.Println(work, int64(reflect.ValueOf(main).Pointer()-reflect.ValueOf(strings.Fields).Pointer())) }]],
    }
    local repo = project(files, 'build = "go build -buildvcs=false -o program ."', "./program")
    if process.run("go tool link").stderr:find "randlayout" then
      assert_varied(repo)
    else
      contains(row(repo:json(1, "bench.lua"), "c", "cost").reason, "from Go 1.23")
    end
  end)

  it("by the recipe's own command", function()
    local relink = "cc -fuse-ld=lld -Wl,--shuffle-sections=.text*={seed} -o program main.o library.o"
    local fields = ('build = "make CFLAGS=-ffunction-sections", layouts = { relink = %q }'):format(relink)
    assert_varied(project(C, fields, "./program"))
  end)

  it("in a program that setup makes, as Go's benchmarks have it", function()
    local repo = project(C, "", "{state}/program")
    local setup = 'name = "c", setup = "cc -O2 main.c library.c -o {state}/program",'
    assert_varied(repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub('name = "c",', setup) })
  end)

  it("in a service, which is started anew", function()
    local repo = project(C, MAKE, "true")
    repo:recipe [[bench.project { repo = ".", ref = "main", build = "make" }
      bench.workload {
        name = "c",
        service = { command = "./program > {state}/part; mv {state}/part {state}/out; sleep 1000", ready = "mv {state}/out out" },
        command = 'read cost distance < out; echo "$distance" >> {recipe_dir}/.git/distances; echo "cost $cost lower" >> "$BENCH_METRICS"',
      }
      bench.rule { metric = { "*_time", "*peak_*" }, ignore = true }]]
    assert_varied(repo)
  end)
end)

describe("nothing is relinked", function()
  local function assert_not_built_again(repo)
    local output, errors = repo:bench(1, "bench.lua")
    contains(output, "confirmed when measured again\n")
    lacks(errors, "layout")
  end

  it("to confirm a change that is far too large to be layout", function()
    assert_not_built_again(project(C, MAKE .. ', layouts = "confirm"', "./program", { work = "3000" }))
  end)

  it("where only the debugging information differs, or only a program that the workload does not run", function()
    local build = 'build = "cc -g main.c library.c -o program && cc -DN=$(cat n) -x c other -o tool"'
    local files = tables.merge(C, { other = "int main(void) { return N; }", n = "1" })
    local repo = project(files, build, "./program", { n = "2", ["main.c"] = "\n\n" .. C["main.c"] })
    lacks(select(2, repo:bench(0, "bench.lua")), "layout")
  end)

  it("for a workload that runs none of the build's native code", function()
    contains(project(C, MAKE, "echo $(cat work) 0"):bench(1, "bench.lua"), "confirmed when measured again\n")
  end)

  it("where the programs are the same, but each pair gets new copies of them", function()
    local repo = project(
      C,
      MAKE,
      "./program > /dev/null; echo $(cat cost || echo 1000) $(stat -c %z program | tr -d ' ')",
      { cost = "1100" }
    )
    local output, errors = repo:bench(1, "bench.lua")
    contains(output, "confirmed when measured again in new layouts")
    lacks(errors, "to vary its layout")
    assert.is_true(layout_count(repo) >= 4)
  end)

  it("where no native code was built", function()
    assert_not_built_again(project({}, 'build = "true"', "echo $(cat work) 0"))
  end)
end)

describe("where bench cannot relink, the report says that the change may be layout, and what would help:", function()
  local function reason_of(repo, options)
    local reason = row(repo:json(1, "bench.lua", options), "c", "cost").reason
    contains(reason, "may be code layout")
    return reason
  end

  it("a prebuilt program", function()
    local repo = project(C, "", "./program", { other = "" })
    for _, work in ipairs { "1000", "1100" } do
      repo:write { work = work }
      repo:sh "make -B"
      repo:commit {}
    end
    contains(reason_of(repo), 'the program is prebuilt; give the project a "build"')
  end)

  it("no suitable linker, as the doctor says too", function()
    local tools = support.folder { ["ld.lld"] = "#!/bin/sh\necho LLD 11.0.1\n" }
    fs.chmod(tools.path .. "/ld.lld", tonumber("755", 8))
    local repo, options = project(C, MAKE, "./program"), { env = { PATH = tools.path .. ":" .. os.getenv "PATH" } }
    contains(reason_of(repo, options), "the package is lld")
    contains(repo:bench(0, "doctor", options), "the package is lld")
  end)

  it("a link that lld cannot make", function()
    local build =
      "gcc -flto -c library.c && gcc-ar rc l.a library.o && gcc -flto main.c -Wl,--whole-archive l.a -Wl,--no-whole-archive -o program"
    contains(reason_of(project(C, ("build = %q"):format(build), "./program")), "relink = COMMAND")
  end)

  it("a library whose link it did not see, although the program around it was relinked", function()
    local build = "cc -fPIC -c library.c && /usr/bin/ld -shared -o libl.so library.o && cc main.c -L. -ll -o program"
    local reason = reason_of(project(C, ("build = %q"):format(build), "LD_LIBRARY_PATH=. ./program"))
    contains(reason, "did not see how libl.so was linked")
    lacks(reason, "in new layouts")
  end)

  it("a relink command that fails", function()
    local fields = MAKE .. ', layouts = { relink = "echo no such target >&2; false" }'
    contains(reason_of(project(C, fields, "./program")), "no such target")
  end)
end)
