local picks = require "bench.recipe.picks"

describe("-k", function()
  for name, globs in pairs {
    ["pytest/tests/test_io.py::TestRead::test_one[a/b-1.5]"] = {
      picked = {
        "test_one",
        "test_one[a/b-1.5]",
        "TestRead::test_one",
        "tests/test_io.py::TestRead::test_one[a/b-1.5]",
      },
      left = { "one", "test_one[a]", "5]", "b-1.5]" },
    },
    ["go/codec/BenchmarkRead"] = {
      picked = { "BenchmarkRead", "BenchmarkRead-8", "BenchmarkRead/small-8" },
      left = { "BenchmarkReadAll-8", "Read" },
    },
    ["jmh/org.example.Codec.read[size=5]"] = { picked = { "Codec.read", "read[size=5]" }, left = { "Codec" } },
    ["vitest/a.bench.js > group > parse"] = { picked = { "parse", "group > parse" }, left = { "group" } },
    ["io.Read.time_csv[engine=c,rows=10]"] = {
      picked = { "io.Read.time_csv", "io.Read.time_csv(10, 'c')" },
      left = { "io.Read.time_csv(100, 'c')" },
    },
    ["json.parse"] = { picked = { "json*" }, left = { "parse" } },
  } do
    it("picks " .. name .. " as its harness prints it", function()
      for _, glob in ipairs(globs.picked) do
        assert.same({ glob, true }, { glob, picks.includes({ glob }, name) })
      end
      for _, glob in ipairs(globs.left) do
        assert.same({ glob, false }, { glob, picks.includes({ glob }, name) })
      end
    end)
  end

  it("suggests a near name", function()
    assert.equal(
      '"test_raed"; did you mean "test_read"? (there are pytest/a.py::test_read[1])',
      picks.none_of({ "test_raed" }, { "pytest/a.py::test_read[1]" })
    )
  end)
end)
