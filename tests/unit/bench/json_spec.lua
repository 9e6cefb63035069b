local bench = require "bench"
local support = require "support"
local units = require "bench.util.units"
local contains = support.contains

describe("bench.json", function()
  local json = bench.json

  it("keeps every digit, and whole numbers whole", function()
    local written =
      "[808.4407587905971,1000000000000001,9007199254740993,5,5.0,-0.0,1e+16,1e-05,1000000000000000.0,5e-324]"
    assert.equal(written, json.encode(json.decode(written)))
  end)

  it("reads back any float that it writes", function()
    math.randomseed(1)
    for _ = 1, 20000 do
      local number = string.unpack("d", string.pack("i8", math.random(0)))
      if units.is_finite(number) then
        assert(json.decode(json.encode(number)) == number)
      end
    end
  end)

  it("spells a number of few decimals as printf does", function()
    math.randomseed(1)
    for _ = 1, 20000 do
      local number = math.random(-999999999, 999999999) / 10 ^ math.random(0, 14)
      assert.equal((("%.15g"):format(number):gsub("^-?%d+$", "%0.0")), json.encode(number))
    end
  end)

  it("tells empty lists from empty objects, and orders keys", function()
    assert.equal('{"a":{},"b":[],"c":null,"d":"12"}', json.encode(json.decode '{"d":"12","c":null,"b":[ ],"a":{ }}'))
    assert.equal('{"z":1,"a":2}', json.encode({ a = 2, z = 1 }, { order = { "z" } }))
  end)

  it("writes only valid JSON", function()
    assert.equal('["\\ufffd\\u0000\\"é",null]', json.encode { '\255\0"é', 0 / 0 })
    local loop = {}
    loop.loop = loop
    assert.has_error(function()
      json.encode(loop)
    end)
  end)

  it("takes a byte-order mark and NaN, and places a mistake", function()
    assert.equal(math.huge, json.decode("\u{feff}[Infinity]")[1])
    contains(select(2, json.decode '{"a": 1,\n "b": 2 3}'), "line 2, column 9")
    assert.is_nil((json.decode "{1: 2}"))
    assert.is_nil((json.decode(("["):rep(5000))))
  end)
end)
