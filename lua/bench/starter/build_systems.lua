-- The ways in which a C or C++ project can be built, optimised and with debug information.
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local build_systems = {}

---@class bench.BuildSystem
---@field name "cmake"|"meson"|"configure"|"make"
---@field configure? string for a fresh folder
---@field build string
---@field make? string the command that takes a target after it
---@field sees_headers boolean it knows which sources include a header
---@field test_programs? string the command that builds those, if the build does not

local SOURCES, HEADERS = text.words "*.c *.cc *.cpp *.cxx", text.words "*.h *.hh *.hpp"
local MAKE = "make -j$(nproc)"

---@param folder string
---@param names string
---@return string? content of the first that is there
---@return string? name
local function first_of(folder, names)
  for name in names:gmatch "%S+" do
    local content = fs.read(folder .. "/" .. name, 1 << 20)
    if content then
      return content, name
    end
  end
end

---@param folder string
---@return bench.BuildSystem[] ways with the project's benchmarks turned on first, since they may need more
local function with_cmake(folder)
  local lists, options = first_of(folder, "CMakeLists.txt"), ""
  for option in (lists or ""):gmatch "[Oo][Pp][Tt][Ii][Oo][Nn]%s*%(%s*([%w_]*BENCH[%w_]*)" do
    options = options .. " -D" .. option .. "=ON"
  end
  return tables.map(lists and tables.flatten(options ~= "" and options or nil, "") or {}, function(own)
    return {
      name = "cmake",
      configure = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=-g -DCMAKE_CXX_FLAGS=-g" .. own,
      build = "cmake --build build -j$(nproc)",
      make = "make -C build",
      sees_headers = true,
    }
  end)
end

---@param folder string
---@return bench.BuildSystem[]
local function with_meson(folder)
  local options = ""
  local declared = first_of(folder, "meson.options meson_options.txt") or ""
  for option, kind in declared:gmatch "option%s*%(%s*'([%w_-]*bench[%w_-]*)'%s*,%s*type%s*:%s*'(%a+)'" do
    local value = ({ boolean = "true", feature = "enabled" })[kind]
    options = options .. (value and (" -D%s=%s"):format(option, value) or "")
  end
  return tables.map(
    first_of(folder, "meson.build") and tables.flatten(options ~= "" and options or nil, "") or {},
    function(own)
      return {
        name = "meson",
        configure = "meson setup --buildtype=debugoptimized build" .. own,
        build = "ninja -C build all meson-benchmark-prereq",
        sees_headers = true,
      }
    end
  )
end

---The flags go into the compiler's name. There the project's own come after them and win, and none of those is lost.
---@param makefile string
---@return string variables
local function compilers_for(makefile)
  local words = {}
  for _, compiler in ipairs { { "CC", "cc" }, { "CXX", "c++" } } do
    local own = text.trim(("\n" .. makefile):match("\n" .. compiler[1] .. "%s*:?=([%w%s=+._/-]-)[#\n]") or "")
    table.insert(words, compiler[1] .. "=" .. text.shell_quote((own ~= "" and own or compiler[2]) .. " -O2 -g"))
  end
  return table.concat(words, " ")
end

---@param folder string
---@return bench.BuildSystem[]
local function with_configure(folder)
  local autoconf, script = first_of(folder, "configure.ac configure.in"), first_of(folder, "configure")
  local _, bootstrap = first_of(folder, "autogen.sh buildconf.sh buildconf bootstrap.sh bootstrap")
  local is_automake = first_of(folder, "Makefile.am") ~= nil
  -- Autoconf's own flags are -g -O2.
  local configure = autoconf and "./configure" or compilers_for "" .. " ./configure"
  if not script then
    configure = (bootstrap and "./" .. bootstrap or "autoreconf -i") .. " && " .. configure
  end
  local system = { name = "configure", configure = configure, build = MAKE, make = "make", sees_headers = is_automake }
  system.test_programs = is_automake and MAKE .. " check TESTS=" or nil
  return { (autoconf or script) and system or nil }
end

---@param folder string
---@return bench.BuildSystem[]
local function with_make(folder)
  local makefile = first_of(folder, "GNUmakefile makefile Makefile")
  local variables = " " .. compilers_for(makefile or "")
  local sees_headers = (makefile or ""):find "%-MM?D" ~= nil
  return {
    makefile and { name = "make", build = MAKE .. variables, make = "make" .. variables, sees_headers = sees_headers },
  }
end

-- How instructions begin with each. They all end with make, so that counts only where no other is named.
local COMMANDS = {
  cmake = { "cmake +%.", "cmake +%-[A-Z]", "cmake +%-%-preset" },
  meson = { "meson +setup", "meson +%.?_?build", "meson +%-" },
  configure = { "%./configure", "%./autogen", "%./buildconf", "%./bootstrap", "autoreconf" },
  make = {},
}

---@param instructions string
---@param name string
---@return number place at which they first use the build system
local function place_in(instructions, name)
  local place = name == "make" and instructions:find "[\n`$]%s*make%f[%s`]" and #instructions + 1 or math.huge
  for _, pattern in ipairs(COMMANDS[name]) do
    place = math.min(place, instructions:find(pattern) or math.huge)
  end
  return place
end

---A Makefile comes last by default: beside another build system it is mostly a list of chores.
---@param folder string
---@param top string of its repository
---@return bench.BuildSystem[] systems the one that the project's instructions name first comes first
function build_systems.of(folder, top)
  local all = tables.flatten(with_cmake(folder), with_meson(folder), with_configure(folder), with_make(folder))
  local instructions = table.concat(
    tables.flatten(
      (first_of(folder, "README.md README README.rst README.txt")),
      (first_of(top, "README.md README README.rst README.txt")),
      (first_of(folder, "INSTALL.md BUILDING.md BUILD.md INSTALL"))
    ),
    "\n"
  )
  tables.sort(all, function(a, b)
    return place_in(instructions, a.name) < place_in(instructions, b.name)
  end)
  return all
end

---@param system bench.BuildSystem
---@return string command which configures only once in a folder
function build_systems.command(system)
  local once = "if [ ! -e .configured ]; then %s && touch .configured; fi && "
  return (system.configure and once:format(system.configure) or "") .. system.build
end

---@param system bench.BuildSystem
---@return string[] globs of the files whose changes it can be trusted to see
function build_systems.seen(system)
  return tables.flatten(SOURCES, system.sees_headers and HEADERS or nil)
end

return build_systems
