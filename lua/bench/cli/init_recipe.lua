local Workspace = require "bench.run.workspace"
local errors = require "bench.util.errors"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local process = require "bench.process"
local recipes = require "bench.recipe"
local run_settings = require "bench.run.settings"
local starter = require "bench.starter"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

-- The command `bench init`. In Lua, init.lua is taken: it is the folder's own module.
local init = { summary = "Write a starter recipe for the project here.", example = "bench init && bench bench.lua" }

---@param parser table
function init.define(parser)
  parser
    :argument("path", "The recipe to write, or its folder; bench.lua by default. After --, the command to measure.")
    :args "?"
  parser:flag("--force", "Replace a file that is there.")
  parser:flag("--no-build", "Do not build a C or C++ project to see what there is to run.")
  parser:option("--command-word"):count("*"):hidden(true)
  flags.store(parser)
end

---@param arguments string[] those after `--` become options, since they are no path
function init.parse(arguments)
  for at, word in ipairs(arguments) do
    if word == "--" then
      table.remove(arguments, at)
      for later = at, #arguments do
        arguments[later] = "--command-word=" .. arguments[later]
      end
      return
    end
  end
end

---The build is kept, so the first run need not make it again.
---@param path string
---@param options table
---@return bench.Build
local function build_draft(path, options)
  local fixed, build = { in_history = false, in_memory = true }, nil
  Workspace.within(run_settings.of(recipes.load(path), { store = options.store }, fixed), function(workspace)
    build = workspace:build(workspace.source:resolve "HEAD", workspace.settings.variants[1])
  end)
  return assert(build)
end

---@param options table
function init.run(options)
  local path = options.path or "bench.lua"
  path = (fs.is_folder(path) or path:find "/$") and path:gsub("/+$", "") .. "/bench.lua" or path
  if fs.lstat(path) and not options.force then
    errors.usage("%s is there already. Name another file, or replace it with --force", path)
  end
  errors.must(fs.mkdir(fs.parent(path)))
  process.catch_signals()
  ---@param draft string
  ---@return bench.Build
  local function build(draft)
    errors.must(fs.write(path, draft))
    return build_draft(path, options)
  end
  local dir, command = fs.absolute(fs.parent(path)), options.command_word[1] and options.command_word
  local recipe, written = starter.compose(dir, command, not options.no_build and build or nil), { path }
  errors.must(fs.write(path, recipe.lua))
  for name, content in tables.sorted(recipe.files or {}) do
    if not fs.lstat(dir .. "/" .. name) then
      errors.must(fs.write(dir .. "/" .. name, content))
      table.insert(written, name)
    end
  end
  if log.level > 0 then
    local advice = recipe.words and (", with %s. Run"):format(recipe.words)
      or recipe.files and ". Put your calls into the driver, then run"
      or ". Put in a command that matters to you, then run"
    output.write(("wrote %s%s: bench %s\n"):format(table.concat(written, " and "), advice, text.shell_quote(path)))
  end
end

return init
