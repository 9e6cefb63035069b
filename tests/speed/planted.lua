-- 100 commits of many kinds in a Python project with native parts. Each case reports a number that its code works
-- out, and a second store measures all cases. So it is known which cases a commit has altered.
local figure = ...
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"

local COMMITS = math.tointeger(tonumber(os.getenv "BENCH_TRIALS" or "")) or 100
local FILES = {
  ["pkg/__init__.py"] = "",
  ["pkg/a.py"] = [[
"""Words 100."""
import functools, os, threading
CONSTANT = 101
def plain(): return 102
def default(step=103): return step
def outer():
    def inner(): return 104
    return inner()
def never(): return 105
def decorate(function): return lambda: function() + 106
@decorate
def decorated(): return 107
class Base:
    size = 108
    def method(self): return 109
class Thing(Base):
    @property
    def value(self): return self.method() + self.size
def lazy():
    from pkg import late
    return late.VALUE
def data(): return int(open(os.path.join(os.path.dirname(__file__), "data.txt")).read())
def in_thread():
    found = []
    thread = threading.Thread(target=lambda: found.append(threaded()))
    thread.start(), thread.join()
    return found[0]
def threaded(): return 110
def in_child():
    return os.waitpid(os.fork() or os._exit(forked() % 256), 0)[1]
def forked(): return 111
def generator(): yield 112
def described(): """113"""
]],
  ["pkg/late.py"] = "VALUE = 114\n",
  ["pkg/data.txt"] = "115",
  ["second/shadowed.py"] = "VALUE = 116\n",
  ["first/README"] = "117",
  ["shared.c"] = "int shared(void) { return 118; }\n",
  ["main.c"] = '#include <stdio.h>\nint shared(void);\nint main(void) { printf("%d", shared() + 119); }\n',
  ["extension.c"] = [[#include <Python.h>
static PyObject *value(PyObject *self, PyObject *none) { return PyLong_FromLong(120); }
static PyMethodDef methods[] = { { "value", value, METH_NOARGS, NULL }, { NULL } };
static PyModuleDef module = { PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods };
PyMODINIT_FUNC PyInit_extension(void) { return PyModule_Create(&module); }
]],
  ["NOTES.md"] = "121",
}
local CALLS = {
  constant = "a.CONSTANT",
  plain = "a.plain() + a.default() + a.outer()",
  decorated = "a.decorated() + sum(a.generator())",
  class = "a.Thing().value",
  lazy = "a.lazy() + a.data()",
  concurrent = "a.in_thread() + a.in_child()",
  words = "a.described.__doc__",
  shadowed = "__import__('shadowed').VALUE",
  extension = "__import__('extension').value()",
  library = "__import__('ctypes').CDLL('./libshared.so').shared()",
}

local python, repo = require("bench.process").which("asv"):gsub("asv$", "python"), support.repo(FILES)
local BUILD =
  [[cc -g -O2 -shared -fPIC shared.c -o libshared.so && cc -g -O2 main.c -L. -lshared "-Wl,-rpath,$PWD" -o main &&
  cc -g -O2 -shared -fPIC $(%s-config --includes) extension.c -o extension.so]]
local recipe = {
  ('bench.project { name = "p", repo = ".", ref = "main", build = %q, env = { PYTHONPATH = "first:second" } }'):format(
    BUILD:format(python .. "3")
  ),
  'bench.rule { metric = "peak_*", ignore = true }',
  'local function parse(out) return { value = { value = tonumber(out), better = "lower", exact = true } } end',
  'bench.workload { name = "program", command = "./main", parse = parse, timing = false }',
}
for name, call in tables.sorted(CALLS) do
  local line = 'bench.workload { name = %q, command = { %q, "-c", %q }, parse = parse, timing = false }'
  table.insert(recipe, line:format(name, python, ("from pkg import a; print(%s)"):format(call)))
end
repo:sh "echo bench.lua >> .git/info/exclude"
repo:recipe(table.concat(recipe, "\n"))

local function cases_at_tip(flags)
  local outcome = repo:start("bench.lua --no-confirm --no-triage --format json " .. flags):wait()
  return tables.index(support.head(assert(json.decode(outcome.stdout), outcome.stderr)).cases, "name")
end

local function truth()
  local values = {}
  for name, case in pairs(cases_at_tip "--base none --store .git/all") do
    values[name] = case.metrics.value.values[1]
  end
  return values
end

local before, number = truth(), 1000
cases_at_tip "--select affected --base none"
local altered, missed, same, skipped = 0, 0, 0, 0
for commit = 1, COMMITS do
  number = number + 1
  if commit % 10 == 0 then
    repo:commit { ["first/shadowed.py"] = commit % 20 ~= 0 and ("VALUE = %d\n"):format(number) }
  else
    local places = {}
    for name in tables.sorted(FILES) do
      for at, after in repo:read(name):gmatch "%f[%d]()1%d%d+()" do
        table.insert(places, { name = name, at = at, after = after })
      end
    end
    local place = places[math.random(#places)]
    local content = repo:read(place.name)
    repo:commit { [place.name] = content:sub(1, place.at - 1) .. number .. content:sub(place.after) }
  end
  local now, cases = truth(), cases_at_tip "--select affected"
  for name, value in pairs(now) do
    local is_skipped = cases[name].unaffected_since and 1 or 0
    if value ~= before[name] then
      altered, missed = altered + 1, missed + is_skipped
    else
      same, skipped = same + 1, skipped + is_skipped
    end
  end
  before = now
end
figure("cases that a commit altered, and that were skipped", ("%d of %d"):format(missed, altered), "none", missed == 0)
figure("the other cases that were skipped", ("%d of %d"):format(skipped, same))
