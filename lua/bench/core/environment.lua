-- The names of machines, and what differs between two results besides their commits: the machine and the toolchain.
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local environment = {}

---Never the host's name: on CI that changes with every job.
---@param about table from machine.describe
---@return string name of a machine that was given none
function environment.default_name(about)
  local model = about.cpu:lower():gsub("%(r%)", ""):gsub("%(tm%)", ""):gsub("%d+%-core", ""):gsub("processor", "")
  local name = ("%s %dc %s"):format(model:gsub(" cpu", ""):gsub("@.*", ""), about.cores, about.system:lower())
  return (text.trim(name):gsub("[^%w]+", "-"))
end

---Machines that no one has named stand in for each other, as those of a CI service do, if they run the same programs.
---@param name string of an environment
---@param about? bench.Machine
---@return string pool the same for environments that share their work
function environment.pool(name, about)
  if about and about.cpu and about.cores and about.system and name == environment.default_name(about) then
    return ("any %s machine"):format(about.architecture)
  end
  return name
end

---@param before? table from machine.describe
---@param now table
---@return string? words on what differs
function environment.machine_change(before, now)
  local changes = {}
  for name in ("cpu cores memory kernel distribution governor"):gmatch "%S+" do
    local old, new = (before or {})[name], now[name]
    local is_known = type(old) == type(new) and (type(new) == "string" or type(new) == "number")
    -- What the kernel keeps for itself varies a little from boot to boot.
    if is_known and name == "memory" and math.abs(old / new - 1) > 0.05 then
      changes[#changes + 1] = ("memory %s → %s"):format(units.format(old, "B"), units.format(new, "B"))
    elseif is_known and name ~= "memory" and old ~= new then
      changes[#changes + 1] = ("%s %s → %s"):format(name, old, new)
    end
  end
  return changes[1] and table.concat(changes, ", ")
end

---A project's `metadata` may name its compiler too.
---@param subject bench.Result
---@return table<string, any>
local function toolchain_of(subject)
  local about = subject.metadata or {}
  return tables.merge({ compiler = about.compiler, toolchain = about.toolchain }, subject.toolchain)
end

---@param before bench.Result
---@param after bench.Result
---@return string[] names of the tools that are known to differ
function environment.changed_tools(before, after)
  local old, new = toolchain_of(before), toolchain_of(after)
  return tables.filter(tables.keys(tables.merge(old, new)), function(name)
    local is_set_anew = name:find "^%$" and before.toolchain and after.toolchain
    return old[name] ~= new[name] and (is_set_anew or type(old[name]) == "string" and type(new[name]) == "string")
  end)
end

---@param before bench.Result
---@param after bench.Result
---@return string? words nil if nothing is known to differ
function environment.change(before, after)
  local tools, words = environment.changed_tools(before, after), {}
  local machine = environment.machine_change(before.machine, after.machine or {})
  tables.append(words, machine and ("the machine changed (%s)"):format(machine))
  tables.append(words, tools[1] and ("the toolchain changed (%s)"):format(text.some(tools)))
  return words[1] and table.concat(words, " and ")
end

return environment
