local text = require "bench.util.text"
local units = require "bench.util.units"

describe("text and units", function()
  it("treats only * and ? as special in a glob", function()
    assert.is_true(text.matches("c*[level=?]", "compress[level=é]"))
    assert.is_false(text.matches("c[ab]", "ca"))
    assert.is_false(text.matches("a.c*", "abc"))
    assert.is_false(text.matches(("*a"):rep(30) .. "b", ("a"):rep(100)))
  end)

  it("decodes files however they were saved", function()
    for _, bytes in ipairs {
      "é€\n",
      "\u{feff}é€\r\n",
      "\255\254\233\0\172\32\r\0\n\0",
      "\254\255\0\233\32\172\0\n",
    } do
      assert.equal("é€\n", text.decode(bytes))
    end
    assert.equal("é€\n", text.decode("\233\128\r", "windows-1252"))
  end)

  it("decodes a pair of surrogates, and spells out what is no character", function()
    assert.equal("😀\u{fffd}00\u{fffd}DEa", text.decode "\255\254\61\216\0\222\0\222a\0")
    assert.equal("é\u{fffd}81", text.decode("\233\129", "windows-1252"))
    assert.same({ "µ\nb\ngr\u{fffd}F6\ngr\u{fffd}FC", 3 }, { text.read "µ\r\nb\rgr\246\ngr\252" })
  end)

  it("knows how wide text is on a terminal", function()
    assert.same({ 4, 1, 2, 2, 1 }, {
      text.width "日本",
      text.width "e\u{301}",
      text.width "⌚",
      text.width "\27[1mab\27[0m",
      text.width "a\u{200b}",
    })
  end)

  it("converts to base units", function()
    assert.same({ 0.0009, "s" }, { units.parse "900 µs" })
    assert.same({ 536870912, "B" }, { units.parse "512MiB" })
    assert.same({ 2500000, "B/s" }, { units.parse "2.5 MB/s" })
    assert.same({ 3000, "ops/s" }, { units.parse "3 ops/ms" })
    assert.is_nil(units.parse "1,5 s")
  end)

  it("scales for display", function()
    local shown = {
      units.format(0.000405, "s"),
      units.format(0.9996, "s"),
      units.format(3 << 19, "B"),
      units.format(0.837, "ratio"),
      units.format(-1500000, "count"),
    }
    assert.same({ "405 µs", "1.00 s", "1.50 MiB", "83.7%", "-1.50M" }, shown)
  end)
end)
