-- CPU time by Lua function, from a hook in the interpreter: for a script, or for a workload's `run`.
local bench = require "bench"

local fs = bench.fs

-- It runs in Lua 5.2 and later. The hook counts instructions, and the clock says what they took.
local HOOK = [[
local folder, spent, last = os.getenv "BENCH_PROFILE_FOLDER", {}, os.clock()
local function hook()
  local taken, names = os.clock() - last, {}
  for level = 2, 64 do
    local about = debug.getinfo(level, "Sn")
    if not about then break end
    if about.what ~= "C" then
      local name = about.what == "main" and "main chunk" or about.name or "function at line " .. about.linedefined
      local file = about.source:match "^@(.*)" or about.short_src
      table.insert(names, 1, (("%s (%s:%d)"):format(name, file, about.linedefined):gsub("[;\n]", ",")))
    end
  end
  local stack = table.concat(names, ";")
  spent[stack], last = (spent[stack] or 0) + taken, os.clock()
  debug.sethook(hook, "", EVERY + math.floor(last * 1e6) % EVERY) -- a fixed count could keep step with a loop
end
local function finish()
  debug.sethook()
  local out = assert(io.open(folder .. "/samples", "a"))
  for stack, seconds in pairs(spent) do
    out:write(("%.9f %s\n"):format(seconds, stack)):flush()
  end
  out:close()
  spent = {}
end
for _, name in ipairs { "create", "wrap" } do
  local plain = coroutine[name]
  coroutine[name] = function(body)
    return plain(function(...) debug.sethook(hook, "", EVERY) return body(...) end)
  end
end
local exit = os.exit
os.exit = function(...) finish() exit(...) end
debug.getregistry().bench_profile = setmetatable({}, { __gc = finish })
debug.sethook(hook, "", EVERY)
return finish
]]

bench.profiler {
  name = "lua",
  order = 10,
  suits = function(case)
    return case.wants == "cpu" and case.language == "lua"
  end,
  profile = function(command, case)
    local script, every = case.folder .. "/hook.lua", math.max(math.floor(case.seconds * 20000), 1000)
    assert(fs.write(script, (HOOK:gsub("EVERY", tostring(every)))))
    local ok, problem =
      case.run(command, { LUA_INIT = "@" .. script, BENCH_LUA_PROFILER = script, BENCH_PROFILE_FOLDER = case.folder })
    local samples, stacks = fs.read(case.folder .. "/samples"), {}
    for spent, stack in (samples or ""):gmatch "(%S+) ([^\n]+)\n" do
      stacks[stack] = (stacks[stack] or 0) + tonumber(spent)
    end
    return ok and samples and stacks or nil, problem or "no Lua ran its LUA_INIT to the end; leave out -E"
  end,
}
