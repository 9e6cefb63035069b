local http = require "bench.http"
local json = require "bench.json"
local services = require "support.services"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

local function publishing(publication, project)
  return support.counting_repo(project, ("bench.plan { publish = { %s } }"):format(publication))
end

describe("a results repository", function()
  local function bare()
    local remote = support.folder()
    remote:sh "git init -q --bare"
    return remote, ('{ "repository", url = %q, branch = "results", folder = "data" }'):format(remote.path)
  end

  it("gives a fresh machine its history", function()
    local remote, publication = bare()
    local repo, first = publishing(publication)
    repo:bench(0, "bench.lua")
    repo:commit { work = "200" }
    repo:commit()
    local report = repo:json(1, "bench.lua --store .git/fresh")
    assert.equal(first, report.results[1].commit)
    assert.equal(4, tonumber(remote:sh "git ls-tree -r results data/results | wc -l"))
    contains(remote:sh "git show results:data/index.md", "[1 regression](results/p/")
    repo:bench(0, "accept --note known --store .git/fresh")
    repo:bench(0, "publish bench.lua HEAD --store .git/fresh")
    contains(repo:bench(0, "bench.lua --store .git/third"), "no new commit")
    contains(repo:bench(0, "history --store .git/third"), "accepted: known")
  end)

  it("takes the results of jobs that push at once", function()
    local remote, publication = bare()
    -- Each push is held until the others are under way too.
    remote:write {
      ["hooks/pre-receive"] = "#!/bin/sh\necho >> pushes\nuntil [ $(wc -l < pushes) -ge 3 ]; do sleep 0.05; done\n",
    }
    remote:sh "chmod +x hooks/pre-receive"
    local repo = publishing(publication)
    local jobs = tables.map({ "a", "b", "c" }, function(name)
      return repo:start(("bench.lua --environment %s --store .git/%s"):format(name, name))
    end)
    for _, job in ipairs(jobs) do
      assert.equal(0, job:wait().code)
    end
    local index = json.decode(remote:sh "git show results:data/index.json").index
    assert.same({ "a", "b", "c" }, tables.keys(tables.index(index, "environment")))
  end)

  it("that refuses a push gives its reason", function()
    local remote, publication = bare()
    remote
      :write({ ["hooks/pre-receive"] = "#!/bin/sh\necho protected branch\nexit 1\n" })
      :sh "chmod +x hooks/pre-receive"
    local repo = publishing(publication)
    contains(select(2, repo:bench(3, "bench.lua")), "protected branch")
    remote:sh "rm hooks/pre-receive"
    repo:bench(0, "publish")
    contains(remote:sh "git show results:data/index.json", support.head(repo:json(0, "show")).id)
  end)

  it("gets a sharded run only when it is whole", function()
    local remote, publication = bare()
    local repo = publishing(publication)
    repo:bench(0, "bench.lua --shard 1/2 --output-dir .git/parts/1")
    assert.equal("", remote:sh "git branch")
    contains(select(2, repo:bench(2, "publish bench.lua .git/parts")), "lacks part 2/2")
    repo:bench(0, "bench.lua --shard 2/2 --output-dir .git/parts/2")
    repo:bench(0, "publish bench.lua .git/parts")
    contains(repo:bench(0, "bench.lua --store .git/fresh"), "no new commit")
  end)
end)

describe("the memory tracker", function()
  it("gets its own protocol, and keeps the first upload", function()
    local service <close> = services()
    local repo, sha = support.repo { ["s.json"] = '{"total_bytes_allocated": 9, "metadata": {"peak_memory": 5}}' }
    repo:recipe(
      ([[bench.project { repo = ".", metadata = { version = { major = 3, minor = 15, micro = 0 } }, variants = { jit = {} } }
      bench.workload { name = "w", command = "echo flames > {scratch}/g.html; cat s.json", format = "memray", artifacts = "{scratch}/g.html", timing = false }
      bench.plan { publish = { { "memory_tracker", url = %q, environment = "gcc" } } }]]):format(service.url)
    )
    local options = { env = { MEMORY_TRACKER_TOKEN = service.token } }
    repo:bench(0, "bench.lua", options)
    local sent = service.requests()[1].body
    assert.same(
      { "default", "gcc", sha, 15 },
      { sent.binary_id, sent.environment_id, sent.metadata.commit.hexsha, sent.metadata.version.minor }
    )
    assert.same(
      { { benchmark_name = "w", flamegraph_html = "flames\n", stats_json = json.decode(repo:read "s.json") } },
      sent.benchmark_results
    )
    contains(select(2, repo:bench(0, "bench.lua --force -q", options)), "kept its old values")
    contains(select(2, repo:bench(3, "bench.lua --variant jit", options)), "HTTP 400: Binary 'jit' not found.")
  end)
end)

