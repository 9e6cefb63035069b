-- The server's tokens. Each is 256 random bits, so a plain hash keeps it safe.
local dates = require "bench.util.dates"
local result = require "bench.core.result"
local text = require "bench.util.text"

local tokens = {}

---@param store bench.Store
---@param name string
---@param may_write boolean
---@return string? token nil if the name is taken
function tokens.add(store, name, may_write)
  local token = "bench_" .. result.new_id() .. result.new_id()
  local statement = "INSERT INTO tokens VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
  return store:value(statement, name, text.sha256(token), may_write, dates.format()) and token
end

---@param store bench.Store
---@return { name: string, may_write: integer, created: string }[]
function tokens.list(store)
  return store:query "SELECT name, may_write, created FROM tokens ORDER BY name"
end

---@param store bench.Store
---@param name string
---@return boolean revoked
function tokens.revoke(store, name)
  return store:value("DELETE FROM tokens WHERE name = ? RETURNING 1", name) ~= nil
end

---@alias bench.TokenHash { name: string, hash: string, may_write: integer }

---@param store bench.Store
---@return bench.TokenHash[]
function tokens.hashes(store)
  return store:query "SELECT name, hash, may_write FROM tokens"
end

---Every byte of every hash is looked at, so the time says nothing of how near a guess came.
---@param hashes bench.TokenHash[]
---@param token string
---@return bench.TokenHash?
function tokens.find(hashes, token)
  local hash, found = text.sha256(token), nil
  for _, row in ipairs(hashes) do
    local difference = 0
    for at = 1, #hash do
      difference = difference | hash:byte(at) ~ row.hash:byte(at)
    end
    found = difference == 0 and row or found
  end
  return found
end

return tokens
