local dashboard = require "support.dashboard"
local db = require "bench.db"
local json = require "bench.json"
local process = require "bench.process"
local serving = require "support.server"
local support = require "support"
local tables = require "bench.util.tables"

local contains = support.contains

local function with_token(flags)
  local folder = support.folder()
  return folder, (folder:bench(0, "token add ci " .. (flags or "")):gsub("\n", ""))
end

local function upload(value, commit)
  return {
    json = { schema = 1, results = { support.result({ c = { m = { value, exact = true } } }, { commit = commit }) } },
  }
end

describe("the server", function()
  it("takes uploads only with a token that may write, and keeps just its hash", function()
    local folder, token = with_token()
    local reader = folder:bench(0, "token add viewer --read-only"):gsub("\n", "")
    local server <close> = serving(folder)
    contains(server.url, "http://127.0.0.1:")
    local statuses = tables.map({ false, "bench_wrong", reader, token }, tostring)
    assert.same(
      { 401, 401, 403, 200 },
      tables.map(statuses, function(given)
        return server.ask("api/results", upload(1), given ~= "false" and given or nil).status
      end)
    )
    support.lacks(folder:read ".bench/results.db" .. folder:bench(0, "token list"), token)
    folder:bench(0, "token revoke ci")
    assert.equal(401, server.ask("api/results", upload(1), token).status)
  end)

  it("can need a token for reading, from a program or a browser", function()
    local folder, token = with_token "--read-only"
    local server <close> = serving(folder, "--private")
    assert.same({ 401, 401 }, { server.ask("").status, server.ask("data/index.js").status })
    assert.equal(200, server.ask("api/results", {}, token).status)
    local basic = "Basic " .. folder:sh('printf %s "me:$T" | base64 -w 0', { T = token })
    assert.equal(200, server.ask("", { headers = { Authorization = basic } }).status)
  end)

  it("stores an upload once, keeps it through kill -9, and answers from it at once", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    local first = upload(100, "aaaa")
    assert.equal(1, #server.ask("api/results", first, token).json.imported)
    contains(server.ask("data/index.js").body, '"last":100')
    assert.same({}, server.ask("api/results", first, token).json.imported)
    server.ask("api/results", upload(150, "bbbb"), token)
    contains(server.ask("data/index.js").body, '"last":150')
    assert.equal("regressed", server.ask("api/compare?base=aaaa&head=bbbb").json.comparisons[1].rows[1].verdict)
    assert.same({ 100, 150 }, tables.pluck(server.ask("api/series?case=c").json.series[1].points, "value"))
    assert.same(
      { "bbbb", 404 },
      { server.ask("api/results/bbbb").json.results[1].commit, server.ask("api/results/cccc").status }
    )
    folder:sh("kill -KILL " .. server.pid)
    assert.equal("signalled", server.job:wait().outcome)
    assert.equal(2, #folder:json(0, "export").results)
  end)

  it("refuses what is too large before it has come, and what is malformed with the cause", function()
    local folder, token = with_token()
    local server <close> = serving(folder, "--max-body 1KiB")
    local script = [[import socket, sys
for rest in [b"Content-Length: 999999999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\n800\r\n" + b"x" * 2048]:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as link:
        link.sendall(b"POST /api/results HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + sys.argv[2].encode() + b"\r\n" + rest)
        print(link.recv(12).decode())]]
    assert.equal("HTTP/1.1 413\nHTTP/1.1 413", folder:sh { "python3", "-c", script, server.url:match ":(%d+)", token })
    for body, cause in pairs {
      ['{"schema": 1,'] = "line 1, column",
      ['{"schema": 1, "results": [{}]}'] = "results[0].cases: it is missing",
      x = "not JSON",
    } do
      local response = server.ask("api/results", { body = body }, token)
      assert.equal(400, response.status)
      contains(response.json.detail, cause)
    end
  end)

  it("gets results and artifacts from the upload publisher, and serves nothing else of the disk", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    local repo = support.counting_repo(
      nil,
      ([[bench.workload { name = "w", command = "echo '<script>' > 'a b.html'", artifacts = "*.html", timing = false }
      bench.plan { publish = { { "server", url = %q } } }]]):format(server.url)
    )
    local path = support.case(repo:json(0, "bench.lua", { env = { BENCH_TOKEN = token } }), "w").artifacts[1]
    local page = server.ask((path:gsub(" ", "%%20")))
    assert.same({ "<script>\n", "sandbox allow-scripts" }, { page.body, page.headers["content-security-policy"] })
    folder:sh "ln -s ../../results.db $(echo .bench/artifacts/*)/link"
    for _, outside in ipairs {
      "results.db",
      "artifacts/%2e%2e/results.db",
      "artifacts/x/%2e%2e%2f%2e%2e%2fresults.db",
      path:gsub("[^/]*$", "link") .. "",
    } do
      assert.equal(404, server.ask(outside).status)
    end
    local function put(to, body)
      return server.ask("api/" .. to:gsub(" ", "%%20"), { method = "PUT", body = body }, token).status
    end
    assert.same({ 400, 200, 409 }, { put("artifacts/other/x.html", "x"), put(path, "<script>\n"), put(path, "other") })
  end)

  it("says where a token goes, and that one is revoked, also while its body was on the way", function()
    local folder, token = with_token()
    local server <close> = serving(folder, "--private")
    contains(server.ask("").json.detail, "the token is the password")
    local page = server.ask("", { headers = { Accept = "text/html" } })
    contains(page.headers["content-type"], "text/html")
    contains(page.body, "the token is the password")
    local script = [[import socket, subprocess, sys
port, token, body, bench = sys.argv[1:]
with socket.create_connection(("127.0.0.1", int(port))) as link:
    link.sendall(f"POST /api/results HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
    assert b"100 Continue" in link.recv(100)
    subprocess.run([bench, "token", "revoke", "ci"], check=True)
    link.sendall(body.encode())
    print(link.recv(12).decode())]]
    local body = json.encode(upload(1).json)
    assert.equal(
      "HTTP/1.1 401",
      folder:sh { "python3", "-c", script, server.url:match ":(%d+)", token, body, process.bench }
    )
    contains(server.ask("", {}, token).json.detail, "revoked")
    assert.same({}, folder:json(0, "export").results)
  end)

  it("accepts a finding, but not for a page of another site", function()
    local folder = dashboard.imported { a = { 1, 1, 1, 1, 2, 2, 2, 2 } }
    local token = folder:bench(0, "token add ci"):gsub("\n", "")
    local server <close> = serving(folder)
    local path = ("api/findings/%s/accept"):format(server.ask("api/findings").json.findings[1].id)
    local basic = "Basic " .. folder:sh('printf %s "me:$T" | base64 -w 0', { T = token })
    local function status(headers, note)
      return server.ask(path, { json = { note = note }, headers = tables.merge(headers, { Authorization = basic }) }).status
    end
    assert.same({ 403, 403, 403, 400, 200 }, {
      status({ ["Sec-Fetch-Site"] = "same-site" }, "no"),
      status({ Origin = "http://other.invalid" }, "no"),
      status({ Origin = "null" }, "no"),
      status({}, " "),
      status({ Origin = server.url:sub(1, -2) }, "fine"),
    })
    assert.same({}, server.ask("api/findings").json.findings)
    assert.equal("fine", folder:json(0, "findings --all").findings[1].note)
  end)

  it("accepts a finding only as it was shown, and knows who did", function()
    local folder = dashboard.imported { a = { 1, 1, 1, 1, 2, 2, 2, 2 } }
    local token = folder:bench(0, "token add ci"):gsub("\n", "")
    local server <close> = serving(folder)
    local function accept(id, shown)
      return server.ask(("api/findings/%s/accept"):format(id), { json = { note = "fine", shown = shown } }, token).status
    end
    local seen = server.ask("api/findings").json.findings[1]
    folder:write({ ["b.csv"] = dashboard.csv { b = { 1, 1, 1, 1, 9, 9, 9, 9 } } }):bench(0, "import b.csv")
    assert.same({ 404, 409 }, { accept "f-00000000", accept(seen.id, seen.digest) })
    assert.equal(200, accept(seen.id, server.ask("api/findings").json.findings[1].digest))
    assert.equal("ci", folder:json(0, "findings --all").findings[1].accepted_by)
  end)

  it("answers readers while an upload waits, and ends at once on a signal", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    server.ask("api/results", upload(100, "aaaa"), token)
    local database <close> = db.open(folder.path .. "/.bench/results.db")
    assert(database:exec "BEGIN IMMEDIATE")
    local client = [[local url, token = ...
      require("bench.http").request { url = url, headers = { Authorization = "Bearer " .. token }, body = '{"schema":1,"results":[]}' }]]
    local waiting = folder:start { "exec", "-e", client, server.url .. "api/results", token }
    local children = ("/proc/%d/task/%d/children"):format(tonumber(server.pid), tonumber(server.pid))
    support.eventually(function()
      return require("bench.fs").read(children) ~= ""
    end)
    contains(server.ask("data/index.js").body, '"last":100')
    assert.is_nil(waiting:wait(0))
    folder:sh("kill " .. server.pid)
    assert.equal(143, server.job:wait().code)
    waiting:wait()
  end)

  it("goes through only the projects that have changed", function()
    local folder, token = with_token()
    folder:recipe [[bench.rule { threshold = "5%", when = function(row) bench.fs.append("seen", row.case .. "\n") end }]]
    local server <close> = serving(folder, "--rules bench.lua")
    for _, name in ipairs { "a", "b" } do
      folder:write { seen = "" }
      local results = { support.result({ [name] = { m = { 1 } } }, { project = name }) }
      server.ask("api/results", { json = { schema = 1, results = results } }, token)
      assert.equal(name, table.remove(dashboard.decode(server.ask("data/index.js").body).projects).name)
      assert.equal(name .. "\n", folder:read "seen")
    end
  end)

  it("stores a large upload as an import would, or none of it", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    local cases = {}
    for number = 1, 1500 do
      cases[('c%d "]}'):format(number)] = { m = support.series_of(60, math.sqrt) }
    end
    local base, head = support.result(cases, { commit = "aaaa" }), support.result(cases, { commit = "bbbb" })
    local comparison = require("bench.judge").compare(base, head, { rules = support.rules() })
    local body = json.encode { schema = 1, results = { base, head }, comparisons = { comparison } }
    for _, damage in ipairs {
      {
        '(.*)"unit":"s","values"',
        '%1"unit":5,"values"',
        "results[1].cases[1499].metrics.m.unit: it must be a string",
      },
      { '"commit":"bbbb"', '"commit":5', "results[1].commit: it must be a string" },
      { '"verdict":"', '"verdict":"x', "comparisons[0].rows[0].verdict" },
      { '"schema":1', '"schema":2', "reads schema 1" },
      { '"schema":1}', '"schema":1', "not valid JSON at line 1" },
    } do
      contains(server.ask("api/results", { body = body:gsub(damage[1], damage[2], 1) }, token).json.detail, damage[3])
    end
    assert.same({}, server.ask("api/results").json.listings)
    assert.same({ base.id, head.id }, server.ask("api/results", { body = body }, token).json.imported)
    local other = support.folder { ["r.json"] = body }
    other:bench(0, "import r.json")
    assert.is_true(#body > 1 << 20 and other:bench(0, "export") == folder:bench(0, "export"))
  end)

  it("tells side branches and force pushes from the uploads of jobs that keep no store", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    local repo = support.sized_repo(('publish = { { "server", url = %q } }'):format(server.url))
    local function measure(size)
      local sha = repo:commit { a = size, other = repo:sh "git rev-parse HEAD" }
      repo:write { [".bench"] = false }
      repo:start("bench.lua --ref HEAD", { env = { BENCH_TOKEN = token } }):wait()
      return sha
    end
    measure "100"
    repo:sh "git checkout -q -b topic"
    repo:commit { unmeasured = "" }
    measure "200"
    repo:sh "git checkout -q main"
    measure "100"
    measure "300"
    repo:sh "git reset -q --hard HEAD~1"
    measure "100"
    local culprit = measure "150"
    local points = server.ask("api/series?case=a").json.series[1].points
    local aside = tables.pluck(
      tables.filter(points, function(point)
        return point.aside
      end),
      "value"
    )
    table.sort(aside)
    assert.same({ 200, 300 }, aside)
    assert.same({ culprit }, tables.pluck(server.ask("api/findings?all=1").json.findings, "commit"))
  end)

  it("speaks TLS, and names a certificate that it cannot use", function()
    local folder = with_token()
    local server <close> = serving(folder, dashboard.tls(folder))
    local client = 'io.write(assert(require("bench.http").request { url = ... }).body)'
    contains(folder:bench(0, { "exec", "-e", client, server.url }, { env = { SSL_CERT_FILE = "cert" } }), "<html")
    contains(select(2, folder:bench(2, "serve --port 0 --tls-cert cert --tls-key cert")), "cannot use cert with cert")
    contains(select(2, folder:bench(2, "serve --port 0 --tls-cert cert")), "go together")
  end)

  it("speaks the memory tracker's protocol", function()
    local folder, token = with_token()
    local server <close> = serving(folder)
    local statistics = { total_bytes_allocated = 9, metadata = { peak_memory = 5 } }
    local run = {
      binary_id = "jit",
      environment_id = "gcc",
      metadata = {
        commit = { hexsha = "abc", author = "a", message = "m", committed_date = "2026-01-02T03:04:05+01:00" },
      },
      benchmark_results = { { benchmark_name = "b", stats_json = statistics, flamegraph_html = "<html>" } },
    }
    assert.same({}, server.ask("api/binaries/jit").json.flags)
    local id = server.ask("api/upload-run", { json = run }, token).json.run_id
    assert.equal(409, server.ask("api/upload-run", { json = run }, token).status)
    local stored = server.ask("api/results/" .. id).json.results[1]
    assert.same(
      { "jit", "2026-01-02T02:04:05Z", { 5 } },
      { stored.variant, stored.commit_info.date, support.values(stored.cases[1], "peak_memory") }
    )
    assert.equal("<html>", server.ask(stored.cases[1].artifacts[1]).body)
    run.binary_id = json.null
    contains(server.ask("api/upload-run", { json = run }, token).json.detail, "binary_id: it must be a string")
  end)
end)
