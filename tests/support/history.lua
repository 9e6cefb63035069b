-- Writes a CSV of noisy series. Every tenth has one step.
return function(path, series_count, commit_count)
  local file <close> = assert(io.open(path, "w"))
  file:write "commit,date,case,metric,value,unit\n"
  math.randomseed(1)
  for commit = 1, commit_count do
    local start = require("bench.util.text").sha256(tostring(commit)):sub(1, 40)
      .. os.date("!,%Y-%m-%dT%H:%M:%SZ", 1.6e9 // 1 + commit * 3600)
    for series = 1, series_count do
      local level = series % 10 == 0 and commit > commit_count * series / (series_count + 99) and 1.2 or 1
      local noise = 1 + 0.02 * (math.random() + math.random() + math.random() - 1.5)
      file:write(("%s,time_%d,wall_time,%.6f,s\n"):format(start, series, level * noise * series / 100))
    end
  end
end
