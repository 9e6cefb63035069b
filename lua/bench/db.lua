-- bench.db: SQLite.
local host = require "bench.host.db"

---@class bench.db
local db = {}

---@class bench.Database
---@field exec fun(self: bench.Database, statements: string): boolean?, string?
---@field query fun(self: bench.Database, statement: string, ...: any): table[]?, string?
---@field repeat_for fun(self: bench.Database, statement: string, values: any[], count: integer): boolean?, string?
---@field close fun(self: bench.Database)

---@param path string
---@param options? { read_only?: boolean }
---@return bench.Database? database
---@return string? problem
function db.open(path, options)
  local database, problem = host.open(path, options and options.read_only)
  if not database then
    return nil, path .. ": " .. problem
  end
  database:exec "PRAGMA busy_timeout = 60000"
  return database
end

return db
