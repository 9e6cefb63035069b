local dates = require "bench.util.dates"

describe("a date", function()
  it("is read in UTC, with its leap days", function()
    assert.same(
      { 0, 951782400, -86400 },
      { dates.parse "1970-01-01", dates.parse "2000-02-29", dates.parse "1969-12-31" }
    )
    assert.equal("2026-01-01T22:30:00Z", dates.format(dates.parse "2026-01-02 00:30 +02:00"))
    assert.is_nil(dates.parse "2100-02-29")
    assert.is_nil(dates.parse "2026-04-31")
  end)
end)
