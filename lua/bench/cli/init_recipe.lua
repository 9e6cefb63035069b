local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local starter = require "bench.recipe.starter"
local text = require "bench.util.text"

-- The command `bench init`. In Lua, init.lua is taken: it is the folder's own module.
local init = { summary = "Write a starter recipe for the project here.", example = "bench init && bench bench.lua" }

---@param parser table
function init.define(parser)
  parser:argument("path", "The recipe to write, or its folder; bench.lua by default."):args "?"
  parser:flag("--force", "Replace a file that is there.")
end

---@param options table
function init.run(options)
  local path = options.path or "bench.lua"
  path = (fs.is_folder(path) or path:find "/$") and path:gsub("/+$", "") .. "/bench.lua" or path
  if fs.lstat(path) and not options.force then
    errors.usage("%s is there already. Name another file, or replace it with --force", path)
  end
  errors.must(fs.mkdir(fs.parent(path)))
  local recipe, suites = starter.compose(fs.absolute(fs.parent(path)))
  errors.must(fs.write(path, recipe))
  if log.level > 0 then
    local advice = suites and (", with the project's %s. Run"):format(table.concat(suites, " and "))
      or ". Put in a command that matters to you, then run"
    output.write(("wrote %s%s: bench %s\n"):format(path, advice, text.shell_quote(path)))
  end
end

return init
