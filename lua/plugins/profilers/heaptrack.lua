-- The heap at its peak, by the function that allocated. It sees one process, and is quick.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

bench.profiler {
  name = "heaptrack",
  order = 20,
  suits = function(case)
    return case.wants == "memory" and case.is_direct
  end,
  profile = function(command, case)
    local program = bench.process.which "heaptrack"
    if not program then
      return nil, "heaptrack is not installed (the package is heaptrack)"
    end
    local own = command[1]:find "/" and fs.absolute(command[1], command.cwd)
      or bench.process.which(command[1], command.env.PATH)
    if not (fs.read(own or "", 4096) or ""):find "/ld%-" then
      return nil, "it would wait for ever on a program that is linked statically"
    end
    -- Its script cuts a path at each space, and with a display it opens its window afterwards.
    local folder = assert(fs.temporary_folder "/tmp")
    local _ <close> = setmetatable({}, {
      __close = function()
        fs.remove(folder)
      end,
    })
    local ok, problem =
      case.run(tables.flatten(program, "-o", folder .. "/heap", command), { DISPLAY = false, WAYLAND_DISPLAY = false })
    local recorded = tables.filter(fs.list(folder) or {}, function(name)
      return name:find "^heap%."
    end)[1]
    if not (ok and recorded) then
      return nil, problem or "it wrote no file"
    end
    local printer = text.words "heaptrack_print -p0 -a0 -T0 --flamegraph-cost-type peak -F stacks -f"
    local printed, print_problem = bench.process.output(tables.flatten(printer, recorded), { cwd = folder })
    local stacks = {}
    for stack, bytes in (fs.read(folder .. "/stacks") or ""):gmatch "([^\n]*); (%d+)\n" do
      -- It names a file without its folder, and no line.
      stack = stack:gsub(" %(([^();]+%.%a+)%)%f[;%z]", " (%1:0)"):gsub("0x%x+", "[unknown]")
      stacks[stack] = (stacks[stack] or 0) + tonumber(bytes)
    end
    return printed and stacks or nil, print_problem or { unit = "B", least = 64 << 10 }
  end,
}
