-- Uploads memray's figures to the CPython memory tracker, in its own protocol.
local bench = require "bench"

local log, result, tables = bench.log, bench.result, bench.tables

---@param case bench.CaseResult
---@param context bench.PublishContext
---@return table? entry
local function entry_of(case, context)
  local statistics, graph = case.status == "ok" and case.metadata and case.metadata.memray, nil
  for _, path in ipairs(case.artifacts or {}) do
    graph = graph or bench.fs.extension(path) == "html" and context.artifact(path)
  end
  return statistics
      and { benchmark_name = case.name, stats_json = statistics, flamegraph_html = graph and bench.fs.read(graph) or "" }
    or nil
end

bench.publisher {
  name = "memory_tracker",
  token_env = "MEMORY_TRACKER_TOKEN",
  options = { url = "string", variant = "string", environment = "string" },
  required = { "url" },
  each = true,
  send = function(report, options, context)
    local head = report.results[#report.results]
    local commit, about = head.commit_info, head.metadata or {}
    local entries = tables.map(head.cases, function(case)
      return entry_of(case, context)
    end)
    -- The tracker keeps the first upload of a commit for good, so it gets no partial one.
    if head.triage or head.interrupted then
      return nil
    elseif not commit or not head.in_history or head.status ~= "ok" then
      return log.warn("memory_tracker: %s is left out: it failed, or is not part of the history", result.title(head))
    elseif #entries == 0 then
      return 'no case has the figures of memray. Give a workload format = "memray"'
    elseif type(about.version) ~= "table" then
      return "the project's metadata needs version = { major, minor, micro }"
    elseif not context.token then
      return options.token_env .. " is not set"
    end
    local response, problem = bench.http.send {
      url = options.url:gsub("/+$", "") .. "/api/upload-run",
      headers = { Authorization = "Bearer " .. context.token },
      timeout = 300,
      json = {
        binary_id = options.variant or head.variant,
        environment_id = options.environment or head.environment,
        metadata = tables.merge(about, {
          commit = {
            hexsha = head.commit,
            author = commit.author,
            message = commit.message,
            committed_date = commit.date,
          },
        }),
        benchmark_results = entries,
      },
    }
    if not (response and response.status == 409) then
      return problem
    end
    local tell = context.force and log.alert or log.info
    tell("the memory tracker has %s already%s", result.title(head), context.force and ", and kept its old values" or "")
  end,
}
