local run = require "support.run"
local support = require "support"
local tables = require "bench.util.tables"

local function settings(plan, flags)
  local project = 'bench.project { repo = "project", variants = { lto = {}, pgo = {} } }'
  return run.settings(
    support.folder():recipe(("%s bench.plan { %s }"):format(project, plan) .. support.COUNTING),
    flags
  )
end

local function refusal(plan, flags)
  return tostring(select(2, pcall(settings, plan, flags)))
end

describe("a run's settings", function()
  it("cannot be changed, nor can the flags", function()
    local made = settings ""
    for _, view in ipairs { made, made.flags } do
      assert.error_matches(function()
        view.base = "none"
      end, "base is read only")
    end
    assert.same({ "previous", true, "project" }, { made.base, made.in_history, made.project })
  end)

  it("take all of what to compare with from the flags, or all from the plan", function()
    local planned, flagged = settings 'merge_base = "main"', settings('merge_base = "main"', "--base v1")
    assert.same({ "none", "main", false }, { planned.base, planned.merge_base, planned.in_history })
    assert.same({ "v1", nil, true }, { flagged.base, flagged.merge_base, flagged.in_history })
    support.contains(refusal("", "--base v1 --merge-base main"), "Give one of them")
  end)

  it("take the choice of commits likewise", function()
    assert.same({ range = "a..b", sample = 3 }, settings("new = true, sample = 3", "--range a..b").commits)
    assert.is_nil(settings("new = true", "--pr 4").commits)
    support.contains(refusal("", "--new --range a..b"), "Give one of them")
    support.contains(refusal("", "--sample 2"), "needs commits to choose from")
  end)

  it("measure again what is named, but resume a backfill", function()
    for flags, again in pairs {
      [""] = false,
      ["--force"] = true,
      ["--base none"] = true,
      ["--base none --new"] = false,
      ["--base v1 --new"] = true,
    } do
      assert.equal(again, settings("", flags).measures_again or false, flags)
    end
  end)

  it("turn across variant=NAME into a reference for the other variants", function()
    local made = settings("", "--across variant=lto")
    assert.same(
      { "lto", { "default", "pgo" } },
      { made.reference.name, tables.pluck(made.variants, "name"), made.across }
    )
    assert.same(
      { "pgo", "lto" },
      tables.pluck(settings('variants = "all"', "--variant pgo,lto --variant pgo").variants, "name")
    )
  end)

  it("keep a pull request out of the history, and fetch a fork into the recipe's repository", function()
    local made = settings("pull_request = true", "--repo https://fork.invalid/p --ref topic")
    assert.same({ ref = "topic", fork = "https://fork.invalid/p", against_target = true }, made.request)
    assert.same({ false, "none", "project" }, { made.in_history, made.base, made.repo:match "[^/]*$" })
  end)

  it("give a recipe the option fast, unless --set says otherwise", function()
    assert.equal("true", settings("", "--fast").recipe.options.fast)
    assert.equal("no", settings("", "--set fast=no --fast").recipe.options.fast)
  end)
end)
