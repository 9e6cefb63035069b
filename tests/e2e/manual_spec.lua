local cli = require "bench.cli"
local fs = require "bench.fs"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local it_with, contains, root = support.needing(it, pending), support.contains, support.root
local share = fs.parent(fs.parent(process.bench)) .. "/share"

local function follow(...)
  local pages = tables.map({ ... }, function(name)
    return ("%s/docs/%s.md"):format(root, name)
  end)
  local env = { PATH = fs.parent(process.bench) .. ":" .. os.getenv "PATH" }
  local command = tables.flatten("exec", root .. "/tests/support/tutorial.lua", pages)
  return support.folder():bench(0, command, { env = env, timeout = 900 })
end

local function anchors_of(page)
  local anchors = {}
  for heading in ("\n" .. page):gmatch "\n#+ ([^\n]*)" do
    anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

describe("the manual", function()
  it("has a tutorial whose commands work, and so do the examples that go on from it", function()
    local printed = follow("tutorial", "findings", "explaining", "dashboard", "automation", "trying")
    contains(printed, "Regressed\n  count  peak_")
    contains(printed, "Edits so far, against HEAD\n  edit 1 ")
    contains(printed, '"Keep every line"\nchanged')
    assert.truthy(printed:find "\n  %+[%d.]+ MiB [^\n]*changed", printed)
  end)

  it("opens its other pages with examples that work", function()
    local printed =
      follow("rules", "recipes", "metrics", "services", "formats", "statistics", "moving", "plugins", "api", "starting")
    contains(printed, "listing  latency_p50")
    contains(printed, "\nno regression\n")
  end)

  it_with("go version", "has an example of a suite that works", function()
    contains(follow "suites", "go/BenchmarkRepeat  wall_time")
  end)

  it("names every field, format and flag, and has no broken link", function()
    local all = ""
    local function read(path)
      local page = path:find "%.md$" and fs.read(path) or ""
      all = all .. page
      for file, anchor in page:gmatch "%]%(([%w_./-]*)#?([%w_-]*)%)" do
        local target = file == "" and path or fs.parent(path) .. "/" .. file
        local exists = fs.exists(target) and (anchor == "" or anchors_of(fs.read(target))[anchor])
        assert(exists, ("%s links to %s#%s"):format(path, file, anchor))
      end
    end
    read(root .. "/README.md")
    fs.walk(root .. "/docs", read)
    fs.walk(root .. "/examples", read)
    for _, kind in ipairs { "project", "dataset", "workload", "rule", "plan" } do
      for field in pairs(require("bench.recipe.fields")[kind]) do
        contains(all, "`" .. field .. "`")
      end
    end
    for _, name in ipairs(require("bench.core.plugins").names("format", "read")) do
      contains(all, "`" .. name .. "`")
    end
    for flag in cli.parser("run"):get_usage():gmatch "%-%-[%l-]+" do
      contains(all, flag)
    end
  end)

  it("has a signature only for a function that exists, and examples of the API that work", function()
    local page, repo, count = fs.read(root .. "/docs/api.md"), support.repo {}, 0
    for module, name in page:gmatch "`(%l[%l_]*)%.([%w_]+)%(" do
      local bench = require "bench"
      assert.equal("function", type((module == "bench" and bench or bench[module])[name]), module .. "." .. name)
    end
    for example in page:gmatch "```lua\n(.-)```" do
      repo:bench(0, { "exec", "-e", 'local bench = require "bench" ' .. example })
      count = count + 1
    end
    assert.is_true(count > 10)
  end)

  it("has plugins that load", function()
    for example in fs.read(root .. "/docs/plugins.md"):gmatch "```lua\n(.-)```" do
      contains(support.folder():recipe(example .. support.COUNTING):bench(0, "list"), "count")
    end
  end)

  it("gives each command an example that the command takes", function()
    for _, name in ipairs(cli.COMMANDS) do
      local example = support.folder():bench(0, name .. " --help"):match "Example:\n%s*bench ([^&\n]*)"
      local words =
        require("bench.util.text").split(support.folder():sh("printf '%s\\n' " .. example:gsub(" > .*", "")), "\n")
      assert(cli.parser(name):pparse(words[1] == name and tables.slice(words, 2) or words))
    end
  end)

  it_with(
    "man --version && zsh --version && fish --version",
    "has a man page, and completions for three shells",
    function()
      local folder, env = support.folder(), { SHARE = share, LC_ALL = "C", MANWIDTH = "80" }
      contains(folder:sh('man --warnings -l "$SHARE/man/man1/bench.1" 2> warnings', env), "--merge-base")
      assert.equal("", folder:read "warnings")
      local shells = {
        {
          "bash",
          "-c",
          '. "$SHARE/bash-completion/completions/bench"; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _bench; echo $COMPREPLY',
        },
        { "fish", "-c", "source $SHARE/fish/vendor_completions.d/bench.fish; complete -C $LINE" },
        'zsh "$ROOT/tests/support/complete.zsh" "$SHARE/zsh/vendor-completions" "$LINE"',
      }
      folder:write { ["weekly.lua"] = "" }
      for line, word in pairs {
        bis = "bisect",
        wee = "weekly.lua",
        ["compare --hi"] = "--history",
        ["weekly.lua --du"] = "--duet",
      } do
        for _, shell in ipairs(shells) do
          contains(folder:sh(shell, { SHARE = share, ROOT = root, LINE = "bench " .. line, HOME = folder.path }), word)
        end
      end
    end
  )
end)

