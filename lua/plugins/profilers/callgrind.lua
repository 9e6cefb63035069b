-- Instructions or cache misses by function, exactly. It also stands in for CPU time where nothing may be sampled.
local bench = require "bench"

local fs, tables, text = bench.fs, bench.tables, bench.text

---A name is written out once with a number, and after that is only the number.
---@param names table<string, string>
---@param given string
---@return string
local function expand(names, given)
  local number, name = given:match "^%((%d+)%) ?(.*)$"
  if number and name ~= "" then
    names[number] = name
  end
  return number and (names[number] or given) or given
end

---@class bench.CallgrindFunction
---@field cost number its own
---@field file? string
---@field line? integer the first that has any cost
---@field object? string
---@field callers table<string, number> the cost of each one's calls

---@param content string
---@param events? string[] those to add up; the first by default
---@param fail fun(line: integer, problem: string)
---@return table<string, bench.CallgrindFunction> functions by name
---@return string? event the file's first
local function parse(content, events, fail)
  local names, functions, number = { fn = {}, fl = {}, ob = {} }, {}, 0
  local columns, positions, first_event, line_number = nil, { "line" }, nil, 0
  local name, callee, file, object, is_call, is_inlined
  ---@param key string
  ---@return bench.CallgrindFunction
  local function entry(key)
    functions[key] = functions[key] or { cost = 0, callers = {} }
    return functions[key]
  end
  for line in content:gmatch "[^\n]*" do
    number = number + 1
    local key, rest = line:match "^(%l+)[=:] ?(.*)$"
    if line:find "^[%d+*-]" then
      local words, cost = text.words(line), 0
      for _, column in ipairs(columns or fail(number, 'there is no "events:" line before this cost')) do
        cost = cost + (tonumber(words[#positions + column] or "0") or fail(number, "a cost is not a number"))
      end
      local place = positions[#positions] == "line" and words[#positions] or "0"
      line_number = place:find "^[+*-]" and line_number + (tonumber(place) or 0) or tonumber(place) or 0
      local own = entry(name or fail(number, 'there is no "fn=" line before this cost'))
      if is_call then
        entry(callee or "???").callers[name] = (entry(callee or "???").callers[name] or 0) + cost
      else
        own.cost, own.file, own.object = own.cost + cost, own.file or file, object
        own.line = not is_inlined and math.min(own.line or line_number, line_number) or own.line
      end
      is_call = false
    elseif key == "fn" then
      name, is_inlined = expand(names.fn, rest), false
    elseif key == "cfn" or key == "jfn" then
      callee = expand(names.fn, rest)
    elseif key == "fl" or key == "fi" or key == "fe" or key == "cfi" or key == "cfl" or key == "jfi" then
      local path = expand(names.fl, rest)
      file = key == "fl" and path or file
      is_inlined = (key == "fi" or key == "fe") and path ~= file or key ~= "fi" and key ~= "fe" and is_inlined
    elseif key == "ob" or key == "cob" then
      local path = expand(names.ob, rest)
      object = key == "ob" and path or object
    elseif key == "calls" then
      is_call = true
    elseif key == "positions" then
      positions = text.words(rest)
    elseif key == "events" then
      columns, first_event = {}, rest:match "%S+"
      for column, event in ipairs(text.words(rest)) do
        tables.append(columns, tables.contains(events or { first_event }, event) and column)
      end
    end
  end
  return functions, first_event
end

---With --separate-callers a name is followed by its callers', each after a "'". Otherwise only the direct
---callers are known, and a function's own cost is shared among them as the cost of their calls is.
---@param functions table<string, bench.CallgrindFunction>
---@param stacks bench.Stacks gains them
local function add_stacks(functions, stacks)
  local frames = {}
  for key, one in tables.sorted(functions) do
    local name = key:match "^[^']*"
    local is_placed = one.file
      and one.file ~= "???"
      and one.line
      and math.abs(one.line) < 1e7
      and ("%s (%s:%d)"):format(name, one.file, one.line // 1)
    frames[name] = frames[name] or name:find "^0x%x+$" and one.object and "[" .. one.object .. "]" or is_placed or nil
  end
  ---@param names string[] from the innermost outwards
  ---@param cost number
  local function add(names, cost)
    local inwards = {}
    for _, name in ipairs(names) do
      if not name:find "^%d+$" then -- a level of recursion
        table.insert(inwards, 1, ((frames[name] or name):gsub(";", ",")))
      end
    end
    local stack = table.concat(inwards, ";")
    stacks[stack] = (stacks[stack] or 0) + cost
  end
  for key, one in pairs(functions) do
    local chain, total = text.split(key, "'"), 0
    for _, cost in pairs(one.callers) do
      total = total + cost
    end
    if total == 0 or #chain > 1 and not chain[#chain]:find "^%d+$" then
      add(chain, one.cost)
    else
      for caller, cost in pairs(one.callers) do
        add({ chain[1], (caller:match "^[^']*") }, one.cost * (cost / total))
      end
    end
  end
end

bench.profiler {
  name = "callgrind",
  order = 30,
  exact = true,
  suits = function(case)
    return case.wants == "instructions" or case.wants == "cpu"
  end,
  profile = function(command, case)
    if not bench.process.which "valgrind" then
      return nil, "valgrind is not installed (the package is valgrind)"
    end
    local is_cache, folder = case.metric == "cache_hit_ratio", case.folder:gsub("%%", "%%%%")
    local ok, problem = case.run(
      tables.flatten(
        bench.process.which "valgrind",
        text.words "--quiet --tool=callgrind --trace-children=yes --separate-callers=12 --demangle=no",
        is_cache and text.words "--cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64" or nil,
        "--callgrind-out-file=" .. folder .. "/counts.%p",
        command
      )
    )
    local stacks = {}
    for _, name in tables.each(ok and fs.list(case.folder)) do
      local content = name:find "^counts%." and fs.read(case.folder .. "/" .. name) or ""
      add_stacks(
        parse(content, is_cache and { "D1mr", "D1mw" } or { "Ir" }, function(line, mistake)
          bench.fail("line %d of callgrind's file: %s", line, mistake)
        end),
        stacks
      )
    end
    local note = case.wants == "cpu"
        and "these are shares of the whole run's instructions, which only stand in for its time"
      or is_cache and "these are misses of the first data cache"
      or nil
    return ok and stacks or nil, problem or { unit = case.wants ~= "cpu" and "count" or nil, note = note }
  end,
  detect = function(input)
    return ("\n" .. input.text:sub(1, 100000)):find "\nevents: %a"
  end,
  read = function(input)
    local stacks = {}
    local functions, event = parse(input.text, nil, function(line, problem)
      input:fail(line, "%s", problem)
    end)
    add_stacks(functions, stacks)
    return stacks, { unit = "count", metric = event == "Ir" and "instructions" or event }
  end,
}
