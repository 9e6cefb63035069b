-- Runs the specs inside the host: bench exec tests/run.lua [busted's arguments]
local fs = require "bench.fs"

local tests = fs.parent(fs.absolute(arg[0]))
package.path = ("%s/?.lua;%s/?/init.lua;"):format(tests, tests) .. package.path
require("bench.recipe").require_from "/" -- what is found beside a script is forgotten when a recipe loads

local sandbox = require "support.sandbox"

-- busted looks for its own configuration and for "spec" unless it is told what to run.
local has_path = false
for _, word in ipairs(arg) do
  has_path = has_path or word:find "^[^-]" ~= nil and fs.exists(word)
end
table.insert(arg, 1, "--output=support.output")
table.insert(arg, 1, "--no-auto-insulate")
if not has_path then
  table.insert(arg, tests)
end

local exit = os.exit
os.exit = function(status) -- luacheck: ignore
  fs.remove(sandbox)
  exit(status, true)
end
require "busted.runner" { standalone = false }
fs.remove(sandbox)
