local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"
local contains = support.contains

local ONLY_COUNTS = 'bench.rule { metric = "*_time", ignore = true }\n'

describe("bisect", function()
  local function project(broken, recipe)
    local repo = support.counting_repo('build = "test ! -e broken"', ONLY_COUNTS .. (recipe or ""))
    local commits = {}
    for index = 1, 16 do
      commits[index] = repo:commit(
        { work = index >= 11 and "130" or "100", broken = broken[index] and "" or false },
        "commit " .. index
      )
    end
    return repo, commits
  end

  it("finds the commit past ones that do not build, and leaves the history alone", function()
    local repo, commits = project { [8] = true, [12] = true }
    local found = repo:json(0, "bisect bench.lua HEAD~16..HEAD -k count")
    assert.same({ commits[11], "work", true }, { found.commit, found.metric, found.confirmed })
    assert.is_true(tables.contains(found.skipped, commits[8]))
    assert.same({}, repo:json(0, "history").series)
  end)

  it("finds it through noise, by pairs", function()
    local repo, commits = project(
      {},
      [[
      bench.workload { name = "noisy", command = 'echo "cost $(($(cat work) + $(od -An -N1 -tu1 /dev/urandom) / 12)) lower" >> "$BENCH_METRICS"' }
    ]]
    )
    contains(repo:bench(0, "bisect bench.lua HEAD~16..HEAD -k noisy --metric cost"), commits[11] .. ' "commit 11"')
  end)

  it("names no commit when a broken one hides the answer, or the ends do not differ", function()
    local repo, commits = project { [10] = true }
    local found = repo:json(0, "bisect bench.lua HEAD~16..HEAD")
    assert.same({ json.null, { commits[10], commits[11] } }, { found.commit, found.candidates })
    contains(repo:bench(0, "bisect bench.lua HEAD~3..HEAD --metric work"), "the two ends do not differ")
    contains(select(2, repo:bench(2, "bisect bench.lua HEAD..HEAD~3")), "HEAD~3 has no commit that HEAD lacks")
    contains(select(2, repo:bench(2, "bisect bench.lua HEAD~3..HEAD --metric wrok")), 'did you mean "work"')
  end)

  it("says that it is undecided, and fails, where noise hides whether the ends differ", function()
    -- Half of the head's runs cost much more, and half much less.
    local repo = project(
      {},
      [[
      bench.workload { name = "noisy", warmup = 0, max_runs = 5, command = [=[echo >> {state}/runs; cost=100
        [ "$(cat work)" = 100 ] || cost=$((80 + $(wc -l < {state}/runs) % 2 * 80))
        echo "cost $cost lower" >> "$BENCH_METRICS"]=] }
    ]]
    )
    local found = repo:json(3, "bisect bench.lua HEAD~16..HEAD -k noisy --metric cost")
    assert.is_true(found.undecided)
    contains(found.reason, "undecided: the two ends may differ")
  end)

  -- The tag "release", on a branch that leaves the main one at a commit.
  local function release(repo, from, files)
    repo:sh("git checkout -q -b maintenance " .. from)
    local sha = repo:commit(files, "release")
    repo:sh "git tag release && git checkout -q -"
    return sha
  end

  it("starts from a tag on another branch, also in a shallow clone", function()
    local repo, commits = project {}
    release(repo, commits[3], { version = "1" })
    assert.equal(commits[11], repo:json(0, "bisect bench.lua release..HEAD").commit)
    repo:sh 'git clone -q --depth 1 "file://$PWD" shallow && cp bench.lua shallow'
    assert.equal(commits[11], repo:sub("shallow"):json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("blames no commit for lacking what only that branch has", function()
    local repo, commits = project {}
    local tag = release(repo, commits[12], { work = "100" })
    local found = repo:json(0, "bisect bench.lua release..HEAD")
    assert.same({ json.null, commits[12] .. ".." .. tag }, { found.commit, found.next_range })
    assert.equal(tag, repo:json(0, "bisect bench.lua " .. found.next_range).commit)
  end)

  it("blames no innocent commit when the tag was merged in", function()
    local repo, commits = project {}
    release(repo, commits[3], { work = "50" })
    repo:sh "git merge -q -X theirs release"
    local culprit = repo:commit { work = "100" }
    assert.equal(culprit, repo:json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("finds a change from before the tag was merged in", function()
    local repo, commits = project {}
    release(repo, commits[3], { version = "1" })
    repo:sh "git merge -q release"
    assert.equal(commits[11], repo:json(0, "bisect bench.lua release..HEAD").commit)
  end)

  it("leads from a merge into its branch", function()
    local repo, commits = project {}
    repo:sh("git checkout -q -b topic " .. commits[13])
    local culprit = repo:commit { work = "200" }
    repo:commit { notes = "" }
    local merge = repo:sh "git checkout -q - && git merge -q topic && git rev-parse HEAD"
    local printed = repo:bench(0, "bisect bench.lua HEAD~3..HEAD")
    contains(printed, merge .. ' "Merge')
    assert.equal(culprit, repo:json(0, "bisect bench.lua " .. printed:match "%x+%.%.%x+").commit)
  end)
end)
