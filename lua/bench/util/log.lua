-- Progress and warnings, on standard error.
local system = require "bench.host.system"
local text = require "bench.util.text"

---@class bench.log
local log = {}

---0 with -q, 1 by default, 2 with -v, 3 with -vv.
log.level = 1

---Whether standard error can show a line that is drawn again and again.
log.live = system.terminal_width(2) ~= nil and os.getenv "TERM" ~= "dumb"

local status_shown = false

---Draws the one line that the next message replaces. An empty one clears it.
---@param line string
function log.status(line)
  if log.live and log.level > 0 and (status_shown or line ~= "") then
    local width = system.terminal_width(2) or 0
    io.stderr:write("\r\27[K" .. text.shorten(line, (width > 1 and width or 80) - 1))
    status_shown = line ~= ""
  end
end

---@param level integer
---@param prefix string
---@return fun(format: string, ...: any)
local function writer(level, prefix)
  return function(format, ...)
    if log.level >= level then
      log.status ""
      io.stderr:write(prefix .. text.harmless(text.redact(format:format(...))) .. "\n")
    end
  end
end

log.error = writer(0, "bench: ")
---A warning that -q does not hide.
log.alert = writer(0, "warning: ")
log.warn = writer(1, "warning: ")
log.info = writer(1, "")
log.detail = writer(2, "")

return log
