-- Reads a JSON file; or reads it once and writes it several times.
local json = require "bench.json"

local task, path = ...
local content = assert(require("bench.fs").read(path))
local value = assert(json.decode(content))
for _ = 1, 3 do
  assert(task == "read" and json.decode(content) or json.encode(value))
end
