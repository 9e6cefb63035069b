-- The benchmarks of a JMH jar. Each run is a new JVM, with a short warm-up and one iteration.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

-- JMH refuses an option that is given twice, so the user's own take the place of these.
local SHORT = { ["-f"] = "1", ["-wi"] = "5", ["-w"] = "100ms", ["-i"] = "1", ["-r"] = "200ms", ["-foe"] = "true" }
-- The jar's name may have a star in place of its version.
local WITH_JAR = 'IFS=; java=$0 jar=$1; shift; exec "$java" -jar $jar "$@"'
local EXTRACT = 'IFS=; jar=$(realpath $1) && cd "$2" && "$0" xf "$jar" META-INF/BenchmarkList'

---@param args any
---@return string[] flags without those that choose benchmarks and parameters, which is done when they are listed
local function without_choices(args)
  local words, flags, index = tables.map(tables.flatten(args), tostring), {}, 1
  while words[index] do
    local word = words[index]
    local has_value = word:find "^%-[^=]*$" ~= nil
    if word:find "^%-" and word ~= "-p" and not word:find "^%-p=" then
      tables.extend(flags, { word, has_value and words[index + 1] or nil })
    end
    index = index + (has_value and 2 or 1)
  end
  return flags
end

---JMH prints a parameter's values with ", " between them, also if one holds that. The jar has their number.
---@param case table
---@param given table
---@return fun(benchmark: string, param: string): integer? count
local function counts_in_jar(case, given)
  local tool = (given.java or "java"):gsub("java$", "jar")
  pcall(case.run, { "sh", "-c", EXTRACT, tool, given.jar, case.folder })
  local lines = {}
  for line in (fs.read(case.folder .. "/META-INF/BenchmarkList") or ""):gmatch "[^\n]+" do
    local class, method = line:match "^JMH S %d+ (%S+) S %d+ %S+ S %d+ (%S+) "
    lines[("%s.%s"):format(class, method)] = line:match " M %d+( .*)$"
  end
  return function(benchmark, param)
    return tonumber((lines[benchmark] or ""):match((" %d %s (%%d+) "):format(#param, text.escape_pattern(param))) or "")
  end
end

---JMH splits the value of -p at commas. So a parameter that holds one is not picked, and all its values run together.
---@param lines string[] of `-lp`
---@param count_of fun(benchmark: string, param: string): integer?
---@param args string the user's own
---@return table[] entries one for each choice of a benchmark's parameters
local function entries_of(lines, count_of, args)
  local entries, current, has_begun = {}, {}, false
  for _, line in ipairs(lines) do
    local param, spelt = line:match '^param "(.-)" = {(.*)}$'
    if param then
      local values, longer = text.split(spelt, ", "), {}
      local is_given = args:find("[ =]" .. text.escape_pattern(param) .. "=")
      local count = not is_given and count_of(current[1].benchmark, param) or #values
      local is_whole = count ~= #values or table.concat(values):find ","
      for _, entry in ipairs(current) do
        for _, value in ipairs(values) do
          table.insert(
            longer,
            { benchmark = entry.benchmark, pairs = tables.flatten(entry.pairs, param .. "=" .. value) }
          )
        end
      end
      current = is_whole and current or longer
    elseif has_begun then
      tables.extend(entries, current)
      current = { { benchmark = line, pairs = {} } }
    end
    has_begun = has_begun or line:find "^Benchmarks:" ~= nil
  end
  return tables.map(tables.extend(entries, current), function(entry)
    local flags = {}
    for _, pair in ipairs(entry.pairs) do
      tables.extend(flags, { "-p", pair })
    end
    local suffix = entry.pairs[1] and ("[%s]"):format(table.concat(entry.pairs, ",")) or ""
    return {
      name = entry.benchmark .. suffix,
      benchmark = entry.benchmark,
      answer = entry.benchmark,
      parameters = flags,
    }
  end)
end

bench.suite {
  name = "jmh",
  options = { "jar", "java", "args" },
  required = { "jar" },
  workload = function(given)
    local jmh, flags = { "sh", "-c", WITH_JAR, given.java or "java", given.jar }, {}
    for flag, value in tables.sorted(SHORT) do
      tables.extend(flags, not tables.contains(tables.flatten(given.args), flag) and { flag, value } or nil)
    end
    return {
      name = "jmh",
      format = "jmh",
      output = "{scratch}/results.json",
      defaults = { budget = 90, warmup = 0 },
      command = tables.flatten(
        jmh,
        "^{benchmark_pattern}$",
        "{parameters}",
        flags,
        { "-rf", "json", "-rff", "{scratch}/results.json" },
        without_choices(given.args)
      ),
      discover = function(case)
        local lines = case.run(tables.flatten(jmh, "-lp", given.args))
        return entries_of(lines, counts_in_jar(case, given), " " .. table.concat(tables.flatten(given.args), " "))
      end,
    }
  end,
  starter = function(project)
    local pom = project.find("pom%.xml$", "jmh%-core.*maven%-shade%-plugin")[1]
    local gradle = project.find("build%.gradle[.%a]*$", "champeau[.%a]*jmh")[1]
    local overlay = project.find("%.java$", "import org%.openjdk%.jmh%.annotations")
    if pom then
      local content = fs.read(project.top .. "/" .. pom) or ""
      local name = content:match "<uberjar%.name>([%w_.-]+)<" or content:match "<finalName>([%w_.-]+)<" or "benchmarks"
      return {
        fields = { jar = pom:match "^(.-)[^/]*$" .. "target/" .. name .. ".jar" },
        build = "mvn -q -B -DskipTests package",
        overlay = overlay,
      }
    end
    local tool = fs.exists(project.top .. "/gradlew") and "./gradlew" or "gradle"
    return gradle
      and {
        fields = { jar = gradle:match "^(.-)[^/]*$" .. "build/libs/*-jmh.jar" },
        build = tool .. " --no-daemon jmhJar",
        overlay = overlay,
      }
  end,
}
