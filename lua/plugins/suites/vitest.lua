-- Vitest's benchmarks, one at a time. It names them only as it runs them, and each keeps its own length.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

local INSTALL = {
  { "pnpm-lock.yaml", "pnpm install --frozen-lockfile" },
  { "yarn.lock", "yarn install" },
  { "package-lock.json", "npm ci" },
  { "package.json", "npm install --no-package-lock" },
}

bench.suite {
  name = "vitest",
  options = { "paths", "vitest", "args" },
  workload = function(given)
    local vitest = tables.flatten(given.vitest or "node_modules/.bin/vitest", "bench", "--run", given.args)
    return {
      name = "vitest",
      format = "vitest",
      output = "{scratch}/results.json",
      defaults = { budget = 90, warmup = 0 },
      command = tables.flatten(
        vitest,
        { "--outputJson={scratch}/results.json", "--testNamePattern={title}", "{file}" }
      ),
      discover = function(case)
        local path = case.folder .. "/results.json"
        local ok, problem = pcall(case.run, tables.flatten(vitest, "--outputJson=" .. path, given.paths))
        return tables.map((ok or fs.exists(path) or error(problem)) and case.read("vitest", path), function(benchmark)
          local file, title = benchmark.name:match "^(.-) > (.*)$"
          return {
            name = benchmark.name,
            file = file,
            title = "^ ?" .. text.escape_regex(title):gsub(" > ", " (> )?") .. "$",
          }
        end)
      end,
    }
  end,
  starter = function(project)
    local has_benchmarks = project.find("%.bench[mark]*%.[cm]?[jt]sx?$", "vitest")[1]
    for _, way in tables.each(has_benchmarks and INSTALL) do
      if fs.exists(project.top .. "/" .. way[1]) then
        return { fields = {}, build = way[2] }
      end
    end
  end,
}
