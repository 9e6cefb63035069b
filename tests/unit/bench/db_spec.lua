local bench = require "bench"
local support = require "support"
local contains = support.contains

describe("bench.db", function()
  it("binds values, and never reads them as SQL", function()
    local db <close> = assert(bench.db.open ":memory:")
    assert(db:exec "CREATE TABLE t (a, b, c)")
    assert(db:query("INSERT INTO t VALUES (?, ?, ?)", "'); DROP TABLE t; --\0", math.maxinteger, nil))
    assert.same({ { a = "'); DROP TABLE t; --\0", b = math.maxinteger } }, db:query "SELECT * FROM t")
    contains(select(2, db:query "SELECT * FROM missing"), "no such table")
  end)
end)