describe("the recipes and examples", function()
  local python = "python=" .. (os.getenv "BENCH_PYTHON" or "python3")

  it("all load", function()
    -- A suite whose harness is not installed cannot be listed, which gives status 3.
    local folder = support.folder()
    local outcome =
      folder:start({ "list", root .. "/recipes", root .. "/examples", "--format", "json", "--store", "." }):wait()
    assert(outcome.code == 0 or outcome.code == 3, outcome.stderr)
    local listed = require("bench.json").decode(outcome.stdout).cases
    assert.equal(8, #tables.keys(tables.index(listed, "recipe")))
  end)

  it("hold rules for Ray that change what is interesting", function()
    local function log(latency)
      local entry =
        '{"perf_metric_name": "dashboard_%s_latency_ms", "perf_metric_value": %d, "perf_metric_type": "LATENCY"}'
      return ('{"perf_metrics": [%s, %s]}'):format(entry:format("p95", latency), entry:format("p99", latency))
    end
    local report = support
      .folder({ old = log(10), new = log(20) })
      :json(1, { "compare", "old", "new", "--rules", root .. "/examples/ray-release/rules.lua" })
    assert.same({ true, false }, tables.pluck(report.comparisons[1].rows, "interesting"))
  end)

  it_with({ python:sub(8), "-c", "import zarr, pytest_benchmark" }, "measure the real zarr", function()
    local flags = { "--set", python, "--store", "store", "--runs", "1", "--warmup", "0" }
    local arguments = {
      root .. "/examples/zarr-io/recipe.lua",
      "--set",
      "rows=1024",
      "-k",
      "*[compressor=none,layout=shards,store=zip]",
    }
    local report =
      support.folder():json(0, tables.extend(arguments, flags), { env = { PYTHONDONTWRITEBYTECODE = "1" } })
    assert.equal(5, #support.head(report).cases)
    local cold = support.case(report, "read-cold[compressor=none,layout=shards,store=zip]")
    assert.same({ 16 << 20 }, support.values(cold, "bytes_delivered"))
    assert.is_true(support.values(cold, "disk_read_bytes")[1] > 15 << 20)
    report = support.folder():json(
      0,
      tables.extend({ root .. "/examples/zarr-io/suite.lua" }, flags),
      { env = { PYTHONDONTWRITEBYTECODE = "1" } }
    )
    assert.equal(2, #support.head(report).cases)
  end)
end)
