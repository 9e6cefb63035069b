-- Notes a build's links, and makes them again with the code in another order.
--
-- The scripts in wrappers/ stand in for the compilers and linkers while a build runs. They and their
-- notes are kept in the build's .git folder, where the project does not see them.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local native = require "bench.build.native"
local process = require "bench.process"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local links = {}

local WRAPPERS = system.prefix .. "/share/bench/lua/bench/build/wrappers/"
local LINKERS = text.words "ld ld.bfd ld.gold ld.lld ld.mold"
local SHUFFLED = text.words ".text* .rodata* .data* .bss*"
local TIMEOUT = 3600

---Raised whenever the notes change their form, so that older builds are not reused.
links.VERSION = 2

---@param dir string a build's
---@return string
local function folder_of(dir)
  return dir .. "/.git/bench-links"
end

---@param script string
---@param path string
---@param real? string the program that it stands in for
local function install(script, path, real)
  errors.must(fs.write(path, errors.must(fs.read(WRAPPERS .. script))))
  errors.must(fs.chmod(path, tonumber("755", 8)))
  errors.must(not real or fs.write(path .. ".real", real .. "\n"))
end

local is_clang = {} -- by path

---clang warns of arguments that a step does not need, such as ours when it only assembles.
---@param path string
---@param real string
local function install_compiler(path, real)
  if is_clang[real] == nil then
    is_clang[real] = (process.output { real, "--version" } or ""):find "clang version" ~= nil
  end
  install("compiler.sh", path, real)
  errors.must(fs.write(path .. ".flag", is_clang[real] and "-Qunused-arguments\n" or "\n"))
end

---@param search_path string
---@return table<string, string> paths by name, such as cc, g++ and clang-14
local function compilers_in(search_path)
  local found = {}
  for folder in search_path:gmatch "[^:]+" do
    for _, name in ipairs(fs.list(folder) or {}) do
      local plain = name:gsub("%-[%d.]+$", "")
      if tables.contains({ "cc", "c++", "gcc", "g++", "clang", "clang++" }, plain) then
        found[name] = found[name] or process.which(name, search_path)
      end
    end
  end
  return found
end

---Puts the wrappers into a build's folder.
---@param dir string
---@param env table<string, string> a whole environment
---@return table<string, string> env in which links are noted
function links.noting(dir, env)
  local folder, search_path = folder_of(dir), env.PATH or ""
  local noting = tables.merge(env, {
    PATH = ("%s/compilers:%s/linkers:%s"):format(folder, folder, search_path),
    -- For a compiler that is called by its path. Its objects are then moved whole.
    COMPILER_PATH = folder .. "/linkers" .. (env.COMPILER_PATH and ":" .. env.COMPILER_PATH or ""),
    CCACHE_DISABLE = "1",
  })
  install("record.sh", folder .. "/record.sh")
  install("lto-wrapper.sh", folder .. "/lto-wrapper")
  for name, path in pairs(compilers_in(search_path)) do
    install_compiler(folder .. "/compilers/" .. name, path)
  end
  for _, variable in ipairs { "CC", "CXX" } do
    local path, rest = (env[variable] or ""):match "^(/%S+)(.*)$"
    if path and not fs.name(path):find "cache$" then
      install_compiler(folder .. "/compilers/" .. fs.name(path), path)
      noting[variable] = fs.name(path) .. rest
    end
  end
  for _, name in ipairs(LINKERS) do
    local path = process.which(name, search_path)
    if path then
      install("linker.sh", folder .. "/linkers/" .. name, path)
    end
  end
  if process.which("go", search_path) then
    install("go-tool.sh", folder .. "/compilers/bench-go-tool")
    local flags = process.output({ "go", "env", "GOFLAGS" }, { env = env, inherit = false, cwd = "/", timeout = 60 })
    noting.GOFLAGS = text.trim((flags or "") .. " -toolexec=bench-go-tool")
  end
  return noting
end

---@return string? problem why C, C++ and Rust cannot be relinked here
function links.unavailable()
  local version = process.which "ld.lld" and process.output { "ld.lld", "--version" }
  if (tonumber((version or ""):match "LLD (%d+)") or 0) < 13 then
    return "ld.lld 13 or later is not installed (the package is lld)"
  end
end

---@param dir string a build's
---@param program string
---@return string? link the folder of the notes on how it was linked
function links.of(dir, program)
  local id = (fs.read(program, 1 << 14) or ""):match("GNU\0(bench" .. ("."):rep(11) .. ")")
  local link = id and folder_of(dir) .. "/" .. ("%02x"):rep(16):format(id:byte(1, -1))
  return link and fs.is_folder(link) and link or nil
end

