local case_names = require "bench.report.case_names"
local support = require "support"

describe("a shortened name", function()
  local NAME =
    "pytest/tests/benchmarks/test_io.py::test_write[batched-%s-Layout(shape=(1000000,), chunks=(%d,), shards=None)-%s]"

  it("is the name itself if that fits", function()
    assert.equal("a/b[c]", case_names.shorten("a/b[c]", 6))
  end)

  it("loses its path before its function or its parameters", function()
    assert.equal(
      "…py::test_write[local-gzip]",
      case_names.shorten("pytest/tests/test_io.py::test_write[local-gzip]", 28)
    )
  end)

  it("fits, and differs from those of all its neighbours", function()
    local names, seen = {}, {}
    for _, store in ipairs { "local", "memory" } do
      for _, chunks in ipairs { 100, 1000 } do
        for _, codec in ipairs { "gzip", "zstd" } do
          table.insert(names, NAME:format(store, chunks, codec))
        end
      end
    end
    for _, name in ipairs(names) do
      local short = case_names.shorten(name, 45, names)
      assert.same({ name, true, nil }, { name, utf8.len(short) <= 45, seen[short] })
      support.contains(short, "test_write[")
      seen[short] = name
    end
  end)

  it("is cut if it is one long word", function()
    assert.equal(("é"):rep(9) .. "…", case_names.shorten(("é"):rep(50), 10))
  end)
end)
