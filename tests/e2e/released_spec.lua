-- What was released keeps working. tests/fixtures/released/ was written by the first release, and release-2/ by the second.
local bench = require "bench"
local released = require "support.released"
local serving = require "support.server"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local function assert_has_all(wanted, found, what)
  for _, name in ipairs(type(wanted) == "string" and text.words(wanted) or wanted) do
    assert(tables.contains(found, name), ("%s has lost %s"):format(what, name))
  end
end

local function with_store(folder)
  local repo = released.repo(folder)
  local database <close> =
    assert(bench.db.open(repo:sub(".bench"):write({ [".gitignore"] = "*" }).path .. "/results.db"))
  assert(database:exec(bench.fs.read((folder or released.folder) .. "/store.sql")))
  local function details(statement, ...)
    return tables.map(tables.pluck(database:query(statement, ...), "details"), bench.json.decode)
  end
  local stored = { results = details "SELECT details FROM results ORDER BY key" }
  for key, result in ipairs(stored.results) do
    result.cases = details("SELECT details FROM cases WHERE result = ? ORDER BY rowid", key)
  end
  stored.comparisons = details "SELECT details FROM comparisons ORDER BY rowid"
  return repo, stored
end

describe("a store of the first release", function()
  it("opens whole", function()
    local repo, stored = with_store()
    local exported = released.without_decisions(repo:json(0, "export"))
    assert.same(stored.results, exported.results)
    assert.same(stored.comparisons, bench.json.without_nulls(exported.comparisons))
    assert.equal("known", exported.acceptances[1].note)
    support.contains(repo:bench(0, "token list"), "ci")
    support.contains(repo:bench(0, "history -k paired"), "+50.0%, regressed, accepted: known")
  end)

  it("has its open regressions listed and followed, but not told again, and its outbox sent", function()
    local repo, stored = with_store()
    local database = assert(bench.db.open(repo.path .. "/.bench/results.db"))
    local entry = {
      recipe = repo.path .. "/bench.lua",
      set = {},
      number = 1,
      publisher = "results",
      run = "r",
      head = support.head(stored).id,
    }
    assert(database:query("INSERT INTO outbox VALUES (NULL, 'HTTP 500', ?)", bench.json.encode(entry)))
    assert(database:exec "DELETE FROM acceptances")
    database:close()
    local publishers = [[
      for name, findings in pairs { results = false, findings = true } do
        bench.publisher { name = name, findings = findings, send = function() bench.fs.append(".git/sent", name) end }
      end
      %0 publish = { "results", "findings" }, triage = true,]]
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("bench.plan {", publishers) }
    assert.same({ "", "" }, { repo:bench(0, "-q bench.lua") })
    assert.equal("resultsfindings", repo:read ".git/sent")
    local finding = repo:json(0, "findings").findings[1]
    assert.same({ "open", "day 3" }, { finding.state, finding.subject })
  end)

  it("has series that go on unbroken", function()
    local repo = with_store()
    support.contains(repo:bench(0, "bench.lua"), "already measured")
    repo:commit { work = "300" }
    assert.equal(150, support.row(repo:json(1, "bench.lua"), "paired", "work").base)
    local all = repo:json(0, "history --metric work").series
    assert.equal(6, #all)
    for _, series in ipairs(all) do
      assert.same({ series.case, 3, {} }, { series.case, #series.points, series.breaks })
    end
  end)

  it("has a break once a global is edited that its fingerprints left out", function()
    local repo = with_store()
    repo:commit()
    repo:bench(0, "bench.lua")
    repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub("FACTOR = 3", "FACTOR = 30") }
    local sha = repo:commit()
    assert.equal("unchanged", support.row(repo:json(0, "bench.lua"), "global", "work").verdict)
    local series = repo:json(0, "history -k global --metric work").series[1]
    assert.same({ { sha }, {} }, { tables.pluck(series.breaks, "commit"), series.steps })
  end)

  it("is served on every route", function()
    local repo, stored = with_store()
    local token = repo:bench(0, "token add spec"):gsub("\n", "")
    local server <close> = serving(repo)
    local base, head = stored.results[1].id, support.head(stored).id
    for path, field in pairs {
      ["api/results"] = "listings",
      ["api/results/" .. head] = "comparisons",
      [("api/compare?base=%s&head=%s"):format(base, head)] = "comparisons",
      ["api/series?case=paired&metric=work"] = "series",
      ["api/binaries/any"] = "flags",
      ["api/environments/any"] = "id",
    } do
      assert.truthy(server.ask(path).json[field], path)
    end
    for _, path in ipairs { "", "data/index.js", "data/results.js", "data/result-" .. head .. ".js" } do
      assert.equal(200, server.ask(path).status, path)
    end
    local result = support.result { c = { m = { 1 } } }
    result.cases[1].artifacts = { "artifacts/a/b.txt" }
    assert.same(
      { result.id },
      server.ask("api/results", { json = { schema = 1, results = { result } } }, token).json.imported
    )
    assert.is_true(server.ask("api/artifacts/a/b.txt", { method = "PUT", body = "kept" }, token).ok)
    assert.equal("kept", server.ask("artifacts/a/b.txt").body)
    support.contains(server.ask("api/upload-run", { json = { metadata = 1 } }, token).json.detail, "metadata.commit")
  end)
end)

describe("a store of the second release", function()
  local function upgraded()
    local repo, stored = with_store(released.second)
    repo:commit({ work = "150" }, "day 4", "2026-01-04T00:00:00Z")
    return repo, stored
  end

  local function decisions_of(document)
    local found = {}
    for _, comparison in ipairs(document.comparisons) do
      for _, row in ipairs(comparison.rows) do
        if row.metric == "work" and (row.status ~= "settled" or row.basis ~= "measured") then
          found[row.case] = tables.flatten(found[row.case], row.basis .. " " .. row.status)
        end
      end
    end
    return found
  end

  local DECISIONS = {
    accepted = { "measured new", "measured accepted" },
    check = { "check new" },
    code = { "measured new" },
    confirmed = { "measured new" },
    limit = { "limit new", "limit known" },
    refuted = { "measured refuted" },
    suspected = { "measured suspected" },
    undecided = { "measured undecided" },
    unit = { "measured unmeasured" },
  }

  it("opens whole, with the same findings, and a decision for each row", function()
    local repo, stored = upgraded()
    local exported = repo:json(0, "export")
    assert.same(DECISIONS, decisions_of(exported))
    assert.same(stored.results, exported.results)
    assert.same(stored.comparisons, bench.json.without_nulls(released.without_decisions(exported).comparisons))
    assert.same(
      bench.json.decode(bench.fs.read(released.second .. "/findings.json")),
      released.without_decisions(repo:json(0, "findings --all"))
    )
  end)

  it("gives the same decisions through its JSON, as a results repository holds it", function()
    local stored = select(2, upgraded())
    local folder = support.folder { ["old.json"] = bench.json.encode(tables.merge(stored, { schema = 1 })) }
    folder:bench(0, "import old.json")
    assert.same(DECISIONS, decisions_of(folder:json(0, "export")))
  end)

  it("goes on with a series that a function defines, and measures its base anew once", function()
    local repo = upgraded()
    for _, roles in ipairs { { "base", "head" }, { "head", "head" } } do
      repo:commit()
      local report = repo:json(0, "bench.lua -k code -k limit")
      local base = tables.index(report.results, "id")[tables.filter(report.comparisons, function(comparison)
        return tables.index(comparison.rows, "case").code
      end)[1].base]
      assert.same(roles, { base.role, support.head(report).role })
      assert.same(
        { "unchanged", "known" },
        { support.row(report, "code", "work").verdict, support.row(report, "limit", "work").status }
      )
    end
    local series = repo:json(0, "history -k code --metric work").series[1]
    assert.same({ { 200, 300, 300, 300, 300 }, {} }, { tables.pluck(series.points, "value"), series.breaks })
  end)

  for what, edit in pairs {
    ["a function"] = { "code", "%* 2", "* 5" },
    ["a command"] = { "accepted", '%)" }', ') * 5" }' },
  } do
    it("blames no commit for " .. what .. " that was edited along with the upgrade", function()
      local repo = upgraded()
      repo:write { ["bench.lua"] = repo:read("bench.lua"):gsub(edit[2], edit[3], 1) }
      local sha = repo:commit()
      assert.equal("unchanged", support.row(repo:json(0, "bench.lua -k " .. edit[1]), edit[1], "work").verdict)
      local series = repo:json(0, "history --metric work -k " .. edit[1]).series[1]
      assert.same({ { sha }, 1 }, { tables.pluck(series.breaks, "commit"), #repo:json(0, "findings").findings })
    end)
  end
end)

for release, fixtures in pairs { first = released.folder, second = released.second } do
  local INTERFACE = bench.json.decode(bench.fs.read(fixtures .. "/interface.json"))
  describe("the interface of the " .. release .. " release has all its", function()
    it("commands and flags", function()
      for command, flags in pairs(INTERFACE.flags) do
        local help = support.folder():bench(0, command .. " --help"):match "\nOptions:(.*)"
        assert_has_all(flags, text.words((help:gsub(",", " "))), command)
      end
    end)

    it("Lua names", function()
      for name, members in pairs(INTERFACE.names) do
        for member in members:gmatch "%S+" do
          assert((name == "bench" and bench or bench[name])[member] ~= nil, name .. " has lost " .. member)
        end
      end
    end)

    it("fields of declarations", function()
      for kind, fields in pairs(INTERFACE.fields) do
        assert_has_all(fields, tables.keys(require("bench.recipe.fields")[kind]), kind)
      end
    end)

    it("formats and publishers", function()
      local folder = support.folder({ input = "" }):recipe 'bench.plan { publish = { "?" } }'
      for call, names in pairs {
        ["import input --from ?"] = INTERFACE.formats.read,
        ["export --format ?"] = INTERFACE.formats.write,
        ["list bench.lua"] = INTERFACE.publishers,
      } do
        local listed = select(2, folder:bench(2, call)):match "%(there are (.*)%)"
        assert_has_all(names, text.words((listed:gsub(",", " "))), call)
      end
    end)

    it("fields of JSON", function()
      assert_has_all(INTERFACE.json, released.json_fields(), "the JSON")
    end)
  end)
end
