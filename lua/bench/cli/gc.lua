local Store = require "bench.store"
local build_cache = require "bench.build.cache"
local check = require "bench.core.check"
local errors = require "bench.util.errors"
local expiry = require "bench.store.expiry"
local flags = require "bench.cli.flags"
local fs = require "bench.fs"
local log = require "bench.util.log"
local output = require "bench.cli.output"
local text = require "bench.util.text"

local gc =
  { summary = "Remove old builds, logs and artifacts, never measurements.", example = "bench gc --max-build-size 2GiB" }

---@param parser table
function gc.define(parser)
  flags.option(parser, "--max-build-size", "SIZE", "What builds may take together; 10GiB by default.", check.bytes)
  flags.option(parser, "--keep-logs", "DAYS", "How long to keep logs of failures; 7 by default.", check.whole(0))
  flags.option(parser, "--keep-artifacts", "DAYS", "How long to keep artifacts; 30 by default.", check.whole(0))
  flags.lock(parser)
  flags.store(parser)
end

---@param options table
function gc.run(options)
  local store <close> = Store.existing(options.store)
  local _ <close> = store:lock()
  local removed = build_cache.prune(store.dir, options.max_build_size)
  errors.must(fs.remove(store.dir .. "/isolated"))
  local logs, artifacts = expiry.expire(store.dir, options)
  if log.level > 0 then
    output.write(
      ("removed %s, %s and %s\n"):format(
        text.count(removed, "build"),
        text.count(logs, "log"),
        text.count(artifacts, "artifact")
      )
    )
  end
end

return gc
