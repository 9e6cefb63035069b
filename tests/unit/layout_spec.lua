-- The layers of docs/architecture.md.
local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

-- From the top down. "init" is the module "bench" itself, and "primitives" are the other files beside it.
local LAYERS = {
  "init cli",
  "try starter",
  "triage",
  "run",
  "dashboard publish explain footprint",
  "measure history import",
  "build report",
  "recipe judge store read",
  "core",
  "primitives",
  "util",
  "host",
}

local depth_of = {}
for depth, folders in ipairs(LAYERS) do
  for folder in folders:gmatch "%S+" do
    depth_of[folder] = depth
  end
end

local function folder_of(module)
  local name = module:match "^bench%.([%w_]+)" or "init"
  return (depth_of[name] or fs.is_folder(support.root .. "/lua/bench/" .. name)) and name or "primitives"
end

local function sources(folder)
  local found, top = {}, support.root .. "/lua/"
  fs.walk(top .. folder, function(path)
    found[path:sub(#top + 1)] = path:find "%.lua$" and fs.read(path):gsub("\n%s*%-%-[^\n]*", ""):gsub("^%-%-[^\n]*", "")
      or nil
  end)
  return found
end

local function imports(source)
  local modules = {}
  for module in source:gsub("%[%[.-%]%]", ""):gmatch 'require[%s(]*"([%w_.]+)"' do
    modules[#modules + 1] = module
  end
  return modules
end

local function upward_imports(files)
  local found = {}
  for path, source in tables.sorted(files) do
    local own = folder_of((path:gsub("%.lua$", ""):gsub("/", ".")))
    assert(depth_of[own], path .. " is in no layer")
    for _, module in ipairs(imports(source)) do
      local other = module:find "^bench%f[%W]" and folder_of(module)
      tables.append(
        found,
        other and other ~= own and depth_of[other] <= depth_of[own] and path .. " imports " .. module
      )
    end
  end
  return found
end

describe("the layout", function()
  it("has no import that goes up or sideways", function()
    local files = sources "bench"
    assert.is_true(#tables.keys(files) > 100)
    assert.same({}, upward_imports(files))
  end)

  it("would show one", function()
    local files = {
      ["bench/judge/a.lua"] = 'local run = require "bench.run"',
      ["bench/judge/b.lua"] = 'require("bench.store.results").load()',
      ["bench/util/c.lua"] = 'require "bench.fs" require "bench.util.text"',
    }
    assert.equal(3, #upward_imports(files))
  end)

  it("reads a row's words and flags only where they are made, shown or upgraded", function()
    for path, source in pairs(sources "") do
      local is_maker = path:find "core/decision%.lua$" or path:find "core/old_rows%.lua$"
      for _, pattern in
        ipairs(
          is_maker and {} or { "reason:[fgm]", "row%.interesting", "row%.suspected", "row%.known", "row%.confirmed" }
        )
      do
        assert(not source:find(pattern), path .. " has " .. pattern)
      end
    end
    fs.walk(support.root .. "/web", function(path)
      assert(not (fs.read(path) or ""):find "reason%.%a+%(", path)
    end)
  end)

  it('has plugins that require only "bench"', function()
    for path, source in pairs(sources "plugins") do
      assert.same({ path, "bench" }, { path, table.unpack(imports(source)) })
    end
  end)

  it("has plugins that use only functions whose signature is in the manual", function()
    local manual, bench, used = fs.read(support.root .. "/docs/api.md"), require "bench", 0
    local modules = text.words [[process counters git json db fs http stats text tables units dates log result
      spreadsheet cargo_log asv_config toml load_summary summary terminal markdown csv document comment digest across explanations findings forge issue]]
    for path, source in pairs(sources "plugins") do
      for module, name in source:gsub("%f[%w]bench%.", ""):gmatch "%f[%w_.]([%a_]+)%.([%a_][%w_]*)" do
        if tables.contains(modules, module) and type(bench[module][name]) == "function" then
          used = used + 1
          assert(manual:find(("`%s.%s("):format(module, name), 1, true), ("%s uses %s.%s"):format(path, module, name))
        end
      end
    end
    assert.is_true(used > 100)
  end)
end)
