local json = require "bench.json"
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
    assert.equal(400, server.ask("api/artifacts/other/x.html", { method = "PUT", body = "x" }, token).status)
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
