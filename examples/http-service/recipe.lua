-- What does it cost nginx to compress a page for each request?
local bench = require "bench"

local CONFIGURATION = [[
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  gzip %s;
  server { listen 127.0.0.1:%d; root .; }
}
]]

bench.workload {
  name = "page",
  params = { gzip = { "off", "on" } },
  setup = function(case)
    assert(bench.fs.write(case.state .. "/nginx.conf", CONFIGURATION:format(case.params.gzip, case.port)))
    return "seq 5000 > {state}/index.html"
  end,
  service = {
    command = { bench.option("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", "{state}", "-c", "nginx.conf" },
  },
  load = { url = "http://127.0.0.1:{port}/", headers = { ["Accept-Encoding"] = "gzip" }, rate = 1000 },
}

bench.plan { across = "gzip=off" }
