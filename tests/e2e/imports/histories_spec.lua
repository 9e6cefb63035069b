-- The findings of other tools' histories, and the series that their files make.
local json = require "bench.json"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local contains = support.contains

local function date_of(hours)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", 1700000000 + hours * 3600)
end

-- Each series is { case, levels, environment, hour, unit }: a value for each day, or false for none.
local function imported(list, folder)
  local lines = { "commit,date,case,value,unit,environment" }
  math.randomseed(1)
  for _, one in ipairs(list) do
    for day, level in ipairs(one[2]) do
      local hours, value = day * 24 + (one.hour or 0), level and level * (1 + math.random() / 250)
      local line = ("%s,%s,%s,%s,%s,%s"):format(
        one.commits and one.commits[day] or "h" .. hours,
        date_of(hours),
        one[1],
        value,
        one.unit or "s",
        one.on or "ci"
      )
      tables.append(lines, level and line)
    end
  end
  folder = (folder or support.folder()):write { ["in.csv"] = table.concat(lines, "\n") }
  folder:bench(0, "import in.csv")
  return folder, lines
end

-- "1x3 2x2" is 1, 1, 1, 2, 2.
local function levels(spelt)
  local list = {}
  for level, count in spelt:gmatch "(%S+)x(%d+)" do
    for _ = 1, tonumber(count) do
      table.insert(list, tonumber(level) or false)
    end
  end
  return list
end

local function findings(folder)
  return json.without_nulls(folder:json(0, "findings --all")).findings
end

local function outline(folder)
  return tables.map(findings(folder), function(finding)
    local place = finding.commit or table.concat(finding.range, "..")
    return ("%s %s %+.0f%% %d"):format(
      finding.state,
      place,
      math.floor(finding.rows[1].change * 20 + 0.5) * 5,
      #finding.rows
    )
  end)
end

describe("one change", function()
  it("that machines saw at different commits lies in what their ranges have in common", function()
    local early, late =
      { "a", levels "1x10 2x10", on = "x", hour = 3 }, { "a", levels "5x10 10x10", on = "y", hour = 9 }
    assert.same({ "open h267 +100% 2" }, outline(imported { early, late }))
    local other = { "b", levels "1x20", on = "z", hour = 20 }
    assert.same({ "open h249..h267 +100% 2" }, outline(imported { early, late, other }))
  end)

  it("is not taken for another benchmark's on another machine", function()
    local folder = imported { { "a", levels "1x10 2x10", on = "x" }, { "b", levels "1x10 3x10", on = "y", hour = 9 } }
    assert.same({ "open h249..h273 +200% 1", "open h240..h264 +100% 1" }, outline(folder))
  end)

  it("is a range where its series missed some commits", function()
    assert.same(
      { "open h240..h312 +100% 1" },
      outline(imported { { "a", levels "1x10 -x2 2x8" }, { "b", levels "1x20" } })
    )
  end)

  it("is a range where the repository has commits that were not measured, and else names its author", function()
    local repo, commits = support.repo(), {}
    for day = 1, 12 do
      commits[day] = (day ~= 5 or repo:commit()) and repo:commit(nil, "day " .. day)
    end
    local found = findings((imported({ { "a", levels "1x4 2x4 6x4", commits = commits } }, repo)))
    assert.same({ commits[9], "day 9" }, { found[1].commit, found[1].subject })
    assert.same({ nil, { commits[4], commits[5] } }, { found[2].commit, found[2].range })
  end)
end)

describe("two steps", function()
  it("in a row are two findings, between values that were measured", function()
    local folder, lines = imported { { "a", levels "1x20 1.2x1 3x10" } }
    assert.same({ "open h528 +150% 1", "open h504 +20% 1" }, outline(folder))
    for _, finding in ipairs(findings(folder)) do
      for _, value in ipairs { finding.rows[1].base, finding.rows[1].head } do
        contains(table.concat(lines), ("%.11f"):format(value):sub(1, -3))
      end
    end
  end)

  it("are both closed by a fix that undoes both, and only one by its own revert", function()
    assert.same({}, imported({ { "a", levels "1x10 20x10 28x10 0.95x10" } }):json(0, "findings").findings)
    assert.same(
      { "open h504 +10% 1", "fixed h264 +100% 1" },
      outline(imported { { "a", levels "1x10 2x10 2.2x10 1.1x10" } })
    )
  end)

  it("leave a regression open that is only partly taken back", function()
    assert.same(
      { "open h264 +120% 1" },
      tables.slice(outline(imported { { "a", levels "1x10 2.2x10 1.25x10" } }), 1, 1)
    )
  end)
end)

