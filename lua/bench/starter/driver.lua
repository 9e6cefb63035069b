-- For a library with nothing to run: a small program that calls it, and the line that builds that.
local fs = require "bench.fs"
local git = require "bench.git"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local driver = {}

local SOURCE = [[
/* bench builds this against each commit, and measures what lies between the two marks. */
#include <bench_marks.h>
#include <%s>

int main(void) {
    /* Prepare the input here. */
    bench_start();
    for (int turn = 0; turn < 1000; turn++) {
        /* YOUR CALLS: about a tenth of a second in all. Use their results, or the compiler may drop them. */
    }
    bench_stop();
    return 0;
}
]]

local WORKLOAD = [[
-- The library has nothing to run, so %s calls it.
bench.workload {
  name = "driver",
  setup = %q,
  command = { "{state}/driver" },
  skip = function(case)
    return bench.fs.read(case.recipe_dir .. "/%s"):find "YOUR CALLS" and "put your calls into %s"
  end,
}
]]

---@param path string
---@return string
local function stem_of(path)
  return (fs.name(path):lower():gsub("%..*", ""):gsub("^lib(.)", "%1"))
end

---@param paths string[]
---@param names string[] of the project
---@return string? path the one that is most likely the project's main one
local function likeliest(paths, names)
  ---@param path string
  ---@return number
  local function cost(path)
    return (tables.contains(names, stem_of(path)) and 0 or 1e6) + (path:find "%f[%w]include/" and 0 or 1e4) + #path
  end
  local sorted = tables.filter(paths, function(path)
    return not path:lower():find "test"
  end)
  tables.sort(sorted, function(a, b)
    return cost(a) < cost(b)
  end)
  return sorted[1]
end

---@param files string[]
---@param pattern string
---@return string[]
local function matching(files, pattern)
  return tables.filter(files, function(path)
    return path:find(pattern)
  end)
end

---@param top string
---@param programs bench.Programs
---@return { name: string, source: string, workload: string }? driver nil if the project has no header
function driver.of(top, programs)
  local files, name = text.split(git.run { "-C", top, "ls-files", "-z" } or "", "\0"), stem_of(top)
  local library = likeliest(matching(programs.libraries, "%.a$"), { name }) or likeliest(programs.libraries, { name })
  local header = likeliest(matching(files, "%.h[hp]?p?$"), { name, library and stem_of(library) })
  if not header then
    return nil
  end
  local is_cpp = #matching(files, "%.[ch][cpx][px]?$") > #matching(files, "%.c$")
  local folder, included = header:match "^(.-%f[%w]include)/(.*)$"
  local file = is_cpp and "bench_driver.cc" or "bench_driver.c"
  local words = { is_cpp and "c++" or "cc", "-O2 -g -I{markers} -I" .. text.shell_quote(folder or fs.parent(header)) }
  -- CMake and Meson write the headers that they configure there.
  tables.append(
    words,
    fs.is_folder(programs.dir .. "/" .. programs.folder .. "build")
      and "-I" .. text.shell_quote(programs.folder .. "build")
  )
  tables.extend(words, { "{recipe_dir}/" .. file, library and text.shell_quote(library) })
  tables.append(
    words,
    library and not library:find "%.a$" and "-Wl,-rpath,{build}/" .. text.shell_quote(fs.parent(library))
  )
  local setup = table.concat(words, " ") .. " -lm -pthread -o {state}/driver"
  return {
    name = file,
    source = SOURCE:format(included or fs.name(header)),
    workload = WORKLOAD:format(file, setup, file, file),
  }
end

return driver
