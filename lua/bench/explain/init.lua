-- Makes an explanation of two sides' profiles, and the files that go with it.
local causes = require "bench.explain.causes"
local errors = require "bench.util.errors"
local flame_graph = require "bench.explain.flame_graph"
local fs = require "bench.fs"
local profiles = require "bench.explain.profile"
local tables = require "bench.util.tables"

local explain = {}

---@class bench.Profiler
---@field name string
---@field profile? fun(command: bench.ProfiledCommand, case: bench.ProfiledCase): bench.Stacks?, bench.ProfileFacts|string|nil or nil and the problem
---@field suits? fun(case: bench.ProfileSubject): any without it, it suits every case
---@field order? integer those that suit are tried from the lowest; 0 by default
---@field exact? boolean one profile of each side says all
---@field detect? fun(input: bench.Input): any
---@field read? fun(input: bench.Input): bench.Stacks, bench.ProfileFacts?

---@class bench.ProfileFacts
---@field unit? string of the weights. Without one they are shares of the metric
---@field metric? string what a file counts
---@field least? number the smallest difference that is worth a line
---@field note? string

---@param found bench.Differences
---@param functions bench.Function[]
---@return string? advice
local function advice_on_symbols(found, functions)
  local nameless, most = {}, nil
  for stack, weight in pairs(found.head) do
    local program = functions[stack[#stack]].name:match "^%[([^/].*)%]$"
    if program and not tables.contains({ "kernel", "vdso", "unknown" }, program) then
      nameless[program] = (nameless[program] or 0) + weight
      most = nameless[program] > (nameless[most] or 0) and program or most
    end
  end
  return most
      and nameless[most] > profiles.total(found.head) / 5
      and ("%s has no symbols. Build it without -s or strip, and with -g for files and lines"):format(most)
    or nil
end

---@param pairs_ bench.ProfilePairs
---@param fields table its case, metric, method and unit, and any notes
---@param is_touched? fun(one: bench.Function): boolean
---@return bench.Explanation explanation
---@return bench.Differences differences
function explain.compare(pairs_, fields, is_touched)
  local found = causes.find(pairs_, is_touched)
  local notes = tables.flatten(fields.notes, advice_on_symbols(found, pairs_.functions))
  local explanation = tables.merge(fields, {
    causes = found.causes,
    base = profiles.total(found.base),
    head = profiles.total(found.head),
    unexplained = found.unexplained,
    pairs = #pairs_.base,
  })
  explanation.notes = notes[1] and notes
  return explanation, found
end

---@param explanation bench.Explanation
---@param found bench.Differences
---@param functions bench.Function[]
---@param folder string
---@return string[] names of the files, the flame graph first
function explain.write(explanation, found, functions, folder)
  local factor = explanation.unit == "s" and 1e9 or 1
  local files = {
    {
      "flame-graph.html",
      flame_graph(explanation.case .. " " .. explanation.metric, found, functions, explanation.unit),
    },
    { "base.folded", profiles.folded(found.base, functions, factor) },
    { "head.folded", profiles.folded(found.head, functions, factor) },
  }
  return tables.map(files, function(file)
    errors.must(fs.write(folder .. "/" .. file[1], file[2]))
    return file[1]
  end)
end

return explain
