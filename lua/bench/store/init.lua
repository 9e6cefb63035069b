-- The store: a folder with the database, builds, datasets and logs.
local db = require "bench.db"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local git = require "bench.git"
local lock = require "bench.core.lock"
local log = require "bench.util.log"
local process = require "bench.process"
local schema = require "bench.store.schema"
local secrets = require "bench.util.secrets"
local tables = require "bench.util.tables"

---@class bench.Store
---@field dir string
---@field path string of the database
---@field private database bench.Database
---@field private memos? table<string, table>
---@field private patience number seconds to wait while another process holds the database
local Store = {}
Store.__index = Store

---@param given? string from --store
---@param folder? string the recipe's; the current one by default
---@return string dir
function Store.locate(given, folder)
  given = given or os.getenv "BENCH_STORE"
  if given and given ~= "" then
    return fs.absolute(given)
  end
  folder = folder or fs.absolute "."
  return (git.top(folder) or folder):gsub("/$", "") .. "/.bench"
end

---@param dir string
---@return boolean
function Store.exists(dir)
  return fs.exists(dir .. "/results.db")
end

local BUSY = "database is locked"
local OWN_FOLDERS = { "artifacts", "builds", "cache", "datasets", "isolated", "logs", "repos", "tmp" }

---A folder that holds other things keeps them: git still sees them, and bench never clears them.
---@param dir string
local function make(dir)
  local names, ignored = fs.list(dir) or {}, "*\n"
  for _, name in ipairs(names) do
    if tables.contains(OWN_FOLDERS, name) and not Store.exists(dir) and fs.read(dir .. "/.gitignore") ~= "*\n" then
      errors.usage('%s cannot become a store: it has a "%s" of its own. Name an empty folder', dir, name)
    elseif not name:find "^%.gitignore" then
      ignored = "/results.db*\n/lock\n/lock.queue\n/.gitignore\n/" .. table.concat(OWN_FOLDERS, "/\n/") .. "/\n"
    end
  end
  local made, problem = fs.mkdir(dir)
  if made and not fs.exists(dir .. "/.gitignore") then
    made, problem = fs.write(dir .. "/.gitignore", ignored)
  end
  errors.must(made, problem and "cannot make the store: " .. problem)
end

---Opens a store, and makes it if need be.
---@param dir string
---@param in_memory? boolean the folder gets no database
---@param patience? number seconds to wait while another process holds it; a minute by default
---@return bench.Store
function Store.open(dir, in_memory, patience)
  if not Store.exists(dir) then
    make(dir)
  end
  dir = fs.absolute(dir)
  local path = in_memory and ":memory:" or dir .. "/results.db"
  local fields = { dir = dir, path = path, database = errors.must(db.open(path)), patience = patience or 60 }
  local store = setmetatable(fields, Store)
  local ok, raised = errors.catch(function()
    store:exec("PRAGMA busy_timeout = " .. (patience == 0 and 0 or 500)) -- SQLite's own wait is deaf to signals
    store:exec "PRAGMA cache_size = -32000" -- KiB; each series is written to a page of its own
    schema.migrate(store)
  end)
  if not ok then
    store:close()
    error(raised)
  end
  return store
end

---Opens a store for a command that has no use for an empty one.
---@param given? string from --store
---@param folder? string the recipe's
---@return bench.Store
function Store.existing(given, folder)
  local dir = Store.locate(given, folder)
  if not Store.exists(dir) then
    errors.usage("there is no store at %s. Run a recipe first, or name the store with --store", dir)
  end
  return Store.open(dir)
end

---@return boolean is_awaited another bench is waiting to work in it
function Store:is_awaited()
  return lock.is_awaited(self.dir .. "/lock")
end

---Waits until no other bench works in the store, then clears what a killed one left.
---@return file*? lock hold it in a `<close>` variable
function Store:lock()
  local held = lock.take(self.dir .. "/lock", "the store")
  if held then
    fs.remove(self.dir .. "/tmp")
  end
  return held
end

---Calls the database, and again for as long as it is busy.
---@private
---@param call function
---@param ... any
---@return any answer
function Store:persist(call, ...)
  local answer, problem = call(self.database, ...)
  local began = problem == BUSY and process.now()
  if began and self.patience > 60 then
    log.info("waiting for %s, which another process is using", self.path)
  end
  while problem == BUSY and process.now() - began < self.patience do
    process.sleep(0.05)
    process.check_interrupt()
    answer, problem = call(self.database, ...)
  end
  return answer or errors.must(nil, self.path .. ": " .. problem)
end

---@param statements string one, unless a transaction is open
function Store:exec(statements)
  self:persist(self.database.exec, statements)
end

---All that enters the database passes here or through repeat_for, and leaves its secrets behind.
---@param statement string
---@param ... any
---@return table[] rows
function Store:query(statement, ...)
  local values = table.pack(...)
  secrets.hide_each(values, values.n)
  return self:persist(self.database.query, statement, table.unpack(values, 1, values.n))
end

---Runs one statement for each of many rows. Call it within a transaction.
---@param statement string
---@param values any[] those of the first row, then those of the second, and so on
---@param count integer of the values, of which some may be nil
function Store:repeat_for(statement, values, count)
  secrets.hide_each(values, count)
  local ok, problem = self.database:repeat_for(statement, values, count)
  errors.must(ok, problem and self.path .. ": " .. problem)
end

---@param statement string
---@param ... any
---@return any value the only column of the first row
function Store:value(statement, ...)
  local _, value = next(self:query(statement, ...)[1] or {})
  return value
end

---All or nothing. The default journal is kept: a write-ahead log fails on network file systems.
---@param work function is given the store
---@param kind? "DEFERRED" for reading
---@return any outcome of the work
function Store:transaction(work, kind)
  self:exec("BEGIN " .. (kind or "IMMEDIATE"))
  self.memos = {}
  local _ <close> = errors.finally(function()
    self.memos = nil
    self.database:exec "ROLLBACK" -- nothing is left to roll back after the commit
  end)
  local outcome = work(self)
  self:exec "COMMIT"
  return outcome
end

---@param name string
---@return table memo a table that lasts until the transaction ends, which may take back what it knows
function Store:memo(name)
  local memos = self.memos or {}
  memos[name] = memos[name] or {}
  return memos[name]
end

---For work that is not worth waiting for, if another process is writing.
---@param work function is given the store
---@param ... any
---@return boolean ok
---@return any outcome or the error
function Store:try(work, ...)
  local patience = self.patience
  self.patience = 0
  local _ <close> = errors.finally(function()
    self.patience = patience
  end)
  return errors.catch(work, self, ...)
end

---A transaction that outgrows its memory keeps readers out until it ends.
---@param bytes integer that it may hold first
function Store:hold_in_memory(bytes)
  self:exec(("PRAGMA cache_spill = -%d"):format(math.max(bytes >> 10, 32000)))
end

function Store:close()
  self.database:close()
end
Store.__close = Store.close

return Store
