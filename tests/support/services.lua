-- Starts services.py in a folder of its own, until the `<close>` variable goes out of scope.
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

return function(with_tls)
  local folder, command = support.folder(), { "python3", support.root .. "/tests/support/services.py" }
  if with_tls then
    folder:sh "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=spec -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    tables.extend(command, { "cert", "key" })
  end
  local job = process.start(command, { cwd = folder.path, stdout = folder.path .. "/port" })
  support.eventually(function()
    return (folder:read "port" or ""):find "\n"
  end)
  local service = { folder = folder, token = "s3cret-token" }
  service.url = (with_tls and "https" or "http") .. "://127.0.0.1:" .. folder:lines("port")[1]
  function service.requests(method)
    return tables.filter(tables.map(folder:lines "requests.jsonl", json.decode), function(request)
      return not method or request.method == method
    end)
  end
  function service.comments()
    return json.decode(folder:read "comments.json" or "[]")
  end
  function service.issues()
    return json.decode(folder:read "issues.json" or "[]")
  end
  function service.fail(...)
    folder:write { faults = table.concat({ ... }, "\n") }
  end
  return setmetatable(service, {
    __close = function()
      job:stop()
    end,
  })
end
