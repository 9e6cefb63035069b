-- A profile: the weight of each call stack, with the functions' names made the same in every run.
local process = require "bench.process"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local profiles = {}

---Weights by stack. A stack is its frames from the outermost inwards, with ";" between them. A frame is a
---name, or "name (file:line)".
---@alias bench.Stacks table<string, number>

---@class bench.Function
---@field name string
---@field file? string
---@field line? integer

---The functions of the profiles that are compared. A stack is then a list of their numbers.
---@class bench.Functions
---@field list bench.Function[]
---@field private numbers table<string, integer> by name and file
---@field private by_frame table<string, integer>
---@field private stacks table<string, integer[]> one table for each stack
local Functions = {}
Functions.__index = Functions

---@alias bench.Profile table<integer[], number>

---@return bench.Functions
function profiles.functions()
  return setmetatable({ list = {}, numbers = {}, by_frame = {}, stacks = {} }, Functions)
end

local demangled = {}

---@param names string[]
local function demangle(names)
  local output = names[1]
    and process.output({ "c++filt", "--no-params", "--no-verbose" }, { input = table.concat(names, "\n") .. "\n" })
  local lines = text.split(output or "", "\n")
  for index, name in ipairs(names) do
    demangled[name] = #lines == #names and lines[index] or name
  end
end

---@param name string
---@return string name without what a compiler adds to its copies of a function
local function plain(name)
  name = (demangled[name] or name):gsub("::h%x%x%x%x%x%x%x%x%x%x%x%x%x%x%x%x$", ""):gsub(" %[clone [^]]*]", "")
  for suffix in ("isra constprop part cold lto_priv llvm"):gmatch "%S+" do
    name = name:gsub("(.)%." .. suffix .. "%f[^%w_][%w.]*$", "%1")
  end
  return text.shorten(name:gsub("@@?GLIBC.*", ""):gsub(";", ","), 500)
end

---@param frame string
---@return string name
---@return string? file
---@return integer? line
local function parts_of(frame)
  local name, file, line = frame:match "^(.-) %((.+):(%d%d?%d?%d?%d?%d?%d?)%)$"
  return name or frame, file, line and line ~= "0" and math.tointeger(tonumber(line)) or nil
end

---@private
---@param frame string
---@param root? string
---@return integer number
function Functions:number_of(frame, root)
  local name, file, line = parts_of(root and frame:gsub(text.escape_pattern(root .. "/"), "") or frame)
  while file and (file:find "^%./" or file:find "/%./" or file:find "[^/.][^/]*/%.%./") do
    file = file:gsub("^%./", ""):gsub("/%./", "/"):gsub("[^/.][^/]*/%.%./", "", 1)
  end
  name, file = plain(name), file and text.shorten(file, 500)
  local key = name .. "\0" .. (file or "")
  self.numbers[key] = self.numbers[key] or #self.list + 1
  -- The head's profile comes last, and its lines are those that a reader wants.
  self.list[self.numbers[key]] = { name = name, file = file, line = line }
  return self.numbers[key]
end

---@param stacks bench.Stacks
---@param root? string the folder of the build, which is left out of paths
---@return bench.Profile
function Functions:take(stacks, root)
  local frames, mangled, profile = {}, {}, {}
  for stack in pairs(stacks) do
    for frame in stack:gmatch "[^;]+" do
      frames[frame] = true
    end
  end
  for frame in pairs(frames) do
    local name = frame:find "^_[ZR]" and parts_of(frame)
    tables.append(mangled, name and not demangled[name] and name:find "^[%w_.$]+$" and name)
  end
  demangle(mangled)
  for _, frame in ipairs(tables.keys(frames)) do
    frames[frame] = self.by_frame[frame] or self:number_of(frame:sub(1, 4096), root)
    self.by_frame[frame] = frames[frame]
  end
  for stack, weight in pairs(stacks) do
    local numbers = {}
    for frame in stack:gmatch "[^;]+" do
      tables.append(numbers, frames[frame] ~= numbers[#numbers] and frames[frame]) -- recursion is one frame
    end
    local key = table.concat(numbers, " ")
    self.stacks[key] = self.stacks[key] or numbers
    if numbers[1] and weight > 0 then
      profile[self.stacks[key]] = (profile[self.stacks[key]] or 0) + weight
    end
  end
  return profile
end

---@param profile bench.Profile
---@return number
function profiles.total(profile)
  local sum = 0
  for _, weight in pairs(profile) do
    sum = sum + weight
  end
  return sum
end

---@param list bench.Profile[]
---@return bench.Profile
function profiles.mean(list)
  local mean = {}
  for _, profile in ipairs(list) do
    for stack, weight in pairs(profile) do
      mean[stack] = (mean[stack] or 0) + weight / #list
    end
  end
  return mean
end

---@param profile bench.Profile
---@param factor number
---@return bench.Profile
function profiles.scaled(profile, factor)
  local scaled = {}
  for stack, weight in pairs(profile) do
    scaled[stack] = weight * factor
  end
  return scaled
end

---@param profile bench.Profile
---@param functions bench.Function[]
---@param factor number that makes whole numbers of its weights
---@return string text as flame graph tools read it
function profiles.folded(profile, functions, factor)
  local lines = {}
  for stack, weight in pairs(profile) do
    local names = tables.map(stack, function(number)
      return functions[number].name
    end)
    tables.append(lines, weight * factor >= 0.5 and ("%s %.0f\n"):format(table.concat(names, ";"), weight * factor))
  end
  table.sort(lines)
  return table.concat(lines)
end

return profiles
