-- The benchmarks of `cargo bench`, one at a time. Each target's program is run without Cargo.
local bench = require "bench"

local fs, json, tables, text = bench.fs, bench.json, bench.tables, bench.text

local PROGRAM = "{state}/program"
local LEAST = { criterion = { "Criterion", "0.3" }, divan = { "Divan", "0.1.19" } }

-- bench stands in for Cargo's runner, which is given a target's program as $0. Cargo splits a runner at its spaces.
local RUNNER = 'sh -c eval${IFS}"$BENCH_RUNNER"'
local NOTE_VARIABLES = 'env -0 > "$BENCH_NOTES/${0##*/}"'
-- The program's name differs from commit to commit, and another package may have a target of the same name.
local LINK =
  [[case ${0##*/} in "$BENCH_TARGET"-*) ! [ . -ef "$BENCH_PACKAGE" ] || ln -sf "$(realpath "$0")" "$BENCH_PROGRAM"; esac]]
local SET_BY_THE_SHELL = { "_", "PWD", "OLDPWD", "SHLVL" }

---@param given table
---@return string[] command
local function cargo_bench(given)
  -- A folder that the user's settings name would be the same for all commits.
  return tables.flatten(given.cargo or "cargo", { "bench", "--target-dir", "{build}/target" }, given.cargo_args)
end

---@param case table
---@param program string[]
---@return table[] entries
local function criterion(case, program)
  -- Before version 0.4 it takes only whole seconds.
  local takes_fractions = pcall(case.run, tables.flatten(program, "--bench", "--list", "--measurement-time", "0.5"))
  local flags = {
    { "--bench", "--noplot", "--color=never", "--sample-size=10", "--nresamples=1001" },
    {
      "--warm-up-time",
      takes_fractions and "0.005" or "1",
      "--measurement-time",
      takes_fractions and "{sample_time}" or "1",
    },
  }
  return tables.map(case.run(tables.flatten(program, "--bench", "--list")), function(line)
    local name = line:match "^(.*): benchmark$" or line:match "^(.*): bench$"
    return name
      and { name = name, format = "criterion", flags = tables.flatten(flags[1], flags[2], "^{benchmark_pattern}$") }
  end)
end

---@param case table
---@param program string[]
---@return table[] entries
local function divan(case, program)
  -- It keeps all that a sample's iterations return, so their number stays its own choice.
  local flags =
    { "--bench", "--color=never", "--min-time={sample_time}", "--max-time={sample_time}", "--exact", "{benchmark}" }
  -- It has a plain list only for nextest.
  return tables.map(case.run(tables.flatten("env", "NEXTEST=1", program, "--list", "--format", "terse")), function(line)
    local path = line:match "^(.*): benchmark$"
    return path and { name = path:match "::(.*)$" or path, benchmark = path, format = "divan", flags = flags }
  end)
end

---@param case table
---@param program string[]
---@return table[] entries
local function libtest(case, program)
  local ignored = case.run(tables.flatten(program, "--bench", "--list", "--ignored"))
  return tables.map(case.run(tables.flatten(program, "--bench", "--list")), function(line)
    local name = not tables.contains(ignored, line) and (line:match "^(.*): benchmark$" or line:match "^(.*): bench$")
    return name and { name = name, answer = name, format = "libtest", flags = { "--bench", "--exact", "{benchmark}" } }
      or nil
  end)
end

-- Each is known by a variable that it reads.
local HARNESSES = { { "DIVAN_SAMPLE_COUNT", divan }, { "RUST_TEST_THREADS", libtest }, { "CRITERION_HOME", criterion } }

---Another harness, such as iai-callgrind, is run whole, and whatever it prints is read.
---@param case table
---@param artifact table a message of Cargo's
---@param program string[] runs it as Cargo would
---@return table[] entries
local function entries_of(case, artifact, program)
  local content = fs.read(artifact.executable) or ""
  for _, harness in ipairs(HARNESSES) do
    if content:find(harness[1], 1, true) then
      return harness[2](case, program)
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
---@return table[] artifacts Cargo's messages on the programs that `cargo bench` runs
local function build_targets(case, given)
  local artifacts, versions = {}, {}
  for _, line in
    ipairs(case.run(tables.flatten(cargo_bench(given), "--no-run", "--message-format=json-render-diagnostics")))
  do
    local message = json.decode(line)
    if type(message) == "table" and message.reason == "compiler-artifact" then
      versions[message.target.name] = message.package_id:match "[ @#](%d+%.%d+%.%d+)"
      tables.append(artifacts, type(message.executable) == "string" and message.profile.test and message)
    end
  end
  for crate, least in tables.sorted(LEAST) do
    case.needs(least[1], versions[crate], least[2])
  end
  -- Cargo names the programs in the order in which they were finished.
  table.sort(artifacts, function(a, b)
    return a.target.name < b.target.name or a.target.name == b.target.name and a.manifest_path < b.manifest_path
  end)
  return artifacts
end

---@param case table
---@param value string
---@return string value as it holds in any build
local function portable(case, value)
  return (value:gsub(text.escape_pattern(case.build), "{build}"))
end

---@param path string written by `env -0`
---@return table<string, string>
local function variables_in(path)
  local variables = {}
  for name, value in (fs.read(path) or ""):gmatch "([^=%z]+)=([^%z]*)" do
    variables[name] = not tables.contains(SET_BY_THE_SHELL, name) and value or nil
  end
  return variables
end

---@param case table
---@param given table
---@param as_runner string the assignment that makes bench Cargo's runner
---@return fun(artifact: table): table<string, string> variables that Cargo gives a program, its [env] among them
local function note_variables(case, given, as_runner)
  local noting = { "env", as_runner, "BENCH_RUNNER=" .. NOTE_VARIABLES, "BENCH_NOTES=" .. case.folder }
  case.run(tables.flatten(noting, cargo_bench(given)))
  case.run(tables.flatten(noting, "sh", "-c", NOTE_VARIABLES, "without Cargo"))
  local usual = variables_in(case.folder .. "/without Cargo")
  return function(artifact)
    local own = {}
    for name, value in pairs(variables_in(case.folder .. "/" .. fs.name(artifact.executable))) do
      own[name] = usual[name] ~= value and portable(case, value) or nil
    end
    return own
  end
end

---@param folder string
---@return boolean
local function may_have_runner(folder)
  local homes = { os.getenv "CARGO_HOME" or (os.getenv "HOME" or "") .. "/.cargo" }
  for after in (folder .. "/"):gmatch "()/" do
    table.insert(homes, folder:sub(1, after - 1) .. "/.cargo")
  end
  return #tables.filter(homes, function(home)
    return (fs.read(home .. "/config.toml") or fs.read(home .. "/config") or ""):find "runner"
  end) > 0
end

---Only Cargo can tell which of the configured runners applies, and it says so only as it runs a program.
---@param case table
---@param given table
---@param artifact table
---@param variable string that sets a runner
---@return string[] words to put before a program
local function configured_runner(case, given, artifact, variable)
  local is_given = pcall(case.run, { "printenv", variable }) or table.concat(cargo_bench(given)):find "runner"
  if not is_given and not may_have_runner(case.build) then
    return {}
  end
  local asking =
    tables.flatten(cargo_bench(given), "--verbose", "--color=never", picking(artifact.target), "--", "--list")
  for _, line in ipairs(case.run(tables.flatten({ "sh", "-c", '"$@" 2>&1; true', "sh" }, asking))) do
    local quoted = line:match "^Running `(.*) %-%-list %-%-bench`$"
    if quoted then
      local words = case.run { "sh", "-c", 'eval "set -- $0"; printf "%s\\n" "$@"', quoted }
      return tables.map(tables.slice(words, 1, #words - 1), function(word)
        return portable(case, word)
      end)
    end
  end
  return bench.fail "Cargo did not say which runner it uses"
end

---@param case table
---@param given table
---@param artifact table
---@return string variable that sets the runner for the artifact's platform
local function runner_variable(case, given, artifact)
  local about = table.concat(case.run(tables.flatten(given.cargo or "cargo", "-vV")), "\n")
  case.needs("Cargo", about:match "^cargo (%d[%d.]*)", "1.56")
  local platform = artifact.executable:sub(#case.build + 1):match "^/target/([^/]*%-[^/]*%-[^/]*)/"
    or about:match "\nhost: (%S+)"
  return ("CARGO_TARGET_%s_RUNNER"):format(platform:upper():gsub("%W", "_"))
end

---@param case table
---@param given table
---@return table[] entries
local function discover(case, given)
  local artifacts, entries, is_taken = build_targets(case, given), {}, {}
  if not artifacts[1] then
    return {}
  end
  local variable = runner_variable(case, given, artifacts[1])
  local as_runner = variable .. "=" .. RUNNER
  local variables_of, runner =
    note_variables(case, given, as_runner), configured_runner(case, given, artifacts[1], variable)
  for _, artifact in ipairs(artifacts) do
    local package, target = "." .. fs.parent(artifact.manifest_path):sub(#case.build + 1), artifact.target
    local env, lister = variables_of(artifact), { "env", "-C", package }
    for name, value in tables.sorted(env) do
      table.insert(lister, name .. "=" .. value)
    end
    -- A build script may watch one of these variables, and Cargo would build anew.
    local linking = { "env", "-C", "{build}" }
    for name in tables.sorted(env) do
      tables.extend(linking, not os.getenv(name) and not (given.env or {})[name] and { "-u", name } or nil)
    end
    tables.extend(linking, { as_runner, "BENCH_RUNNER=" .. LINK, "BENCH_PROGRAM=" .. PROGRAM })
    tables.extend(linking, { "BENCH_PACKAGE={build}/{package}", "BENCH_TARGET=" .. target.name:gsub("%-", "_") })
    for _, entry in ipairs(entries_of(case, artifact, tables.flatten(lister, runner, artifact.executable))) do
      local name = target.name .. (entry.name and "/" .. entry.name or "")
      name = is_taken[name] and package:sub(3) .. "/" .. name or name
      is_taken[name] = true
      table.insert(entries, {
        name = name,
        benchmark = entry.benchmark or entry.name,
        answer = entry.answer,
        package = package,
        workload = {
          format = entry.format,
          env = tables.merge(env, { CRITERION_HOME = "{scratch}" }, given.env),
          setup = tables.flatten(linking, cargo_bench(given), picking(target)),
          command = tables.flatten(runner, PROGRAM, entry.flags, given.args),
        },
      })
    end
  end
  table.sort(entries, function(a, b)
    return a.name < b.name
  end)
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
    local files = project.find "benches/.*%.rs$"
    local has_benches = files[1] or project.find("%.rs$", "#%[bench%]")[1]
    local manifest = has_benches and fs.read(project.top .. "/Cargo.toml")
    local fields = { cargo_args = manifest and manifest:find "%[workspace%]" and { "--workspace" } or nil }
    local build = "cargo bench --no-run --target-dir target" .. (fields.cargo_args and " --workspace" or "")
    return manifest and { fields = fields, build = build, incremental = { "*.rs" }, overlay = files } or nil
  end,
}
