-- The outlines of Python files, by their content. They are kept, since few files change from one commit to the next.
local fs = require "bench.fs"
local json = require "bench.json"
local process = require "bench.process"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

---@class bench.Outline
---@field rest string a digest of all but its functions' bodies, and its docstrings
---@field docstrings string
---@field functions { name: string, digest: string, first: integer, last: integer }[]

---@class bench.Outlines
---@field private folder string
---@field private known table<string, bench.Outline|false>
local Outlines = {}
Outlines.__index = Outlines

Outlines.SCRIPTS = system.prefix .. "/share/bench/lua/bench/footprint/python"

local TIMEOUT = 600

---@param folder string for those that are kept
---@return bench.Outlines
function Outlines.new(folder)
  return setmetatable({ folder = folder, known = {} }, Outlines)
end

---@param paths table<string, string> by the digests of their content
---@param python string the case's own interpreter, which knows its syntax
function Outlines:add(paths, python)
  -- Another Python spells the same tree in another way.
  local folder = ("%s/%s"):format(self.folder, text.sha256(fs.name(fs.realpath(python) or python)):sub(1, 8))
  local lacking = {}
  for content in pairs(paths) do
    if self.known[content] == nil then
      self.known[content] = json.decode(fs.read(folder .. "/" .. text.file_name(content)) or "") or false
      tables.append(lacking, not self.known[content] and content)
    end
  end
  if not lacking[1] then
    return
  end
  local input = json.encode(tables.map(lacking, function(content)
    return paths[content]
  end))
  local command = { python, "-I", "-B", "-W", "ignore", Outlines.SCRIPTS .. "/outline.py" }
  local made = json.decode(process.output(command, { input = input, timeout = TIMEOUT }) or "")
  fs.mkdir(folder)
  for index, outline in tables.each(made) do
    if outline then
      self.known[lacking[index]] = outline
      fs.write(folder .. "/" .. text.file_name(lacking[index]), json.encode(outline))
    end
  end
end

---@param content string
---@return bench.Outline?
function Outlines:of(content)
  return self.known[content] or nil
end

---A property's getter and setter have one name, so all functions of that name count.
---@param outline bench.Outline
---@param name string
---@return string
function Outlines.digest_of(outline, name)
  return table.concat(tables.map(outline.functions, function(one)
    return one.name == name and one.digest or nil
  end))
end

---@param outline bench.Outline
---@param line integer
---@return string? name of the function that holds it
function Outlines.function_at(outline, line)
  for _, one in ipairs(outline.functions) do
    if one.first <= line and line <= one.last then
      return one.name
    end
  end
end

return Outlines
