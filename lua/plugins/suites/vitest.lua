-- Vitest's benchmarks, one at a time. It names them only as it runs them, and each keeps its own length.
local bench = require "bench"

local fs, json, tables, text = bench.fs, bench.json, bench.tables, bench.text

local INSTALL = {
  { "pnpm-lock.yaml", "pnpm install --frozen-lockfile" },
  { "yarn.lock", "yarn install" },
  { "package-lock.json", "npm ci" },
  { "package.json", "npm install --no-package-lock" },
}

---@param case table
---@param path string of a run's results
---@return string[] names each the file, and then the titles, with " > " between them
local function names_in(case, path)
  local files, names = (json.decode(fs.read(path) or "") or {}).testResults, {}
  for _, file in tables.each(files) do
    for _, test in ipairs(file.assertionResults) do
      local parts = tables.flatten(file.name:sub(#case.build + 2), test.ancestorTitles, test.title)
      tables.append(names, (test.benchmarks[1] or test.status == "failed") and table.concat(parts, " > "))
    end
  end
  return files and names or tables.pluck(case.read("vitest", path), "name")
end

---Vitest runs every file whose path holds the one that it is given.
---@param file string
---@return string[] flags
local function excluding_the_likes_of(file)
  local glob = file:gsub("[][(){}*?!+@|\\]", "\\%0")
  return tables.map({ "**/?*%s*", "*/**/%s*", "%s?*" }, function(form)
    return "--exclude=" .. form:format(glob)
  end)
end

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
        { "{output_flags}", "{scratch}/results.json", "--testNamePattern={title}", "{not_like_files}", "{file}" }
      ),
      discover = function(case)
        local path, help = case.folder .. "/results.json", table.concat(case.run(tables.flatten(vitest, "--help")))
        case.needs("Vitest", help:match "vitest/(%d[%d.]*)", "1.6")
        local flags = help:find "outputJson" and { "--outputJson" } or { "--reporter=json", "--outputFile" }
        -- One benchmark that fails must not hide the others.
        local ok, problem = pcall(case.run, tables.flatten(vitest, flags, path, given.paths))
        return tables.map((ok or fs.exists(path) or error(problem)) and names_in(case, path), function(name)
          local file, title = name:match "^(.-) > (.*)$"
          local pattern = "^ ?" .. text.escape_regex(title):gsub(" > ", " (> )?") .. "$"
          local entry = { name = name, answer = title, file = file, title = pattern }
          return tables.merge(entry, { output_flags = flags, not_like_files = excluding_the_likes_of(file) })
        end)
      end,
    }
  end,
  starter = function(project)
    local files = project.find("%.bench[mark]*%.[cm]?[jt]sx?$", "vitest")
    for _, way in tables.each(files[1] and INSTALL) do
      if fs.exists(project.top .. "/" .. way[1]) then
        return { fields = {}, build = way[2], overlay = project.with_their_folders(files) }
      end
    end
  end,
}
