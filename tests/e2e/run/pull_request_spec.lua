local Report = require "bench.report"
local json = require "bench.json"
local judge = require "bench.judge"
local services = require "support.services"
local support = require "support"
local tables = require "bench.util.tables"

local contains, lacks = support.contains, support.lacks

-- main moves on after the request has branched off. The request is pushed twice, and doubles the work.
local function forge()
  local origin = support.repo { work = "100" }
  local shas = { base = origin:commit { other = "1" } }
  origin:sh "git checkout -q -b topic"
  origin:commit { work = "200" }
  shas.head = origin:commit({ note = "x" }, "Thanks @everyone | <b>")
  origin:sh "git checkout -q main"
  origin:commit { other = "2" }
  origin:commit { other = "3" }
  origin:sh [[git update-ref refs/pull/7/head topic && git checkout -q --detach && git merge -q --no-edit topic &&
    git update-ref refs/pull/7/merge HEAD && git checkout -q main]]
  return origin, shas
end

local function recipe(folder, repo, publish)
  local source = "bench.project { name = 'p', repo = %q } bench.plan { pull_request = true, publish = { %s } }"
  return folder:recipe(source:format(repo, publish or "") .. support.COUNTING)
end

local function assert_sides(shas, report)
  assert.same({ shas.base, shas.head }, tables.pluck(report.results, "commit"))
  assert.is_false(support.head(report).in_history)
end

describe("a pull request is measured against its merge base", function()
  it("by number, in a mirror", function()
    local origin, shas = forge()
    local folder = recipe(support.folder(), "file://" .. origin.path)
    assert_sides(shas, folder:json(1, "bench.lua --pr 7"))
    assert.same({}, folder:json(0, "history").series)
    contains(select(2, folder:bench(2, "bench.lua --pr 8")), "has no pull request 8")
  end)

  it("from a fork that has no up-to-date target", function()
    local origin, shas = forge()
    local fork = support.folder()
    fork:sh('git clone -q --bare --single-branch -b topic "$FROM" .', { FROM = origin.path })
    origin:sh "git branch -qD topic"
    assert_sides(
      shas,
      recipe(support.folder(), origin.path):json(1, { "bench.lua", "--repo", fork.path, "--ref", "topic" })
    )
  end)

  it("in a shallow checkout of the merge commit, although the branch has moved on", function()
    local origin, shas = forge()
    local checkout = recipe(support.folder(), ".")
    local script =
      'git init -q && git remote add origin "file://$FROM" && git fetch -q --depth 1 origin refs/pull/7/merge && git checkout -q FETCH_HEAD'
    checkout:sh(script, { FROM = origin.path })
    origin:sh "git update-ref refs/pull/7/head $(git commit-tree -p topic -m later topic^{tree})"
    assert_sides(
      shas,
      checkout:json(1, "bench.lua", { env = { GITHUB_REF = "refs/pull/7/merge", GITHUB_BASE_REF = "main" } })
    )
  end)

  it("in a whole checkout of a private repository, from which nothing more can be fetched", function()
    local origin, shas = forge()
    local checkout = recipe(support.folder(), ".")
    local script = [[git init -q && git remote add origin /private &&
      git fetch -q "$FROM" '+refs/heads/*:refs/remotes/origin/*' refs/pull/7/merge:refs/remotes/pull/7/merge &&
      git checkout -q pull/7/merge]]
    checkout:sh(script, { FROM = origin.path })
    local env = { GITHUB_REF = "refs/pull/7/merge", GITHUB_BASE_REF = "main" }
    assert_sides(shas, checkout:json(1, "bench.lua", { env = env }))
  end)

  it("in the pipeline of a GitLab fork, which has an old target and a request of the same number", function()
    local origin, shas = forge()
    origin:sh "git update-ref refs/merge-requests/7/head main && git checkout -q topic && git branch -f main topic~3"
    local checkout = recipe(support.folder(), ".")
    local script = 'git init -q && git remote add origin "file://$FROM" && git fetch -q --depth 1 origin topic'
    checkout:sh(script .. " && git checkout -q FETCH_HEAD", { FROM = origin.path })
    local env = {
      CI_MERGE_REQUEST_IID = "7",
      CI_COMMIT_SHA = shas.head,
      CI_PROJECT_ID = "2",
      CI_MERGE_REQUEST_PROJECT_ID = "1",
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME = "main",
      CI_MERGE_REQUEST_DIFF_BASE_SHA = shas.base,
    }
    assert_sides(shas, checkout:json(1, "bench.lua", { env = env }))
  end)
end)

