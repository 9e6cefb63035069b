-- Catch2's console report, versions 2 and 3. A benchmark is a name, the samples and iterations, and
-- seven times: an estimate, then the mean and the deviation, each with its bounds. Without analysis
-- there is only the mean. A failure or a print shifts the columns, so only the cells' order counts.
local bench = require "bench"

local tables, text, units = bench.tables, bench.text, bench.units

local UNITS = { ns = "ns", us = "us", ms = "ms", s = "s", m = "min" }
local MEAN, DEVIATION, ALL_TIMES = 2, 5, 7
local MOST_LINES = 20 -- of a name or a title

---@class bench.Catch2Table
---@field out bench.Collection
---@field title string the test case with its sections
---@field width integer of the column of names
---@field wanted integer times in a benchmark
---@field words { text: string, line: integer }[] the cells before the current benchmark's times
---@field times number[]
---@field name? string known, like the samples, once the times begin
---@field samples? number
---@field failure? string

---@param cell string
---@return number? seconds
local function seconds(cell)
  local number, unit = cell:match "^(%S+) (%a+)$"
  return UNITS[unit] and (number:find "^%-?nan$" and 0 or units.parse(number .. " " .. UNITS[unit])) or nil
end

---Two spaces end a cell. So does one after a time or the iterations, which end with their column.
---@param line string
---@return string[]
local function cells_of(line)
  local parted = line:gsub("(%d (%a+) )", function(ending, unit)
    return UNITS[unit] and ending .. " "
  end)
  parted = parted:gsub("(%d  +%d+ )(%S+)", function(counts, following)
    return not UNITS[following] and counts .. " " .. following
  end)
  return text.split(text.trim(parted):gsub("%s%s+", "\n"), "\n")
end

---A long name starts on the lines above, where it is cut at a space or with a hyphen.
---@param state bench.Catch2Table
---@param line? integer that of the samples. If the name is not there, a print may stand behind it
---@return string
local function name_of(state, line)
  local lines = tables.group(state.words, function(word)
    return word.line
  end)
  local last = #lines
  if last > 0 and lines[last][1].line ~= line then
    for index, words in ipairs(lines) do
      last, lines[index] = words[2] and index or last, { words[1] }
    end
  end
  local name = table.concat(tables.pluck(lines[last] or {}, "text"), " ")
  for index = last - 1, math.max(last - MOST_LINES, 1), -1 do
    local piece = table.concat(tables.pluck(lines[index], "text"), " ")
    if #piece > state.width or #piece + #name:match "^%S*" < state.width then
      break
    end
    name = (#piece == state.width and piece:match "^(.*)%-$" or piece .. " ") .. name
  end
  return name
end

---Takes the name, if the words end with the samples and iterations.
---@param state bench.Catch2Table
local function begin(state)
  local words = state.words
  local samples, iterations = words[#words - 1], words[#words]
  if not state.name and samples and (samples.text .. iterations.text):find "^%d+$" then
    words[#words], words[#words - 1] = nil, nil
    if words[1] and words[#words].line == samples.line then
      state.failure = nil -- it came before this benchmark
    end
    state.name, state.samples = name_of(state, samples.line), tonumber(samples.text)
  end
end

---Adds the benchmark that is under way, if there is one.
---@param state bench.Catch2Table
local function finish(state)
  begin(state)
  local name, times, out = state.name or state.failure and name_of(state) or "", state.times, state.out
  local case = name ~= "" and out:unique((state.title ~= "" and state.title .. "/" or "") .. name)
  if case and (state.failure or #times < state.wanted) then
    out:fail(case, state.failure or "it did not finish")
  elseif case then
    local error = times[DEVIATION] and times[DEVIATION] / math.sqrt(state.samples)
    out:add(case, "wall_time", times[MEAN] or times[1], { unit = "s", error = error })
  end
  state.words, state.times, state.name, state.failure = {}, {}, nil, nil
end

---@param state bench.Catch2Table
---@param number integer
---@param line string
local function read_row(state, number, line)
  local row, failure = line:match "^(.-)(Benchmark failed.*)$"
  local cells = cells_of(row or line)
  if state.name and #cells == 4 and not seconds(cells[1]) and seconds(cells[4]) then
    state.name = state.name .. " " .. cells[1] -- a name can also go on below
  end
  for _, cell in ipairs(cells) do
    local time = seconds(cell)
    local samples = state.words[#state.words - 1]
    if time or samples and samples.line == number and not cell:find "^%d+$" then
      begin(state)
    end
    if state.name then
      state.times[#state.times + 1] = time
    elseif cell ~= "" then
      table.insert(state.words, { text = cell, line = number })
      if #state.words > 4 * MOST_LINES then -- of a flood of prints, only its ends can hold the name
        table.remove(state.words, MOST_LINES)
      end
    end
    if #state.times == state.wanted then
      finish(state)
    end
  end
  if failure then
    begin(state)
    state.failure = state.failure or text.trim(failure)
    finish(state)
  end
end

bench.format {
  name = "catch2",
  log = true,
  detect = function(input)
    return not input.json and input.text:find "benchmark name +samples +iterations"
  end,
  read = function(input, out)
    ---@type bench.Catch2Table
    local state = { out = out, title = "", width = 0, wanted = ALL_TIMES, words = {}, times = {} }
    -- A title stands between two rules, above the test's place in the source and a line of dots.
    local part, since_rule, title = "other", {}, {}
    for number, line in input:lines() do
      local column = line:match "^benchmark name +()samples"
      if column then
        local is_brief = line:find "mean%s*$"
        part, state.wanted, state.width = "header", is_brief and 1 or ALL_TIMES, column - (is_brief and 8 or 3)
      elseif line:find "^[-=][-=][-=][-=][-=][-=][-=][-=]+%s*$" then
        part, since_rule, title = part == "header" and "rows" or "other", {}, since_rule
      elseif line:find "^%.%.%.%.%.%.%.%.+%s*$" then
        finish(state)
        state.title = table.concat(text.words(table.concat(title, " ")), " ")
      elseif line:find "[%d)]: %a+:%s*$" then -- an assertion, after which the table starts anew
        begin(state)
        local place = line:match "^(.*): FAILED:"
        part, state.failure = "other", state.failure or place and "it failed at " .. text.trim(place)
      elseif part == "rows" then
        read_row(state, number, line)
      elseif #since_rule < MOST_LINES then
        table.insert(since_rule, line)
      end
    end
    finish(state)
  end,
}
