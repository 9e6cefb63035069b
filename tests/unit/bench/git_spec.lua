local bench = require "bench"
local support = require "support"

describe("bench.git", function()
  for _, format in ipairs { "sha1", "sha256" } do
    it("reads commits and files of a " .. format .. " repository", function()
      local folder = support.folder()
      folder:sh("git init -q --object-format=" .. format)
      local first = folder:commit({ file = "one\n" }, "first")
      local second = folder:commit({ file = "two\n" }, "Subject\n\nBody", "2024-03-01T01:00:00+02:00")
      local repository = assert(bench.git.open(folder.path))
      local expected = {
        sha = second,
        parents = { first },
        author = "Spec",
        date = "2024-02-29T23:00:00Z",
        subject = "Subject",
        message = "Subject\n\nBody",
      }
      assert.same(expected, repository:commit "main")
      assert.equal("one\n", repository:read "HEAD~1:file")
      assert.is_nil(repository:resolve "--all")
    end)
  end
end)
