-- The benchmarks of `cargo bench`, one at a time. Each target's program is run without Cargo.
local bench = require "bench"

local fs, json, tables = bench.fs, bench.json, bench.tables

local PROGRAM = "{state}/program"
-- As Cargo's runner, this is given the program of a target, whose name differs from commit to commit.
local LINK = [=[target.'cfg(all())'.runner = ["sh", "-c", 'ln -sf "$(realpath "$0")" "$BENCH_PROGRAM"']]=]

---@param given table
---@return string[] command
local function cargo_bench(given)
  -- A folder that the user's settings name would be the same for all commits.
  return tables.flatten(given.cargo or "cargo", { "bench", "--target-dir", "{build}/target" }, given.cargo_args)
end

---@param case table
---@param program string
---@return table[] entries
local function criterion(case, program)
  -- Before version 0.4 it takes only whole seconds.
  local takes_fractions = pcall(case.run, { program, "--bench", "--list", "--measurement-time", "0.5" })
  local flags = {
    { "--bench", "--noplot", "--color=never", "--sample-size=10", "--nresamples=1001" },
    {
      "--warm-up-time",
      takes_fractions and "0.005" or "1",
      "--measurement-time",
      takes_fractions and "{sample_time}" or "1",
    },
  }
  return tables.map(case.run { program, "--bench", "--list" }, function(line)
    local name = line:match "^(.*): benchmark$" or line:match "^(.*): bench$"
    return name
      and { name = name, format = "criterion", flags = tables.flatten(flags[1], flags[2], "^{benchmark_pattern}$") }
  end)
end

---@param case table
---@param program string
---@return table[] entries
local function divan(case, program)
  -- It keeps all that a sample's iterations return, so their number stays its own choice.
  local flags =
    { "--bench", "--color=never", "--min-time={sample_time}", "--max-time={sample_time}", "--exact", "{benchmark}" }
  -- It has a plain list only for nextest.
  return tables.map(case.run { "env", "NEXTEST=1", program, "--list", "--format", "terse" }, function(line)
    local path = line:match "^(.*): benchmark$"
    return path and { name = path:match "::(.*)$" or path, benchmark = path, format = "divan", flags = flags }
  end)
end

---@param case table
---@param program string
---@return table[] entries
local function libtest(case, program)
  local ignored = case.run { program, "--bench", "--list", "--ignored" }
  return tables.map(case.run { program, "--bench", "--list" }, function(line)
    local name = not tables.contains(ignored, line) and (line:match "^(.*): benchmark$" or line:match "^(.*): bench$")
    return name and { name = name, format = "libtest", flags = { "--bench", "--exact", "{benchmark}" } } or nil
  end)
end

-- Each is known by a variable that it reads.
local HARNESSES = { { "DIVAN_SAMPLE_COUNT", divan }, { "RUST_TEST_THREADS", libtest }, { "CRITERION_HOME", criterion } }

---Another harness, such as iai-callgrind, is run whole, and whatever it prints is read.
---@param case table
---@param artifact table a message of Cargo's
---@return table[] entries
local function entries_of(case, artifact)
  local content = fs.read(artifact.executable) or ""
  for _, harness in ipairs(HARNESSES) do
    if content:find(harness[1], 1, true) then
      return harness[2](case, artifact.executable)
    end
  end
  return { { format = "libtest", flags = { "--bench" } } }
end

---@param target table
---@return string[] flags that pick it
local function picking(target)
  local kind = target.kind[1]
  return tables.contains({ "bench", "bin", "test", "example" }, kind) and { "--" .. kind, target.name } or { "--lib" }
end

---@param case table
---@param given table
---@return table[] entries
local function discover(case, given)
  local entries = {}
  for _, line in
    ipairs(case.run(tables.flatten(cargo_bench(given), "--no-run", "--message-format=json-render-diagnostics")))
  do
    local artifact = json.decode(line)
    local is_bench = type(artifact) == "table" and type(artifact.executable) == "string" and artifact.profile.test
    for _, entry in tables.each(is_bench and entries_of(case, artifact)) do
      local package = "." .. fs.parent(artifact.manifest_path):sub(#case.build + 1)
      local env = { BENCH_PROGRAM = PROGRAM, CRITERION_HOME = "{scratch}", CARGO_MANIFEST_DIR = "{build}/{package}" }
      table.insert(entries, {
        name = artifact.target.name .. (entry.name and "/" .. entry.name or ""),
        benchmark = entry.benchmark or entry.name,
        package = package,
        workload = {
          format = entry.format,
          env = tables.merge(env, given.env),
          setup = tables.flatten(cargo_bench(given), "--config", LINK, picking(artifact.target)),
          command = tables.flatten(PROGRAM, entry.flags, given.args),
        },
      })
    end
  end
  -- Cargo names the programs in the order in which they were finished.
  table.sort(entries, function(a, b)
    return a.name < b.name or a.name == b.name and a.package < b.package
  end)
  for index = #entries, 2, -1 do
    local entry = entries[index]
    entry.name = entry.name == entries[index - 1].name and entry.package:sub(3) .. "/" .. entry.name or entry.name
  end
  return entries
end

bench.suite {
  name = "cargo_bench",
  options = { "cargo", "cargo_args", "args" },
  workload = function(given)
    return {
      name = "cargo",
      format = "libtest",
      cwd = "{package}",
      sample_time = 0.02,
      command = tables.flatten(cargo_bench(given), "--", given.args),
      discover = function(case)
        return discover(case, given)
      end,
    }
  end,
  project = function(given)
    return { build = tables.flatten(cargo_bench(given), "--no-run") }
  end,
  starter = function(project)
    local has_benches = project.find("benches/.*%.rs$")[1] or project.find("%.rs$", "#%[bench%]")[1]
    local manifest = has_benches and fs.read(project.top .. "/Cargo.toml")
    local fields = { cargo_args = manifest and manifest:find "%[workspace%]" and { "--workspace" } or nil }
    local build = "cargo bench --no-run --target-dir target" .. (fields.cargo_args and " --workspace" or "")
    return manifest and { fields = fields, build = build } or nil
  end,
}
