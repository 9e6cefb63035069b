-- What a build depends on besides its source: compilers, and the variables that steer them.
local fs = require "bench.fs"
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local toolchain = {}

local PROGRAMS =
  text.words "cc c++ gcc g++ clang clang++ as ld make cmake ninja meson rustc cargo go python3 python node javac"
local VARIABLES = text.words [[CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS CPATH LIBRARY_PATH PKG_CONFIG_PATH
  CMAKE_BUILD_TYPE RUSTFLAGS RUSTUP_TOOLCHAIN GOFLAGS GOAMD64 CGO_ENABLED PYENV_VERSION]]

-- These are often launchers (rustup, pyenv) whose file stays the same when the version changes.
local LAUNCHED = {
  cargo = "rustc --version",
  rustc = "rustc --version",
  go = "go version",
  python3 = "python3 -VV",
  python = "python -VV",
}

local versions = {}

---@param command bench.Command
---@param env table<string, any> the build's whole environment
---@return table identity that differs when the toolchain does
function toolchain.identify(command, env)
  local words = type(command) == "string" and text.words((command:gsub("[;&|()]", " "))) or command
  ---@cast words string[]
  local identity = {}
  for _, name in
    ipairs(tables.extend({ words[1], (env.CC or "cc"):match "%S*", (env.CXX or "c++"):match "%S*" }, PROGRAMS))
  do
    local path = name:find "^/" and name or process.which(name, env.PATH)
    local status = path and fs.stat(path)
    identity[name] = path and status and { fs.realpath(path), status.size, status.modified } or nil
  end
  for _, name in ipairs(VARIABLES) do
    identity["$" .. name] = env[name]
  end
  for _, word in ipairs(words) do
    local question = LAUNCHED[word]
    if question then
      local key = question .. "\0" .. tostring(env.PATH)
      versions[key] = versions[key]
        or process.output(question, { env = env, inherit = false, cwd = "/", timeout = 60 })
        or ""
      identity[question] = versions[key]
    end
  end
  return identity
end

---Without the times of the files, which differ between machines that were installed alike.
---@param identity table
---@return table<string, string>? description for a result
function toolchain.describe(identity)
  local description = {}
  for name, value in pairs(identity) do
    description[name] = type(value) == "table" and ("%s, %d bytes"):format(fs.name(value[1]), value[2])
      or text.redact(value)
  end
  return next(description) and description or nil
end

return toolchain
