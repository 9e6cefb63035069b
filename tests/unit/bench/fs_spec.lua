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

  it("refuses a copy that would destroy its original", function()
    local folder = support.folder { ["a/file"] = "precious" }
    folder:sh "ln -s a link && ln -s a/file pointer"
    for _, pair in ipairs {
      { "a/file", "a/./file" },
      { "a/file", "link/file" },
      { "pointer", "a/file" },
      { "a/file", "a" },
      { "a", "link/new/deeper" },
      { "a/", "a/." },
    } do
      contains(
        select(2, bench.fs.copy(folder.path .. "/" .. pair[1], folder.path .. "/" .. pair[2])),
        "one is the other"
      )
      assert.same({ "precious", { "file" } }, { folder:read "a/file", bench.fs.list(folder.path .. "/a") })
    end
    assert(bench.fs.copy(folder.path .. "/link/file", folder.path .. "/link"))
    assert.equal("precious", folder:read "link")
  end)

  it("names the path when it fails", function()
    contains(select(2, bench.fs.write("/dev/full", "x")), "/dev/full: No space left")
  end)
end)
