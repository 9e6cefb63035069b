-- Catch2's console report, versions 2 and 3. A benchmark takes three lines, over which a long name
-- is wrapped: samples and iterations, the mean with its bounds, and the deviation with its bounds.
local bench = require "bench"
local text = require "bench.util.text"
local units = require "bench.util.units"

local TIME = "%s+([%d.e+-]+ %a+)"
local FIRST, FIGURES = "^(.-)%s+(%d+)%s+%d+" .. TIME .. "%s*$", "^(.-)" .. TIME .. TIME .. TIME .. "%s*$"

---@param spelt string
---@return number? seconds
local function seconds(spelt)
  local value, unit = units.parse((spelt:gsub(" m$", " min")))
  return unit == "s" and value or nil
end

---A name is cut at a space or beside punctuation, or else with a hyphen.
---@param pieces string[]
---@return string
local function joined(pieces)
  return text.trim(table.concat(pieces, " "):gsub("%s+", " "))
end

bench.format {
  name = "catch2",
  detect = function(input)
    return not input.json and input.text:find "benchmark name +samples +iterations"
  end,
  read = function(input, out)
    local lines, title = text.split(input.text, "\n"), ""
    local number = 1
    while lines[number] do
      local line = lines[number]
      local name, samples = (#line < 500 and line or ""):match(FIRST)
      if line:find "^%.%.%.%.%.%.%.%.%.%.+%s*$" then
        -- Above the dots: a rule, the test case with its sections, a rule, and its place in the source.
        local rules, pieces = 0, {}
        for above = number - 1, math.max(number - 40, 1), -1 do
          rules = rules + (lines[above]:find "^%-%-%-%-%-%-%-%-%-%-" and 1 or 0)
          table.insert(pieces, 1, rules == 1 and not lines[above]:find "^%-%-%-%-" and lines[above] or "")
        end
        title = joined(pieces)
      elseif name then
        local more, mean = (lines[number + 1] or ""):match(FIGURES)
        local last, deviation = (lines[number + 2] or ""):match(FIGURES)
        local pieces = { name, more or "", last or "" }
        number = number + (last and 2 or 0)
        while last and last ~= "" and (lines[number + 1] or ""):find "^%S" and not lines[number + 1]:find "^[=-][=-]" do
          number, pieces[#pieces + 1] = number + 1, lines[number + 1]
        end
        local case = out:unique((title ~= "" and title .. "/" or "") .. joined(pieces))
        if mean and seconds(mean) then
          out:add(
            case,
            "wall_time",
            seconds(mean),
            { unit = "s", error = (seconds(deviation or "") or 0) / math.sqrt(tonumber(samples, 10)) }
          )
        else
          out:fail(case, (lines[number + 1] or ""):match "Benchmark failed.*")
        end
      elseif line:find "Benchmark failed" and line:find "^%S.-%S%s+Benchmark failed" then
        out:fail(
          out:unique(title .. "/" .. line:match("^(.-)%s+Benchmark failed"):gsub("%s+%d+%s+%d+.*", "")),
          line:match "Benchmark failed.*"
        )
      end
      number = number + 1
    end
  end,
}
