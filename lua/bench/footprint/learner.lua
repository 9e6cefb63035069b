-- Learns footprints on one build, from runs under strace that are not timed.
local Outlines = require "bench.footprint.outlines"
local States = require "bench.footprint.states"
local errors = require "bench.util.errors"
local footprints = require "bench.footprint"
local fs = require "bench.fs"
local rounds = require "bench.measure.rounds"
local side_by_side = require "bench.measure.side_by_side"
local system = require "bench.host.system"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local trace = require "bench.footprint.trace"
local tracing = require "bench.build.tracing"
local workers = require "bench.measure.workers"

---What one stretch of a trace adds to a footprint.
---@class bench.Tracks
---@field parts bench.FootprintPart[]
---@field modules table<string, boolean> the names of the Python files that count by their functions
---@field python? string
---@field reads_docstrings? boolean
---@field misses_functions? boolean
---@field doubt? string

---@class bench.Learner
---@field private settings bench.MeasureSettings
---@field private store_dir string
---@field private build bench.Build
---@field private states bench.States
---@field private own_files table<string, any> the names of the commit's files, without their folders
---@field private folder string
---@field private written table<string, boolean> by any run so far
---@field private suite? string of the last case
---@field private inherited bench.Tracks what earlier cases of that suite did for the later ones
---@field private has table<string, boolean> the entries among that
---@field private reader bench.TraceReader
local Learner = {}
Learner.__index = Learner

local MOST_ENTRIES = 100000
local OWN_CODE = fs.absolute(system.prefix .. "/share/bench/lua") .. "/"
-- These are no commit's doing, and most change all the time.
local MACHINE = text.words "^/proc/ ^/sys/ ^/dev/ ^/run/ ^/var/run/ ^/etc/"

---@param fields table its settings, store_dir, build, states and own_files
---@return bench.Learner
function Learner.new(fields)
  fields.build = tables.merge(fields.build, { is_traced = true })
  fields.folder, fields.written = workers.new_folder(fields.store_dir), {}
  return setmetatable(fields, Learner)
end

function Learner:close()
  workers.release_traced(self.build)
  fs.remove(self.folder)
end
Learner.__close = Learner.close

---@private
---@param path string
---@return boolean
function Learner:matters(path)
  for name in path:gmatch "[^/]+" do
    if States.LEFTOVERS[name] then
      return false
    end
  end
  if text.starts_with(path .. "/", self.build.dir .. "/") then
    return true
  end
  for _, pattern in ipairs(MACHINE) do
    if path:find(pattern) then
      return false
    end
  end
  local is_benchs = text.starts_with(path, self.store_dir .. "/") or text.starts_with(path, OWN_CODE)
  return not is_benchs and not self.written[path]
end

---@private
---@param paths table<string, any>
---@return string[] names of those that matter, and of the files that they lead to
function Learner:names_of(paths)
  local names = {}
  for path in pairs(paths) do
    local real = fs.realpath(path) or path
    local is_own_code = text.starts_with(real, OWN_CODE)
    for _, one in ipairs(is_own_code and {} or { path, real }) do
      names[self.states:name_of(one)] = self:matters(one) or nil
    end
  end
  return tables.keys(names)
end

---@param name string
---@return boolean
local function is_inside(name)
  return name:sub(1, 1) == "."
end

---Other people's packages count whole, since they seldom change and are large.
---@private
---@param seen bench.Seen
---@param tracks bench.Tracks gains the modules
---@return string[] entries for Python's modules and functions
function Learner:python_entries(seen, tracks)
  local states, entries = self.states, {}
  local paths = tables.filter(tables.keys(tracks.python and seen.ran or {}), function(path)
    return path:find "%.py$" and self.own_files[fs.name(path)] and not seen.written[path]
  end)
  local names = tables.map(paths, function(path)
    return states:name_of(path)
  end)
  if names[1] then
    states:outline_all(names, tracks.python --[[@as string]])
  end
  for index, name in ipairs(names) do
    local path, outline = paths[index], states:outline(name)
    if outline and seen.imported[path] and seen.ran[path][0] then
      tracks.modules[name] = true
      table.insert(entries, "module " .. name)
    end
    for line in pairs(outline and seen.ran[path] or {}) do
      local found = Outlines.function_at(outline --[[@as bench.Outline]], line)
      tables.append(entries, found and ("def %s %s"):format(found, name))
    end
  end
  return entries
end

---@private
---@param seen bench.Seen
---@param tracks bench.Tracks gains a doubt
---@return string[] entries
function Learner:file_entries(seen, tracks)
  local entries, glanced = {}, tables.merge(seen.looked)
  for path in pairs(seen.written) do
    glanced[path] = nil
  end
  for _, name in ipairs(self:names_of(tables.merge(seen.read, seen.imported))) do
    if name:find "/%.git/" or self.states:may_read_commit(self.states:path_of(name)) then
      tracks.doubt = "it may read the commit's id, through " .. name:gsub("^%./", "")
    end
  end
  for _, name in ipairs(self:names_of(tables.merge(glanced, seen.imported))) do
    local is_module = tracks.modules[name] or self.inherited.modules[name]
    tables.append(entries, not is_module and not name:find "/%.git/" and "file " .. name)
  end
  for _, name in ipairs(self:names_of(seen.read)) do
    table.insert(entries, "file " .. name)
  end
  -- What a folder outside the build holds is the same for both sides, and changes for many other reasons.
  for kind, paths in pairs { folder = seen.listed, modules = seen.searched } do
    for _, name in ipairs(self:names_of(paths)) do
      tables.append(entries, is_inside(name) and kind .. " " .. name)
    end
  end
  return entries
