-- k6's --summary-export, and the data that its handleSummary is given. Times are milliseconds.
-- The figures for a tag, such as those of one scenario, are a case of their own.
local bench = require "bench"

local load_summary, tables = bench.load_summary, bench.tables

local PERCENTS = { med = 50, max = 100 }
local ENOUGH_FOR_A_MEDIAN = 20 -- samples, assumed where the summary does not count them

-- k6's own trends. The parts of a request, and what includes the script's sleeps, only explain the others.
local WATCHED = { "^grpc_req_duration$", "^browser_http_req_duration$", "^browser_web_vital_", "^ws_ping$" }
local EXPLAINING = { "^http_req_", "^ws_", "^iteration_duration$", "^group_duration$" }

---@param name string
---@param patterns string[]
---@return boolean
local function is_among(name, patterns)
  return tables.filter(patterns, function(pattern)
    return name:find(pattern)
  end)[1] ~= nil
end

---@param figures table of a trend
---@return table<number, number> seconds by per cent
local function percentiles_of(figures)
  local latencies = {}
  for key, milliseconds in pairs(figures) do
    local percent = PERCENTS[key] or tonumber(key:match "^p%(([%d.]+)%)$" or "")
    if percent then
      latencies[percent] = milliseconds / 1000
    end
  end
  return latencies
end

---@param out bench.Collection
---@param case string
---@param name string
---@param figures table
---@param count? number of the case's requests
local function add_trend(out, case, name, figures, count)
  local is_own = is_among(name, WATCHED) or is_among(name, EXPLAINING)
  if (figures.max or figures.avg or figures.med or 0) == 0 and name ~= "browser_web_vital_cls" then
    return -- nothing was counted under it
  elseif name == "http_req_duration" then
    load_summary.add_percentiles(
      out,
      case,
      "latency",
      percentiles_of(figures),
      figures.count or count or ENOUGH_FOR_A_MEDIAN
    )
  elseif is_among(name, EXPLAINING) and not is_among(name, WATCHED) then
    out:add(case, name, figures.med or figures.avg or {}, { unit = "ms", explains = true })
  elseif name ~= "browser_web_vital_cls" and (is_own or figures.contains == "time") then
    load_summary.add_percentiles(out, case, name, percentiles_of(figures), figures.count or ENOUGH_FOR_A_MEDIAN)
  else -- --summary-export does not say whether it is a time
    local better = is_own and "lower" or out.direction("", name) or "unknown"
    out:add(case, name, figures.med or figures.avg or {}, { better = better })
  end
end

---@param out bench.Collection
---@param case string
---@param name string
---@param figures table of a rate, whose "passes" are the times that it was true
local function add_rate(out, case, name, figures)
  local share = figures.passes / (figures.passes + figures.fails)
  if share ~= share then
    return
  elseif name == "checks" and share == 0 then
    out:fail(case, "every check failed")
  elseif name == "checks" then
    out:add(case, "check_failure_rate", 1 - share, { unit = "ratio" })
  else
    local better = name:find "_failed$" and "lower" or out.direction("", name) or "unknown"
    out:add(case, name == "http_req_failed" and "error_rate" or name, share, { unit = "ratio", better = better })
  end
end

---@param out bench.Collection
---@param case string
---@param metrics table<string, table> figures by name
local function add_case(out, case, metrics)
  local requests = metrics.http_reqs and metrics.http_reqs.count
  if requests and metrics.http_req_duration and (requests > 0 or case == "") then
    local failures = metrics.http_req_failed or {}
    load_summary.add(out, case, {
      requests = requests,
      failed = (failures.rate or failures.value or 0) * requests,
      per_second = metrics.http_reqs.rate,
      latencies = percentiles_of(metrics.http_req_duration),
    })
    metrics.http_reqs, metrics.http_req_duration, metrics.http_req_failed = nil, nil, nil
  end
  for name, figures in tables.sorted(metrics) do
    if figures.passes then
      add_rate(out, case, name, figures)
    elseif figures.med or figures.avg then
      add_trend(out, case, name, figures, requests)
    elseif (figures.count or figures.value or 0) ~= 0 then
      out:add(case, name, figures.count or figures.value, { better = false, explains = true })
    end
  end
end

bench.format {
  name = "k6",
  json = true,
  console = { "http_req_duration%.%.%.", "give it --summary-export" },
  detect = function(input)
    return input:get("metrics", "http_req_duration") and input:get("metrics", "http_reqs")
      or input:get("metrics", "iteration_duration") and input:get("metrics", "iterations")
  end,
  read = function(input, out)
    local by_case = {}
    for key, metric in pairs(input.json.metrics) do
      local name, tags = key:match "^([^{]*){?(.-)}?$"
      -- k6 adds this one to every summary. It differs from the whole only by what error_rate tells.
      if tags ~= "expected_response:true" then
        by_case[tags] = by_case[tags] or {}
        by_case[tags][name] = tables.merge(metric.values or metric, { contains = metric.contains })
      end
    end
    for case, metrics in tables.sorted(by_case) do
      input.place = case ~= "" and case or nil
      add_case(out, case, metrics)
    end
  end,
}
