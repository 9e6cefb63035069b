-- CPU time by JavaScript function, from V8's own sampler in each Node.js process and thread.
local bench = require "bench"

local fs, json, tables = bench.fs, bench.json, bench.tables

local HOOK = [[
const session = new (require("node:inspector").Session)();
const { threadId, isMainThread } = require("node:worker_threads");
let pieces = 0;
function save() {
  session.post("Profiler.stop", (error, answer) => {
    const path = `${__dirname}/profile-${process.pid}-${threadId}-${pieces++}`;
    if (!error) require("node:fs").writeFileSync(path, JSON.stringify(answer.profile));
  });
}
session.connect();
session.post("Profiler.enable");
session.post("Profiler.setSamplingInterval", { interval: 250 });
session.post("Profiler.start");
process.on("exit", save);
// A test runner ends its workers with a signal.
if (isMainThread) {
  process.once("SIGTERM", () => {
    save();
    if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
  });
}
]]

---@param frame table
---@param is_transformed boolean its lines are not those of its file
---@return string frame
---@return boolean is_own it is in none of Node's files, nor in a package's
local function spelt(frame, is_transformed)
  local path = frame.url:gsub("^file://", ""):gsub("%%(%x%x)", function(code)
    return string.char(tonumber(code, 16))
  end)
  local name = frame.functionName ~= "" and frame.functionName or "(anonymous)"
  local place = path ~= "" and (" (%s:%d)"):format(path, is_transformed and 0 or frame.lineNumber + 1) or ""
  return (name .. place):gsub(";", ","), path:find "^/" ~= nil and not path:find "/node_modules/"
end

---@param profile table as V8 writes it: a tree of calls, each with its samples
---@param stacks bench.Stacks
---@param format? string of a harness, whose own work is not in its figure
local function add_profile(profile, stacks, format)
  local nodes = tables.index(profile.nodes, "id")
  local waiting = tables.map(profile.nodes[1].children or {}, function(id)
    return { id = id }
  end)
  for _, call in ipairs(waiting) do
    local node = nodes[call.id]
    local frame, is_own = spelt(node.callFrame, format == "vitest")
    local stack = (call.stack and call.stack .. ";" or "") .. frame
    is_own = is_own or call.is_own
    if (node.hitCount or 0) > 0 and frame ~= "(idle)" and (is_own or not format) then
      stacks[stack] = (stacks[stack] or 0) + node.hitCount
    end
    for _, id in ipairs(node.children or {}) do
      table.insert(waiting, { id = id, stack = stack, is_own = is_own })
    end
  end
end

bench.profiler {
  name = "node",
  order = 10,
  suits = function(case)
    return case.wants == "cpu" and (case.language == "node" or case.format == "vitest")
  end,
  profile = function(command, case)
    local hook = case.folder .. "/hook.cjs"
    assert(fs.write(hook, HOOK))
    local options = ('--require "%s" %s'):format(hook:gsub('["\\]', "\\%0"), command.env.NODE_OPTIONS or "")
    local ok, problem = case.run(command, { NODE_OPTIONS = options })
    local stacks = {}
    for _, name in ipairs(fs.list(case.folder) or {}) do
      local profile = name:find "^profile%-" and json.decode(fs.read(case.folder .. "/" .. name) or "")
      if profile then
        add_profile(profile, stacks, case.format)
      end
    end
    return ok and stacks or nil, problem
  end,
}
