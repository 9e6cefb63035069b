-- What the specs of the dashboard share.
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local dashboard = {}

dashboard.HAS_BROWSER = {
  "sh",
  "-c",
  'command -v chromium && command -v firefox-esr && test -d "$0/node_modules/playwright-core"',
  support.root,
}

-- For a counting repository: its profile blames the function "parse".
dashboard.PROFILER = [[bench.profiler { name = "own", order = 0, exact = true, suits = function() return true end,
  profile = function(_, case) return { ["main;parse"] = case.side == "head" and 150 or 100 } end }
bench.rule { metric = { "*_time", "peak_*" }, ignore = true }
]]

function dashboard.decode(script)
  return json.decode(script:match '^receive%("[^"]*",(.*)%);\n$')
end

function dashboard.data(folder, name)
  return dashboard.decode(folder:read("site/data/" .. name .. ".js"))
end

function dashboard.site(folder)
  folder:bench(0, "report --html site")
  return "file://" .. folder.path .. "/site/index.html"
end

-- A CSV of { case = { values } }, whose commits are the project's name with a number.
function dashboard.csv(values, project)
  local lines = { "commit,case,metric,value,unit,project" }
  project = project or "c"
  for name, list in tables.sorted(values) do
    for index, value in ipairs(list) do
      lines[#lines + 1] = ("%s%d,%s,time,%s,s,%s"):format(project, index, name, value, project)
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

function dashboard.imported(values, project)
  local folder = support.folder { ["h.csv"] = dashboard.csv(values, project) }
  folder:bench(0, "import h.csv")
  return folder
end

function dashboard.browse(script, arguments, options)
  local command = tables.extend({ "node", ("%s/tests/browser/%s.mjs"):format(support.root, script) }, arguments)
  local outcome = process.run(command, tables.merge({ timeout = 600 }, options))
  assert(outcome.ok, outcome.stderr)
  return outcome.stdout
end

function dashboard.read(url, hashes, browser)
  return json.decode(dashboard.browse("read", tables.extend({ url }, hashes), { env = { BROWSER = browser } }))
end

-- The flags that make a server in the folder speak TLS.
function dashboard.tls(folder)
  folder:sh "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=spec -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
  return "--tls-cert cert --tls-key key"
end

return dashboard
