-- bench.plan { publish = { { "log_file", path = "bench.log" } } }: appends each report to a file.
local bench = require "bench"

bench.publisher {
  name = "log_file",
  options = { path = "string" },
  required = { "path" },
  send = function(report, options, context)
    local _, problem = bench.fs.append(bench.fs.absolute(options.path, context.recipe_dir), report:render "text")
    return problem
  end,
}
