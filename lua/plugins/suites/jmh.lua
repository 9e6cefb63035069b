-- The benchmarks of a JMH jar. Each run is a new JVM, with a short warm-up and one iteration.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

-- JMH refuses an option that is given twice, so the user's own take the place of these.
local SHORT = { ["-f"] = "1", ["-wi"] = "5", ["-w"] = "100ms", ["-i"] = "1", ["-r"] = "200ms", ["-foe"] = "true" }
-- The jar's name may have a star in place of its version.
local WITH_JAR = 'IFS=; java=$0 jar=$1; shift; exec "$java" -jar $jar "$@"'

---@param lines string[] of `-lp`
---@return table[] entries one for each choice of a benchmark's parameters
local function entries_of(lines)
  local entries, current, has_begun = {}, {}, false
  for _, line in ipairs(lines) do
    local param, values = line:match '^param "(.-)" = {(.*)}$'
    if param then
      local longer = {}
      for _, entry in ipairs(current) do
        for _, value in ipairs(text.split(values, ", ")) do
          table.insert(
            longer,
            { benchmark = entry.benchmark, pairs = tables.flatten(entry.pairs, param .. "=" .. value) }
          )
        end
      end
      current = longer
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
    return { name = entry.benchmark .. suffix, benchmark = entry.benchmark, parameters = flags }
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
        given.args
      ),
      discover = function(case)
        return entries_of(case.run(tables.flatten(jmh, "-lp")))
      end,
    }
  end,
  starter = function(project)
    local pom = project.find("pom%.xml$", "jmh%-core.*maven%-shade%-plugin")[1]
    local gradle = project.find("build%.gradle[.%a]*$", "champeau[.%a]*jmh")[1]
    if pom then
      local content = fs.read(project.top .. "/" .. pom) or ""
      local name = content:match "<uberjar%.name>([%w_.-]+)<" or content:match "<finalName>([%w_.-]+)<" or "benchmarks"
      return {
        fields = { jar = pom:match "^(.-)[^/]*$" .. "target/" .. name .. ".jar" },
        build = "mvn -q -B -DskipTests package",
      }
    end
    local tool = fs.exists(project.top .. "/gradlew") and "./gradlew" or "gradle"
    return gradle
      and {
        fields = { jar = gradle:match "^(.-)[^/]*$" .. "build/libs/*-jmh.jar" },
        build = tool .. " --no-daemon jmhJar",
      }
  end,
}
