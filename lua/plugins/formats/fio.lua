-- fio's --output-format=json. Each job is a case.
local bench = require "bench"

bench.format {
  name = "fio",
  json = true,
  detect = function(input)
    return input:get "fio version"
  end,
  console = { "Run status group %d+ %(all jobs%)", "give it --output-format=json" },
  read = function(input, out)
    out:conditions { date = input:get "timestamp" }
    for _, job in ipairs(input.json.jobs or input.json.client_stats) do
      local name = out:unique(job.jobname)
      for direction in ("read write trim mixed"):gmatch "%S+" do
        local side = job[direction]
        if side and (side.io_bytes or 0) > 0 then
          out:add(name, direction .. "_bandwidth", side.bw_bytes or side.bw * 1024, { unit = "B/s", better = "higher" })
          out:add(name, direction .. "_iops", side.iops, { unit = "ops/s", better = "higher", explains = true })
          out:add(name, direction .. "_latency", (side.lat_ns or {}).mean or {}, { unit = "ns" })
          out:add(
            name,
            direction .. "_latency_p99",
            ((side.clat_ns or {}).percentile or {})["99.000000"] or {},
            { unit = "ns" }
          )
        end
      end
      local sync = job.sync and job.sync.lat_ns
      if sync and (job.sync.total_ios or sync.N or 0) > 0 and sync.mean > 0 then
        out:add(name, "sync_latency", sync.mean, { unit = "ns" })
        out:add(name, "sync_latency_p99", (sync.percentile or {})["99.000000"] or {}, { unit = "ns" })
      end
      if (job.error or 0) ~= 0 then
        out:fail(name, ("fio's error %s"):format(job.error))
      end
    end
  end,
}