describe("a webhook", function()
  it("gets the example's Slack message, with names as text", function()
    local service <close> = services()
    local repo = publishing '(require "slack")'
    repo:sh(
      'echo slack.lua >> .git/info/exclude && cp "$ROOT/examples/automation/slack.lua" .',
      { ROOT = support.root }
    )
    local options = { env = { SLACK_WEBHOOK_URL = service.url .. "/hook/secret-path" } }
    repo:bench(0, "bench.lua", options)
    repo:commit({ work = "200" }, "<!channel> & co")
    repo:bench(1, "bench.lua", options)
    assert.equal(1, #service.requests())
    contains(service.requests()[1].body.text, "&lt;!channel&gt; &amp; co")
  end)

  it("names a proxy that refuses to connect", function()
    local proxy <close> = services()
    local service <close> = services(true)
    proxy.fail "CONNECT 403"
    local repo = publishing(('{ "webhook", url = "%s/hook" }'):format(service.url))
    local _, stderr = repo:bench(3, "bench.lua", { env = { https_proxy = proxy.url, no_proxy = "x", NO_PROXY = "x" } })
    contains(stderr, "the proxy refused to connect to it, with HTTP 403")
  end)

  it("is not sent twice when its answer never comes", function()
    local service <close> = services()
    service.fail("POST 503", "POST hang")
    local repo = publishing(('{ "webhook", url = "%s/hook", timeout = 5 }'):format(service.url))
    contains(select(2, repo:bench(3, "bench.lua")), "timed out")
    assert.same({ 2, 1 }, { #service.requests(), service.requests()[2].body.schema })
    repo:bench(0, "publish --drop")
    repo:bench(0, "publish")
    assert.equal(2, #service.requests())
  end)
end)

describe("a publisher", function()
  it("can be added by a recipe, and is checked like the others", function()
    local repo = support.counting_repo(
      nil,
      [[bench.publisher { name = "file", options = { path = "string" }, send = function(report, options)
          assert(bench.fs.write(options.path, report:render "text"))
        end }
        bench.plan { publish = { { "file", [bench.option("field", "path")] = ".git/sent" } } }]]
    )
    repo:bench(0, "bench.lua")
    contains(repo:read ".git/sent", "1 new benchmark")
    contains(select(2, repo:bench(2, "bench.lua --set field=pth")), 'did you mean "path"')
    contains(select(2, publishing('"gihub"'):bench(2, "bench.lua")), 'did you mean "github"')
  end)
end)

describe("a token", function()
  it("reaches no build, workload, log, store or report", function()
    local service <close> = services()
    local publication = ('{ "webhook", url = "%s/elsewhere", token_env = "MY_KEY" }'):format(service.url)
    local repo = publishing(publication, 'build = "env | tee seen"')
    repo:write {
      ["bench.lua"] = repo:read "bench.lua"
        .. 'bench.workload { name = "w", command = "env; false", env = { PASSED = os.getenv "GITHUB_TOKEN" } }',
    }
    local env = { MY_KEY = "wrong-hunter2", GITHUB_TOKEN = "gh-hunter2" }
    local stdout, stderr = repo:bench(3, "bench.lua -vv --output-dir .git/out", { env = env })
    contains(stderr, "HTTP 401: Bad credentials Bearer ***")
    local unreachable = { "bench.lua", "-vv", "--repo", service.url:gsub("//", "//me:url-hunter2@") .. "/r.git" }
    lacks(stdout .. stderr .. table.concat { repo:bench(3, unreachable, { env = env }) }, "hunter2")
    assert.equal("", repo:sh "grep -rl hunter2 . || true")
  end)

  it("follows no redirect to another host, and no line break into a header", function()
    local service <close> = services()
    local other <close> = services()
    service.fail("POST 307 Location:/hook", "POST 307 Location:" .. other.url .. "/hook")
    local _, problem = http.send { url = service.url, json = {}, headers = { Authorization = "Bearer t" } }
    contains(problem, "does not follow")
    assert.same({ 2, 0 }, { #service.requests(), #other.requests() })
    assert.has_error(function()
      http.request { url = service.url, headers = { A = "b\r\nC: d" } }
    end)
    assert.is_nil(http.request { url = "file://" .. service.folder.path .. "/port" })
  end)

  it("is sent over TLS only to a server that is trusted", function()
    local service <close> = services(true)
    local repo = publishing(('{ "webhook", url = "%s/hook" }'):format(service.url))
    contains(select(2, repo:bench(3, "bench.lua")), "certificate")
    repo:bench(0, "publish", { env = { SSL_CERT_FILE = service.folder.path .. "/cert" } })
    assert.equal(1, #service.requests())
  end)
end)
