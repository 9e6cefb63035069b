-- Starts `bench serve` in a folder, until the `<close>` variable goes out of scope.
local http = require "bench.http"
local process = require "bench.process"
local support = require "support"

return function(folder, flags)
  local said = support.folder()
  local command = 'echo $$ > "$SAID/pid"; exec "$BENCH" serve --port 0 > "$SAID/out" ' .. (flags or "")
  local job = process.start(command, { cwd = folder.path, env = { SAID = said.path, BENCH = process.bench } })
  support.eventually(function()
    assert(not job:wait(0), "the server ended")
    return (said:read "out" or ""):find "\n"
  end)
  local server = { url = said:read("out"):match "https?://%S+", job = job, pid = said:read "pid" }
  function server.ask(path, request, token)
    request = request or {}
    request.url, request.headers =
      server.url .. path, request.headers or { Authorization = token and "Bearer " .. token }
    return assert(http.request(request))
  end
  return setmetatable(server, {
    __close = function()
      job:stop()
    end,
  })
end
