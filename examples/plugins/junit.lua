-- --format junit: each watched row is a test, which fails if it regressed.
local bench = require "bench"

local xml = bench.text.escape_xml
local TEST = '<testcase classname="%s" name="%s">%s</testcase>\n'

bench.reporter {
  name = "junit",
  render = function(report)
    local tests = {}
    for _, part in ipairs(bench.summary.parts(report)) do
      for _, row in ipairs(bench.tables.flatten(part.regressed, part.improved, part.added, part.rest)) do
        local words = xml(("%s %s; %s"):format(row.verdict, bench.summary.change(row), row.reason))
        local failure = bench.tables.contains(part.regressed, row) and ('<failure message="%s"/>'):format(words) or ""
        tests[#tests + 1] = TEST:format(xml(row.case), xml(row.metric), failure)
      end
      for _, failed in ipairs(part.failures) do
        tests[#tests + 1] =
          TEST:format(xml(failed.name), "run", ('<error message="%s"/>'):format(xml(failed.failure.message)))
      end
    end
    return ('<testsuites><testsuite name="bench" tests="%d">\n%s</testsuite></testsuites>\n'):format(
      #tests,
      table.concat(tests)
    )
  end,
}
