-- The CPython memory tracker's upload, so that its workers can upload here.
local bench = require "bench"

local dates, json, result = bench.dates, bench.json, bench.result
local tables, text = bench.tables, bench.text

---@param input bench.Input
---@param kind string
---@param ... string|integer
---@return any
local function needed(input, kind, ...)
  local value = input:get(...)
  return type(value) == kind and value ~= "" and value
    or input:fail(table.concat({ ... }, "."), "it must be a %s", kind == "table" and "list or object" or kind)
end

---@param request bench.EndpointRequest
---@param input bench.Input
---@param index integer
---@param id string of the result
---@param files table<string, string> gains its flame graph
---@return bench.CaseResult
local function case_of(request, input, index, id, files)
  local name = needed(input, "string", "benchmark_results", index, "benchmark_name")
  local statistics = json.encode(needed(input, "table", "benchmark_results", index, "stats_json"))
  local case = request.read("memray", "the stats_json of " .. name, statistics)[1].cases[1]
  local graph, path =
    input:get("benchmark_results", index, "flamegraph_html"), ("artifacts/%s-%d/flamegraph.html"):format(id, index)
  files[path] = type(graph) == "string" and graph ~= "" and graph or nil
  return tables.merge(case, { name = name, timing = false, artifacts = files[path] and { path } })
end

---@param request bench.EndpointRequest
---@return table? answer
---@return integer? status of a refusal
---@return string? detail
local function upload(request)
  local input, files = request.input(), {}
  if not input.json then
    input:fail(nil, "not valid JSON: %s", input.json_problem or "expected an object")
  end
  local sha, message =
    needed(input, "string", "metadata", "commit", "hexsha"), tostring(input:get("metadata", "commit", "message") or "")
  local date = dates.parse(needed(input, "string", "metadata", "commit", "committed_date"))
    or input:fail("metadata.commit.committed_date", "it must be a date in ISO 8601")
  local subject = result.new {
    project = "cpython",
    commit = sha,
    commit_url = "https://github.com/python/cpython/commit/" .. sha,
    variant = needed(input, "string", "binary_id"),
    environment = needed(input, "string", "environment_id"),
    in_history = true,
    metadata = tables.merge(input.json.metadata),
    commit_info = {
      sha = sha,
      date = dates.format(date),
      author = tostring(input:get("metadata", "commit", "author") or ""),
      subject = message:match "^[^\n]*",
      message = message,
    },
  }
  subject.id = text.sha256(json.encode { sha, subject.variant, subject.environment }):sub(1, 32)
  for index in ipairs(needed(input, "table", "benchmark_results")) do
    subject.cases[index] = case_of(request, input, index, subject.id, files)
  end
  if #subject.cases == 0 or #tables.keys(tables.index(subject.cases, "name")) < #subject.cases then
    input:fail("benchmark_results", "it must list benchmarks, each with a name of its own")
  elseif request.has_result(subject.id) then
    local refusal = "a run already exists for commit %s with binary '%s' and environment '%s'"
    return nil, 409, refusal:format(sha, subject.variant, subject.environment)
  end
  request.save(subject, files)
  local about =
    { run_id = subject.id, commit_sha = sha, binary_id = subject.variant, environment_id = subject.environment }
  return tables.merge(
    about,
    { message = "stored", results_created = #subject.cases, result_ids = tables.keys(subject.cases) }
  )
end

bench.endpoint { name = "memory-tracker-upload", method = "POST", path = "^/api/upload%-run$", answer = upload }