describe("creep", function()
  it("of several series is one finding, which names no commit", function()
    local function rising(days)
      return support.series_of(days, function(day)
        return 1 + day / 200
      end)
    end
    local folder = imported { { "a", rising(60) }, { "b", rising(59) } }
    assert.equal(1, #findings(folder))
    contains(folder:bench(0, "findings -v"), "creep over h24..h1440")
  end)
end)

describe("the list", function()
  it("leads with what is large, wide and recent, and sets removed benchmarks apart", function()
    local folder = imported {
      { "old", levels "1x10 1.5x720" },
      { "new", levels "1x720 1.2x10" },
      { "wide 1", levels "1x710 1.15x20" },
      { "wide 2", levels "1x710 1.15x20" },
      { "wide 3", levels "1x710 1.15x20" },
      { "gone", levels "1x700 5x20" },
    }
    assert.same(
      { "open h17064 +15% 3", "open h17304 +20% 1", "open h264 +50% 1", "withdrawn h16824 +400% 1" },
      outline(folder)
    )
  end)

  it("has a change, and no regression, where nothing says which way is better", function()
    local folder = imported { { "speed", levels "3x10 5x10", unit = "x" } }
    assert.same({ "changed h264 +65% 1" }, outline(folder))
    folder:recipe(folder:bench(0, "findings -v"):match "bench.rule %b{}", "rules.lua")
    contains(folder:bench(0, "findings --rules rules.lua"), "no open finding, 1 improvement")
  end)

  it("has no step of the last digit", function()
    local lines = support.series_of(20, function(day)
      return ("h%d,%s,a,%d,ns\nh%d,%s,b,%d,ns\n"):format(
        day,
        date_of(day),
        day > 10 and 3 or 2,
        day,
        date_of(day),
        day > 10 and 4 or 2
      )
    end)
    local folder = support.folder { ["in.csv"] = "commit,date,case,value,unit\n" .. table.concat(lines) }
    folder:bench(0, "import in.csv")
    assert.same({ "b" }, tables.pluck(findings(folder)[1].rows, "case"))
  end)
end)

local function series_of(folder)
  return tables.map(folder:json(0, "history").series, function(one)
    return ("%s %s %d"):format(one.variant, one.case, #one.points)
  end)
end

-- What an earlier release stored has neither of these.
local function forget_identities(folder)
  local database <close> = assert(require("bench.db").open(folder.path .. "/.bench/results.db"))
  assert(database:exec [[UPDATE cases SET details = json_remove(details, '$.full_name');
    UPDATE results SET details = json_remove(details, '$.platform')]])
end

describe("a data.js that has grown", function()
  -- Each suite has the first and the last of its days.
  local function data(suites)
    local entries = {}
    for name, days in pairs(suites) do
      entries[name] = support.series_of(days[2] - days[1] + 1, function(index)
        local day = days[1] + index - 1
        local commit = { id = text.sha256(tostring(day)):sub(1, 40), timestamp = date_of(day * 24) }
        return { commit = commit, date = day, benches = { { name = "a", value = #name, unit = "s" } } }
      end)
    end
    return { ["data.js"] = "window.BENCHMARK_DATA = " .. json.encode { lastUpdate = 1, entries = entries } }
  end
  local function import(folder, suites)
    folder:write(data(suites)):bench(0, "import data.js")
    return folder
  end
  local GROWN, EXPECTED = { Z = { 1, 6 }, New = { 4, 6 } }, { "default New/a 3", "default a 6" }

  it("gives the same names in a new store and in an old one", function()
    assert.same(EXPECTED, series_of(import(support.folder(), GROWN)))
    local folder = import(support.folder(), { Z = { 1, 3 } })
    forget_identities(folder)
    assert.same(EXPECTED, series_of(import(folder, GROWN)))
    contains(folder:bench(0, "import data.js"), "imported 0 results")
  end)

  it("keeps its series once its oldest runs are dropped", function()
    local folder = import(import(support.folder(), GROWN), { Z = { 5, 7 }, New = { 5, 7 } })
    assert.same({ "default New/a 4", "default a 7" }, series_of(folder))
  end)

  it("continues series that were stored under their suites' names", function()
    local folder = import(support.folder(), { Z = { 4, 5 }, New = { 4, 5 } })
    forget_identities(folder)
    assert.same({ "default New/a 3", "default Z/a 6" }, series_of(import(folder, GROWN)))
  end)
end)

describe("pytest-benchmark's saved runs", function()
  local function save(folder, python, days)
    for day = 1, days do
      folder:write {
        [("runs/Linux-CPython-%s/%04d_x.json"):format(python, day)] = json.encode {
          machine_info = { system = "Linux", python_implementation = "CPython", python_version = python .. ".1" },
          commit_info = { id = text.sha256(tostring(day)):sub(1, 40), time = date_of(day) },
          benchmarks = { { name = "t", stats = { median = #python } } },
        },
      }
    end
    return folder
  end

  it("are a series for each Python, from the first commit on", function()
    local folder = save(save(support.folder(), "3.9", 1), "3.12", 1)
    folder:bench(0, "import runs")
    save(folder, "3.9", 3):bench(0, "import runs/Linux-CPython-3.9")
    assert.same({ "Linux-CPython-3.12 t 1", "Linux-CPython-3.9 t 3" }, series_of(folder))
  end)

  it("leave the series of the first Python whole when a second joins it", function()
    for _, is_old_store in ipairs { false, true } do
      local folder = save(support.folder(), "3.9", 2)
      folder:bench(0, "import runs")
      if is_old_store then
        forget_identities(folder)
      end
      save(save(folder, "3.9", 3), "3.12", 3):bench(0, "import runs")
      assert.same({ "Linux-CPython-3.12 t 3", "default t 3" }, series_of(folder))
    end
  end)
end)
