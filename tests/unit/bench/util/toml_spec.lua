local toml = require "bench.util.toml"

describe("TOML's lists of strings", function()
  it("are read whatever their strings, comments and neighbours hold", function()
    local lists = toml.lists [==[
top = ["a"]
[project]
readme = """
[not.a.table]
fake = ["x"]
"""
optional-dependencies.test = ['b[c]>=1', "d; os == \"x]\""] # ["e"]
[[tool.many]]
number = 5
[ dependency-groups ] # groups
"all tests" = [
  # "f",
  { include-group = "test" }, "g",
]
]==]
    assert.same({
      top = { "a" },
      ["project.optional-dependencies.test"] = { "b[c]>=1", 'd; os == "x]"' },
      ["dependency-groups.all tests"] = { "include-group=test", "g" },
    }, lists)
  end)
end)
