-- Run times of unchanged commands, in seconds and in order, for benchmarks to replay.
local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local noise = {}

noise.FOLDER = support.shared .. "/noise"

-- Those that the judge's constants were chosen on. There are none without $BENCH_SHARED.
function noise.shared()
  return tables.map(fs.list(noise.FOLDER) or {}, function(name)
    return name:find "%.txt$"
        and tables.map(text.words(fs.read(noise.FOLDER .. "/" .. name)), function(word)
          return tonumber(word) / 1e6
        end)
      or nil
  end)
end

local COMMANDS = { "sha256sum data", "awk 'BEGIN { for (i = 0; i < 60000; i++) s += i }'", "grep -c 99 data" }
local recorded

-- Recorded now, on this machine, so no constant was chosen on them.
function noise.fresh()
  if not recorded then
    local folder = support.folder({}, "noise")
    folder:sh "seq 200000 > data"
    recorded = tables.map(COMMANDS, function(command)
      return support.values(support.case(folder:json(0, { "time", "--runs", "6000", command })), "wall_time")
    end)
  end
  return recorded
end

return noise
