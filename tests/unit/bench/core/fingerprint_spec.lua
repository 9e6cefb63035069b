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

  it("does not follow a global that only shares its name with a field", function()
    local source = [[rows = %d
      local size = { rows = 3 }
      bench.dataset { name = "d", prepare = function() return string.format("seq %%d", size.rows) end }]] .. USE
    assert.equal(first_case(source:format(1)).fingerprint, first_case(source:format(2)).fingerprint)
  end)

  it("differs for each value of a parameter called where", function()
    local source = 'bench.dataset { name = "d", params = { where = { "a", "b" } }, prepare = "true" }' .. USE
    local cases = recipes.load(support.folder():recipe(source).path .. "/bench.lua").cases
    assert.are_not.equal(cases[1].dataset_stamp, cases[2].dataset_stamp)
    assert.are_not.equal(cases[1].fingerprint, cases[2].fingerprint)
  end)
end)

describe("a case's fingerprint", function()
  local function fingerprint_of(source, files)
    return first_case(source .. '\nbench.workload { name = "w", command = command, setup = setup }', files).fingerprint
  end

  it("of plain data is what it was in every release", function()
    assert.equal("c28ef84129a95210", fingerprint_of 'local command = { "sh", "-c", "true" }')
  end)

  it("is the same whatever the comments, the spacing and the names of locals are", function()
    local one = [[local size = 5
      local function command(case) local function twice(n) return 2 * n end return "seq " .. twice(size) end]]
    local other = [=[local unused, rows = {}, 5 --[[ more
      lines ]]
      local command = function(_) -- {recipe_dir}/make.sh
        local function double(x)
          return 2*x
        end
        return 'seq '..double(rows)
      end]=]
    assert.equal(fingerprint_of(one), fingerprint_of(other, { ["make.sh"] = "" }))
  end)

  for what, parts in pairs {
    ["a table that it has met before"] = {
      "local all = { a = { 'x' }, b = { 'y' } } local one = all.%s local function command() return all and one end",
    },
    ["one of two functions on a line"] = {
      "local command = ({ a = function() return 'x' end, b = function() return 'y' end }).%s",
    },
    ["a constant that Lua folds in"] = { "local NAME <const> = '%s'\nlocal function command() return NAME end" },
    ["a function of Lua's"] = { "local f = math.%s\nlocal function command() return f(1.5) end", "floor", "ceil" },
    ["a module of Lua's"] = { "local m = %s\nlocal function command() return m.pack end", "string", "table" },
    ["a global that hides one of Lua's"] = { "load = '%s'\nlocal function command() return load end" },
    ["a global that an inner function reads"] = {
      "N = '%s'\nlocal function command() return (function() return N end)() end",
    },
    ["a global that is found by its name"] = { "_G.N = '%s'\nlocal n = 'N'\nlocal function command() return _G[n] end" },
    ["a table that can be called"] = {
      "local t = setmetatable({}, { __call = function() return '%s' end })\nlocal function command() return t() end",
    },
    ["a value under a key that is no name"] = {
      "local t = { [true] = '%s', [false] = 'c', [{}] = 1 }\nlocal function command() return t[true] end",
    },
  } do
    it("follows " .. what, function()
      local one, other = parts[1]:format(parts[2] or "a"), parts[1]:format(parts[3] or "b")
      assert.equal(fingerprint_of(one), fingerprint_of("\n" .. one))
      assert.are_not.equal(fingerprint_of(one), fingerprint_of(other))
      _G.N = nil
    end)
  end

  it("follows a script that its setup names", function()
    local source = 'local command, setup = "true", "sh {recipe_dir}/make.sh"'
    assert.are_not.equal(fingerprint_of(source, { ["make.sh"] = "1" }), fingerprint_of(source, { ["make.sh"] = "2" }))
  end)
end)
