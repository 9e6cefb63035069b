local bench = require "bench"
local support = require "support"
local contains = support.contains

describe("bench.fs", function()
  it("copies and removes trees without following links", function()
    local folder = support.folder { ["kept/file"] = "x", ["tree/a/b"] = "y" }
    folder:sh "ln -s ../kept tree/link && chmod 500 tree/a"
    assert(bench.fs.copy(folder.path .. "/tree", folder.path .. "/copy"))
    assert(bench.fs.remove(folder.path .. "/tree"))
    assert.same({ "copy", "kept" }, bench.fs.list(folder.path))
    assert.same({ "x", "y" }, { folder:read "copy/link/file", folder:read "copy/a/b" })
  end)

  it("names the path when it fails", function()
    contains(select(2, bench.fs.write("/dev/full", "x")), "/dev/full: No space left")
  end)
end)