end

---@private
---@return string content of the trace since the last call
function Learner:take_trace()
  local path = self.folder .. "/trace"
  local content = fs.read(path) or ""
  errors.must(io.open(path, "w")):close() -- a worker's strace has it open, and goes on at its end
  return content
end

---@private
---@param content string of a trace
---@return bench.Tracks
---@return bench.Seen
function Learner:tracks_in(content)
  local seen = trace.read(self.reader, content:gmatch "[^\n]+")
  for written in pairs(seen.written) do
    self.written[written] = true
  end
  self.states:forget(seen.written)
  local tracks = { modules = {}, reads_docstrings = seen.reads_docstrings, misses_functions = seen.misses_functions }
  tracks.doubt, tracks.python = seen.doubt, seen.python and self.states:name_of(seen.python) or self.inherited.python
  local entries = tables.extend(self:python_entries(seen, tracks), self:file_entries(seen, tracks))
  if #entries > MOST_ENTRIES then
    entries, tracks.doubt = {}, ("it uses more than %d files"):format(MOST_ENTRIES)
  end
  tracks.parts = footprints.parts_of(
    self.states,
    tables.filter(entries, function(entry)
      return not self.has[entry]
    end)
  )
  return tracks, seen
end

---@param earlier bench.Tracks
---@param later bench.Tracks
---@return bench.Tracks
local function joined(earlier, later)
  local modules = next(later.modules) and tables.merge(earlier.modules, later.modules) or earlier.modules
  return tables.merge(earlier, later, { parts = tables.flatten(earlier.parts, later.parts), modules = modules })
end

---@private
---@param tracks bench.Tracks that hold for all later cases of the suite too
function Learner:hand_down(tracks)
  self.inherited = joined(self.inherited, tracks)
  for _, part in ipairs(tracks.parts) do
    for entry in pairs(part.states) do
      self.has[entry] = true
    end
  end
end

---@private
---@param runner bench.Runner
---@param gives_up? number
---@return string? doubt
---@return string? loading the trace of its worker, up to the first turn
function Learner:run(runner, gives_up)
  local doubt, loading = nil, nil
  ---@param words string[]
  ---@param options bench.ProcessOptions
  local function adjust(words, options)
    local env = options.env --[[@as table]]
    doubt = States.mentions_commit(table.concat(words, " ")) and "it may read the commit's id" or doubt
    self.reader.folders[options.cwd] = true
    env.PYTHONPATH = table.concat(tables.flatten(Outlines.SCRIPTS, env.PYTHONPATH or nil), ":")
    env.BENCH_FOOTPRINT_BUILD = self.build.dir
  end
  local following <close> = tracing.follow(self.folder .. "/trace", trace.FLAGS, adjust)
  if not following then
    return "strace cannot follow it"
  end
  function runner.on_use(field)
    doubt = ("a function of the recipe reads its %s"):format(field)
  end
  rounds.run({ runner }, {
    warmup = runner.case.workload.timing ~= false and 1 or 0, -- a second run may take other ways than the first
    timed = false,
    is_traced = true,
    gives_up = gives_up,
    on_loaded = function()
      loading = runner.worker and runner.case.workload.forks and self:take_trace() or nil
    end,
    go_on = function(done)
      return done < 1
    end,
  })
  if not loading or runner.is_given_up then
    workers.stop_traced() -- it would not do again for the next case what it has done for this one
  end
  doubt = runner.is_given_up and "the time limit leaves no time to learn what it uses" or doubt
  return runner.result.failure and "it failed under strace: " .. runner.result.failure.message or doubt, loading
end

---@param case bench.Case
---@param tracks bench.Tracks
---@return string[] entries that the trace does not give
local function further_entries(case, tracks)
  local entries = tables.map(tables.listed(case.workload.inputs or {}), function(glob)
    return "glob " .. glob:gsub("^%./", "")
  end)
  local kind = tracks.misses_functions and "file " or tracks.reads_docstrings and "docstrings "
  for name in pairs(kind and tracks.modules or {}) do
    table.insert(entries, kind .. name)
  end
  return entries
end

---@param case bench.Case
---@param gives_up? number the moment at which a first run that has not ended is stopped
---@return bench.Footprint footprint with only what the run has shown
function Learner:learn(case, gives_up)
  if not case.suite or case.suite ~= self.suite then
    workers.release_traced(self.build)
    self.suite, self.inherited, self.has = case.suite, { parts = {}, modules = {} }, {}
  end
  if not workers.has_traced() then
    self.reader = trace.reader(self.build.dir)
  end
  local conditions = { settings = self.settings, store_dir = self.store_dir, repeats = true }
  local runner = side_by_side.runner(conditions, { case = case, build = self.build, role = "head" }, self.build)
  local doubt, loading = self:run(runner, gives_up)
  if loading then
    self:hand_down((self:tracks_in(loading)))
  end
  local own, seen = self:tracks_in(self:take_trace())
  local all, shared = joined(self.inherited, own), runner.place and runner.place.values.shared
  for path in pairs(shared and seen.written or {}) do
    if text.starts_with(path, shared .. "/") and fs.exists(path) then
      self:hand_down(own) -- later cases find there what this one has prepared
      break
    end
  end
  doubt = all.doubt or doubt
  local parts = doubt and {} or tables.extend(all.parts, footprints.parts_of(self.states, further_entries(case, all)))
  return { case = case.name, parts = parts, python = all.python, doubt = doubt }
end

return Learner
