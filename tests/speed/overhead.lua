-- What measuring costs, beside hyperfine and a bare loop. The three take turns, in random order.
local figure = ...
local json = require "bench.json"
local process = require "bench.process"
local shuffle = require("bench.measure.round").shuffle
local stats = require "bench.stats"
local support = require "support"
local tables = require "bench.util.tables"
local text = require "bench.util.text"
local units = require "bench.util.units"

local RUNS, ROUNDS = 2000, 21
local folder, program = support.folder({}, "overhead"), process.which "true"
folder:sh("cc -O2 -D_GNU_SOURCE -o bare " .. text.shell_quote(support.root .. "/tests/speed/bare.c"))

local function exported()
  return json.decode(folder:read "out.json").results[1].median
end
local contenders = {
  { command = { process.bench, "time", "-N", "-r", RUNS, "--export-json", "out.json", program }, median = exported },
  { command = { "hyperfine", "-N", "-r", RUNS, "--export-json", "out.json", program }, median = exported },
  {
    command = { "./bare", RUNS, program },
    median = function(stdout)
      return stats.median(tables.map(text.words(stdout), tonumber)) / 1e9
    end,
  },
}
local medians, totals = { {}, {}, {} }, { {}, {}, {} }
for round = 1, ROUNDS do
  for _, index in ipairs(shuffle { 1, 2, 3 }) do
    local outcome = process.run(contenders[index].command, { cwd = folder.path })
    assert(outcome.ok, outcome.problem)
    medians[index][round], totals[index][round] =
      contenders[index].median(outcome.stdout), outcome.counts.elapsed_ns / 1e9
  end
end

local function ratio(what, lists, peer, most)
  local ratios = {}
  for round = 1, ROUNDS do
    ratios[round] = lists[1][round] / lists[peer][round]
  end
  local value = stats.median(ratios)
  local words = ("%.2f (%s, %s)"):format(
    value,
    units.format(stats.median(lists[1]), "s"),
    units.format(stats.median(lists[peer]), "s")
  )
  figure(what, words, "at most " .. most, value <= most)
end
ratio("median time of true, over " .. process.output "hyperfine --version" .. "'s", medians, 2, 1)
ratio("median time of true, over a bare loop's", medians, 3, 1.1)
ratio("total time of 2,000 runs, over hyperfine's", totals, 2, 1)