---Puts a relinked program in place, and keeps the one that the build made.
---@param dir string a build's
---@param fresh string
---@param program string
function links.replace(dir, fresh, program)
  local original = folder_of(dir) .. "/originals" .. program:sub(#dir + 1)
  if text.starts_with(program, dir .. "/") and not fs.exists(original) then
    errors.must(fs.mkdir(fs.parent(original)))
    errors.must(os.rename(program, original))
  end
  errors.must(os.rename(fresh, program))
end

---Gives a build its own programs back.
---@param dir string
function links.restore(dir)
  local originals = folder_of(dir) .. "/originals"
  fs.walk(originals, function(path, status)
    return status.type ~= "file" or errors.must(os.rename(path, dir .. path:sub(#originals + 1)))
  end)
end

---Removes the notes of links that an incremental build has made again.
---@param dir string a build's
function links.prune(dir)
  local is_needed = {}
  for _, program in ipairs(native.programs(dir)) do
    is_needed[links.of(dir, program) or ""] = true
  end
  for _, name in ipairs(fs.list(folder_of(dir)) or {}) do
    local link = folder_of(dir) .. "/" .. name
    if fs.exists(link .. "/command") and not is_needed[link] then
      fs.remove(link)
    end
  end
end

---An input that is unchanged is used where it is, since a thin archive cannot be moved.
---@param link string
---@param cwd string
---@return string[] words less the output
local function command_of(link, cwd)
  local words, noted = {}, text.split((fs.read(link .. "/command") or "\0"):sub(1, -2), "\0")
  for place, word in ipairs(noted) do
    local prefix = word:match "^@" or word:match "^%-[^=]*=" or ""
    local copy, original = fs.stat(link .. "/" .. place), fs.stat(fs.absolute(word:sub(#prefix + 1), cwd))
    local is_gone = copy and not (original and original.size == copy.size and original.modified == copy.modified)
    tables.append(
      words,
      word ~= "-o" and noted[place - 1] ~= "-o" and (is_gone and prefix .. link .. "/" .. place or word)
    )
  end
  return words
end

---@param words string[]
---@param cwd string
---@return string[] words with the lines of each response file in its place, as gcc writes them
local function expanded(words, cwd)
  local all = {}
  for _, word in ipairs(words) do
    local content = word:find "^@" and fs.read(fs.absolute(word:sub(2), cwd))
    tables.append(all, not content and word)
    for line in (content or ""):gmatch "[^\n]+" do
      table.insert(all, (line:gsub("\\(.)", "%1")))
    end
  end
  return all
end

---lld cannot run gcc's link-time optimisation, and would silently link the plain code of fat objects. So the
---objects that it made in the first link take the place of those that it made them from.
---@param words string[] of the link
---@param link string
---@param cwd string
---@return string[]? words nil if an archive would bring its plain code too
local function with_optimised_objects(words, link, cwd)
  local objects = tables.map(fs.list(link .. "/optimised") or {}, function(name)
    return link .. "/optimised/" .. name
  end)
  if not objects[1] then
    return words
  end
  local kept, place, is_whole = {}, 1, false
  for _, word in ipairs(expanded(words, cwd)) do
    is_whole = word:find "^%-%-?whole%-archive" ~= nil or is_whole and not word:find "^%-%-?no%-whole%-archive"
    local path = fs.absolute(word, cwd)
    local kind = fs.read(path, 18) or ""
    local is_object = kind:find "^\127ELF............\1"
    if (is_object or is_whole and kind:find "^!<") and (fs.read(path) or ""):find(".gnu.lto_", 1, true) then
      if not is_object then
        return nil
      end
    else
      table.insert(kept, word)
      place = word:find "crtbegin%a?%.o$" and #kept or place
    end
  end
  return tables.flatten(tables.slice(kept, 1, place), objects, tables.slice(kept, place + 1))
end

---Code that is never run, in pieces of 16 bytes to 2 KiB. Shuffled among the functions, it moves
---even those of a tiny program across cache lines and pages.
---@param folder string
---@return string[] arguments for the linker
local function padding(folder)
  local source, arguments = { '.section .note.GNU-stack,"",%progbits' }, { folder .. "/padding.o" }
  for power = 4, 11 do
    local piece = '.section .text.NAME,"ax",%progbits\n.globl NAME\n.hidden NAME\nNAME: .zero ' .. (1 << power)
    table.insert(source, (piece:gsub("NAME", "bench_padding_" .. power)))
    table.insert(arguments, "--undefined=bench_padding_" .. power)
  end
  local is_made = fs.exists(arguments[1])
    or process.run({ "as", "-o", arguments[1] }, { input = table.concat(source, "\n") .. "\n" }).ok
  return is_made and arguments or {}
end

---@param link string
---@param seed integer above zero
---@param output string
---@return string? problem
function links.replay(link, seed, output)
  local cwd = (fs.read(link .. "/cwd") or ""):sub(1, -2)
  local words = command_of(link, cwd)
  local is_go = words[1] ~= "ld.lld"
  if is_go then
    local own = { words[1], "-B", "0x" .. fs.name(link), "-randlayout=" .. seed, "-o", output }
    words = tables.extend(own, tables.slice(words, 2))
  else
    local optimised = with_optimised_objects(words, link, cwd)
    if not optimised then
      return "it links a whole archive with gcc's -flto"
    end
    words = tables.extend(optimised, padding(fs.parent(link)))
    -- The first link has made these checks, as far as the project wants them.
    tables.extend(words, { "--undefined-version", "--allow-shlib-undefined", "--no-fatal-warnings" })
    tables.extend(words, { "--build-id=0x" .. fs.name(link), "-o", output })
    for _, sections in ipairs(SHUFFLED) do
      table.insert(words, ("--shuffle-sections=%s=%d"):format(sections, seed))
    end
  end
  local outcome = process.run(words, { cwd = fs.is_folder(cwd) and cwd or link, timeout = TIMEOUT })
  if outcome.ok then
    return nil
  end
  local said = (outcome.stderr or ""):match "[^\n]*error[^\n]*" or (outcome.stderr or ""):match "[^\n]+"
  if is_go and (outcome.stderr or ""):find("not defined: -randlayout", 1, true) then
    return "Go's linker can do so from Go 1.23"
  end
  return not is_go and links.unavailable() or "relinking failed: " .. text.shorten(said or outcome.problem or "", 200)
end

return links
