-- The benchmarks of pyperf scripts, such as pyperformance's. Each run is one of pyperf's worker processes.
local bench = require "bench"

local fs, tables, toml = bench.fs, bench.tables, bench.toml

local SCRIPT = "{bench_suites}/run_pyperf.py"
local EXPAND = 'IFS=; for pattern; do for path in $pattern; do echo "$path"; done; done'
-- Counts must not follow the machine's speed.
local COUNTED_LOOPS = 4

---pyperformance runs one script in several ways, each with the options in a TOML file beside it.
---@param script string
---@return string[][] arguments for each way
local function ways_of(script)
  local folder, ways = fs.parent(script), {}
  for _, name in tables.each(fs.name(script) == "run_benchmark.py" and fs.list(folder)) do
    local content = (name == "pyproject.toml" or name:find "^bm_.*%.toml$") and fs.read(folder .. "/" .. name)
    if content then
      table.insert(ways, toml.lists(content)["tool.pyperformance.extra_opts"] or {})
    end
  end
  return ways[1] and ways or { {} }
end

---A script that fails stays a case, so that its failure is told and the others run.
---@param case table
---@param lister string[]
---@param words string[] the script and its arguments
---@return string[] names
local function names_in(case, lister, words)
  local ok, lines = pcall(case.run, tables.flatten(lister, words))
  local names = tables.map(ok and lines or {}, function(line)
    return line:match "^benchmark: (.+)$"
  end)
  return names[1] and names or { fs.name(fs.name(words[1]) == "run_benchmark.py" and fs.parent(words[1]) or words[1]) }
end

bench.suite {
  name = "pyperf",
  options = { "scripts", "python", "args", "pystats" },
  required = { "scripts" },
  workload = function(given)
    local script = tables.flatten(given.python or "python3", SCRIPT, "{build}")
    local length = given.pystats and { "count", "{benchmark}", COUNTED_LOOPS }
      or { "time", "{benchmark}", "{iterations}" }
    return {
      name = "pyperf",
      format = given.pystats and "pystats" or "pyperf",
      output = "{scratch}/results",
      sample_time = not given.pystats and 0.02 or nil,
      timing = not given.pystats,
      call_memory = not given.pystats,
      command = tables.flatten(
        given.pystats and { "env", "PYTHONHASHSEED=0" } or nil,
        script,
        length,
        "{scratch}/results",
        "{script}",
        given.args
      ),
      discover = function(case)
        local entries, lister = {}, tables.flatten(script, "list")
        for _, path in ipairs(case.run(tables.flatten({ "sh", "-c", EXPAND, "sh" }, given.scripts))) do
          local absolute = fs.absolute(path, case.build)
          if not fs.exists(absolute) then
            bench.fail("there is no script %s", path)
          end
          -- The name must hold in other commits' builds.
          path = absolute:find(case.build .. "/", 1, true) == 1 and absolute:sub(#case.build + 2) or absolute
          for _, arguments in ipairs(ways_of(absolute)) do
            for _, name in ipairs(names_in(case, lister, tables.flatten(path, arguments, given.args))) do
              table.insert(entries, { name = name, script = tables.flatten(path, arguments) })
            end
          end
        end
        return entries
      end,
    }
  end,
  starter = function(project)
    local scripts = project.find("%.py$", "pyperf%.Runner%(")
    return scripts[1]
      and {
        fields = { scripts = scripts },
        python_packages = { "pyperf" },
        overlay = project.with_their_folders(scripts),
      }
  end,
}
