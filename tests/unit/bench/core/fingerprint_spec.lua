local recipes = require "bench.recipe"
local support = require "support"

local function first_case(source, files)
  return recipes.load(support.folder(files):recipe(source).path .. "/bench.lua").cases[1]
end

local USE = '\nbench.workload { name = "w", dataset = "d", command = "true" }'

describe("a dataset's digest", function()
  for what, template in pairs {
    ["a global"] = 'ROWS = %d\nbench.dataset { name = "d", prepare = function() return "seq " .. ROWS end }',
    ["a global that a global function reads"] = [[ROWS = %d
      function rows() return "seq "..ROWS end
      bench.dataset { name = "d", prepare = function() return rows() end }]],
    ["a field called where"] = [[local query = { where = %d }
      bench.dataset { name = "d", prepare = function() return "seq " .. query.where end }]],
    ["an inherited field"] = [[local size = setmetatable({}, { __index = { rows = %d } })
      bench.dataset { name = "d", prepare = function() return "seq " .. size.rows end }]],
    ["a function from load"] = [[local prepare = load "return 'seq %d'"
      bench.dataset { name = "d", prepare = prepare }]],
  } do
    it("follows " .. what, function()
      local one, same, other =
        first_case(template:format(1) .. USE),
        first_case("\n" .. template:format(1) .. USE),
        first_case(template:format(2) .. USE)
      assert.same({ one.dataset_stamp, one.fingerprint }, { same.dataset_stamp, same.fingerprint })
      assert.are_not.equal(one.dataset_stamp, other.dataset_stamp)
      assert.are_not.equal(one.fingerprint, other.fingerprint)
    end)
  end

  it("follows a script that its function names, and the project's variables", function()
    local source = 'bench.dataset { name = "d", prepare = function(case) return { "sh", case.recipe_dir .. "/make.sh" } end }'
      .. USE
    local stamp = first_case(source, { ["make.sh"] = "1" }).dataset_stamp
    assert.are_not.equal(stamp, first_case(source, { ["make.sh"] = "2" }).dataset_stamp)
    assert.are_not.equal(
      stamp,
      first_case(source .. "\nbench.project { env = { N = 1 } }", { ["make.sh"] = "1" }).dataset_stamp
    )
  end)

  it("is as in version 1 where nothing was left out", function()
    local case = first_case [[rows, unused = 1, 2
      local size = { rows = 3 }
      bench.dataset { name = "d", prepare = function()
        return string.format("seq %d", size.rows) -- unused
      end }
      bench.workload { name = "w", dataset = "d", params = { where = { "a" } }, command = "true" }]]
    assert.equal(case.fingerprint, case.fingerprint_version_1)
  end)

  it("differs for each value of a parameter called where, whose old results are not trusted", function()
    local source = 'bench.dataset { name = "d", params = { where = { "a", "b" } }, prepare = "true" }' .. USE
    local cases = recipes.load(support.folder():recipe(source).path .. "/bench.lua").cases
    assert.are_not.equal(cases[1].dataset_stamp, cases[2].dataset_stamp)
    assert.is_nil(cases[1].fingerprint_version_1)
  end)
end)