describe("the comment", function()
  local function environment(service, more)
    return {
      env = tables.merge({
        GITHUB_API_URL = service.url,
        GITHUB_REPOSITORY = "o/r",
        GITHUB_TOKEN = service.token,
        CI_API_V4_URL = service.url,
        CI_PROJECT_ID = "g/p",
        GITLAB_TOKEN = service.token,
      }, more),
    }
  end

  for _, name in ipairs { "github", "gitlab" } do
    it("on " .. name .. " is updated on whatever page it is, and no one else's is", function()
      local service <close> = services()
      local folder, options = recipe(support.folder(), forge().path, ("%q"):format(name)), environment(service)
      folder:bench(1, "bench.lua --pr 7", options)
      local own, comments = service.comments()[1], {}
      contains(own.body, "### bench: 1 regression\n")
      contains(own.body, "To repeat it: `bench bench.lua --ref ")
      for id = 1, 249 do
        comments[id] = { id = id, body = own.body, user = { login = "u", type = "User" }, author = { username = "u" } }
      end
      comments[250] = tables.merge(own, { id = 250, body = own.body:match "^.-\n" .. "stale" })
      service.folder:write { ["comments.json"] = json.encode(comments) }
      folder:bench(1, "bench.lua --pr 7", options)
      local after = service.comments()
      contains(table.remove(after).body, "1 regression")
      assert.same(tables.slice(comments, 1, 249), after)
    end)
  end

  it("is posted once through rate limits, errors and a lost answer, and goes into the job's summary", function()
    local service <close> = services()
    local folder = recipe(support.folder(), forge().path, '"github"')
    service.fail("GET 403 Retry-After:2", "GET 429 Retry-After:0", "POST 500", "POST drop after")
    folder:bench(1, "bench.lua --pr 7", environment(service, { GITHUB_STEP_SUMMARY = folder.path .. "/summary" }))
    assert.same({ 1, 2 }, { #service.comments(), #service.requests "POST" })
    assert.is_true(service.requests()[2].time - service.requests()[1].time >= 2)
    contains(folder:read "summary", "1 regression")
  end)

  for _, name in ipairs { "github", "gitlab" } do
    it("on " .. name .. " is neither doubled nor edited while /user does not say whose it is", function()
      local service <close> = services()
      local folder, options = recipe(support.folder(), forge().path, ("%q"):format(name)), environment(service)
      folder:bench(1, "bench.lua --pr 7", options)
      for _, status in ipairs { 401, 403, 404, 200 } do
        service.fail("GET/user " .. status)
        folder:bench(3, "bench.lua --pr 7", options)
      end
      assert.same({ 1, 0 }, { #service.requests "POST", #service.requests "PATCH" + #service.requests "PUT" })
      folder:bench(0, "publish", options)
      assert.equal(1, #service.comments())
    end)
  end

  it("waits a minute after a rate limit that names no time, as GitHub asks", function()
    local service <close> = services()
    local folder = recipe(support.folder(), forge().path, '"github"')
    service.fail "GET 429"
    local job = folder:start("bench.lua --pr 7", tables.merge(environment(service), { stderr = folder.path .. "/log" }))
    support.eventually(function()
      return (folder:read "log" or ""):find "trying again in"
    end)
    job:stop()
    contains(folder:read "log", "trying again in 60.0 s")
  end)

  it("that is refused gives 3 and the server's reason, and is sent later", function()
    local service <close> = services()
    local folder, options = recipe(support.folder(), forge().path, '"github"'), environment(service)
    service.fail("POST 403", "POST 422")
    contains(select(2, folder:bench(3, "bench.lua --pr 7", options)), "HTTP 403: fault 403")
    contains(select(2, folder:bench(3, "publish", options)), "HTTP 422: fault 422")
    folder:bench(0, "publish", options)
    folder:bench(0, "publish", options)
    assert.same({ 1, 3 }, { #service.comments(), #service.requests "POST" })
  end)

  it("can wait until something is interesting, but never goes stale", function()
    local service <close> = services()
    local folder = recipe(support.folder(), forge().path, '{ "github", only_interesting = true }')
    folder:bench(0, "bench.lua --pr 7 --threshold 500%", environment(service))
    assert.same({}, service.comments())
    folder:bench(1, "bench.lua --pr 7", environment(service))
    folder:bench(0, "bench.lua --pr 7 --threshold 500%", environment(service))
    lacks(service.comments()[1].body, "1 regression")
  end)

  it("is posted by a second job from a file, which cannot say where it goes", function()
    local service <close> = services()
    local measured =
      recipe(support.folder(), forge().path, '"github"'):bench(1, "bench.lua --pr 7 --no-publish --format json")
    local second =
      support.folder { ["report.json"] = measured, ["bad.json"] = measured:gsub('"regressed"', '"<script>"') }
    contains(select(2, second:bench(2, "publish report.json --to github", environment(service))), "--pr")
    contains(select(2, second:bench(2, "publish bad.json --to github --pr 7", environment(service))), "verdict")
    second:bench(0, "publish report.json --to github --pr 7", environment(service))
    contains(service.comments()[1].body, "`Thanks @everyone | <b>`")
  end)

  local function render(count, name, with_base)
    local before, after = {}, {}
    for index = 1, count do
      before[name .. index], after[name .. index] =
        { m = { 100, exact = true } }, { m = { index % 2 == 0 and 100 or 110 + index, exact = true } }
    end
    local report, base, head = Report.new(), support.result(before, { role = "base" }), support.result(after)
    report:add_results { head, with_base and base or nil }
    report.comparisons = { (judge.compare(with_base and base or nil, head, { rules = support.rules() })) }
    return report:render "markdown"
  end

  it("on a first run counts the new benchmarks, shows 20 and folds the rest", function()
    local text = render(30, "a|b`c\n@d<i>")
    contains(text, "### bench: 30 new benchmarks")
    contains(text, "| `` a\\|b`c @d<i>1 `` | `m` | - | 111 s |")
    assert.equal(20, select(2, text:match("^(.-)<details><summary>10 more rows"):gsub("| new |", "")))
  end)

  it("stays within GitHub's limit by dropping the least important rows", function()
    local text = render(3000, "case", true)
    assert.is_true(#text <= 65400 and #text > 60000)
    contains(text, "`case2999`")
    contains(text, "Left out to fit the size limit")
    lacks(text, "`case1`")
    lacks(text, "| unchanged |")
  end)
end)
