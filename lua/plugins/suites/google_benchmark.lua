-- A Google Benchmark program's benchmarks, one at a time, each for one short sample.
local bench = require "bench"

local fs, tables = bench.fs, bench.tables

-- The programs that use the library, without its own tests and the build system's probes.
local FIND =
  [[find . \( -name .git -o -name _deps -o -name CMakeFiles -o -name third_party \) -prune -o -type f -perm -u+x \
  ! -name '*.so*' -exec grep -l -a -E 'N9benchmark|benchmark_list_tests=' {} + | sort]]

---@param program string[]
---@param min_time string
---@param args? string[]
---@return string[]
local function command_of(program, min_time, args)
  local flags = {
    "--benchmark_filter=^{benchmark_pattern}$",
    "--benchmark_min_time=" .. min_time,
    "--benchmark_out={scratch}/results.json",
    "--benchmark_out_format=json",
  }
  -- The last filter would count. The user's own has chosen among the benchmarks when they were listed.
  local others = tables.filter(tables.flatten(args), function(word)
    return not tostring(word):find "^%-%-benchmark_filter="
  end)
  return tables.flatten(program, flags, others)
end

---@param case table
---@param program string[]
---@param given table
---@return table[] entries
local function entries_of(case, program, given)
  -- Only version 1.8 and later can be told a number of iterations.
  local help = table.concat(case.run(tables.flatten({ "sh", "-c", '"$@" --help; true', "sh" }, program)))
  if help:find "benchmark_filter" and not help:find "benchmark_out_format" then
    bench.fail("bench needs Google Benchmark 1.1 or later, and %s has an older one", program[1])
  end
  local command = command_of(program, help:find "<integer>x" and "{benchtime}" or "{sample_time}", given.args)
  local prefix = given.program and "" or fs.name(program[1]) .. "/"
  return tables.map(case.run(tables.flatten(program, given.args, "--benchmark_list_tests=true")), function(name)
    local own = { command = not given.command and command or nil }
    -- The rates of such a benchmark rest on the wall's clock, which a duet would halve.
    if name:find "/real_time" or name:find "/manual_time" then
      own.duet = false
    end
    return { name = prefix .. name, benchmark = name, answer = name, workload = own }
  end)
end

bench.suite {
  name = "google_benchmark",
  options = { "program", "args" },
  workload = function(given)
    return {
      name = "benchmark",
      format = "google-benchmark",
      output = "{scratch}/results.json",
      sample_time = 0.02,
      command = command_of(tables.flatten(given.program), "{sample_time}", given.args),
      discover = function(case)
        local entries = {}
        for _, program in ipairs(given.program and { given.program } or case.run(FIND)) do
          tables.extend(entries, entries_of(case, tables.flatten(program), given))
        end
        return entries
      end,
    }
  end,
  starter = function(project)
    local files = project.find("%.[ch][cpx]*$", '#%s*include%s*[<"]benchmark/benchmark%.h')
    return files[1] and { fields = {}, build_system = "cmake", overlay = files } or nil
  end,
}
