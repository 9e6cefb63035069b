-- For --load: stops bench right after its Nth durable step, or before the first, as $STOP says: "N HOW".
-- HOW is KILL, TERM, error, or full to fill the store's disk. $STEPS names a file that gets a line for each step.
local Store = require "bench.store"
local fs = require "bench.fs"
local http = require "bench.http"
local output = require "bench.cli.output"
local system = require "bench.host.system"

local stop_at, how = (os.getenv "STOP" or "-1 never"):match "(%S+) (%S+)"
local count = -1

local function step_done(name)
  count = count + 1
  if os.getenv "STEPS" then
    fs.append(os.getenv "STEPS", name .. "\n")
  end
  if count ~= tonumber(stop_at) then
    return
  elseif how == "error" then
    error "planted"
  end
  os.execute(
    how == "full" and 'cat /dev/zero > "$BENCH_STORE/../filler" 2> /dev/null' or ("kill -%s %d"):format(how, system.pid)
  )
end

local function watch(module, name, is_durable)
  local original = module[name]
  module[name] = function(...)
    if count < 0 then
      step_done "start"
    end
    local returned = table.pack(original(...))
    local what = is_durable(...)
    if what then
      step_done(what)
    end
    return table.unpack(returned, 1, returned.n)
  end
end

local in_transaction = false
watch(Store, "exec", function(_, statement)
  in_transaction = statement:find "^BEGIN" or in_transaction and statement ~= "COMMIT"
  return statement == "COMMIT" and "commit"
end)
watch(Store, "query", function(_, statement)
  return not in_transaction and (statement:match "^INSERT.-INTO %a+" or statement:match "^DELETE FROM %a+")
end)
watch(fs, "write", function(_, _, durable)
  return durable and "file"
end)
watch(http, "request", function(request)
  return request.json and "request"
end)
watch(output, "write", function()
  return "print"
end)
