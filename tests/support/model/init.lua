-- What must hold of bench's reports, whatever happens in a world. And random scripts of what happens there.
local World = require "support.model.world"
local fs = require "bench.fs"
local tables = require "bench.util.tables"
local text = require "bench.util.text"

local model = {}

local function expect(holds, message, ...)
  if not holds then
    error { broken = message, details = message:format(...) }
  end
end

local function places_of(world)
  local places = {}
  for place, commit in ipairs(world.line) do
    places[commit.sha] = place
  end
  return places
end

-- Whether a row or a gap is about a regression's case, over a range that holds its commit.
local function holds(places, about, regression)
  local from, to, place = places[about.range[1]], places[about.range[2]], places[regression.commit.sha]
  return about.case:sub(1, 1) == regression.case and from and to and from < place and place <= to
end

local function rows_on(places, findings, regression)
  local rows = {}
  for _, finding in ipairs(findings or {}) do
    for _, row in ipairs(finding.rows) do
      local is_about = row.verdict == "regressed" and holds(places, row, regression)
      tables.append(rows, is_about and tables.merge(row, { finding = finding }))
    end
  end
  return rows
end

local function note_report(world, places, outcome)
  local news = tables.filter(outcome.report.findings or {}, function(finding)
    return finding.news == "new" or finding.news == "fixed"
  end)
  -- A finding that gains a row is news as a whole.
  local has_gained = {}
  for _, regression in ipairs(world.planted) do
    for _, row in tables.each(not regression.is_told_as_compared and rows_on(places, news, regression)) do
      has_gained[row.finding] = true
    end
  end
  for _, regression in ipairs(world.planted) do
    -- A rebase can put two findings into one range, or part one.
    -- And a run that is killed after a rebase may have seen the branch without the commit, whose return is news.
    local is_followed = not regression.was_rebased or regression.id and not regression.was_missed
    local is_plain = not world.is_blurred[regression.case] and is_followed
    for _, row in ipairs(rows_on(places, news, regression)) do
      -- A step between two values that were measured by hand is told once more when it has been compared.
      local is_compared = row.kind == "compared" and row.finding.news == "new" and row.state == "open"
      local is_again = is_compared and regression.is_told_as_compared and not has_gained[row.finding]
      expect(not (is_again and is_plain) or outcome.is_asked_for, "%s is told twice", regression.file)
      regression.is_told, regression.is_told_as_compared = true, regression.is_told_as_compared or is_compared
    end
  end
  for _, gap in ipairs(outcome.report.gaps or {}) do
    world.told_gaps[gap.case] = world.told_gaps[gap.case] or gap.news or gap.cause == "failed"
  end
end

local function note_acceptance(world, finding, is_accepted)
  local places = places_of(world)
  -- Until bench has seen a rebase, the finding is at the old commits.
  for sha, commit in pairs(world.rebased) do
    places[sha] = places[commit.sha]
  end
  for _, regression in ipairs(world.planted) do
    for _, row in ipairs(rows_on(places, { finding }, regression)) do
      if row.state == (is_accepted and "open" or "accepted") then
        regression.is_accepted, regression.is_told = is_accepted, true
      end
    end
  end
end

local function check_findings(world, places, findings)
  for _, finding in ipairs(findings) do
    for _, row in tables.each(places[finding.range[2]] and finding.rows) do
      local inside = tables.filter(world.planted, function(regression)
        return holds(places, row, regression)
      end)
      expect(row.verdict ~= "regressed" or inside[1], "a harmless range has a finding: %s", finding.id)
      for _, regression in tables.each(row.state == "accepted" and not inside[2] and inside) do
        expect(regression.is_accepted or world.is_blurred[regression.case], "%s is excused", regression.file)
      end
    end
  end
end

-- After a night's run, every regression is accounted for.
local function check_regression(world, places, listed, regression)
  local rows, place = rows_on(places, listed.findings, regression), places[regression.commit.sha]
  local gap = tables.filter(listed.gaps, function(one)
    local reaches_on = one.cause == "missing" and one.case == regression.case and places[one.range[1]] < place
    return (holds(places, one, regression) or reaches_on) and world.told_gaps[one.case]
  end)[1]
  local name = regression.file
  if regression.is_reverted and not regression.is_told then
    return
  elseif not rows[1] then
    expect(gap or regression.is_reverted, "%s is lost", name)
    return
  end
  expect(regression.is_told, "%s has a finding, but was never told", name)
  local row = tables.filter(rows, function(one)
    return one.finding.commit
  end)[1] or rows[1]
  local is_alone = row.finding.commit ~= nil
  local before = world.line[place - 1]
  local can_be_named = World.is_measurable(before, regression.case)
    and World.is_measurable(regression.commit, regression.case)
  if
    row.state == "open"
    and can_be_named
    and world.line[#world.line].name == before.name
    and not world.was_unmeasurable
    and (row.environment == world.first_environment) ~= world.on_one_core -- triage goes on only on the machine that found it
  then
    expect(is_alone, "%s is not narrowed down to its commit", name)
  end
  if is_alone then
    expect((regression.id or row.finding.id) == row.finding.id, "%s has another id now", name)
    regression.id = row.finding.id
    local is_fix_seen = regression.is_reverted and not world.unsettled[regression.case]
    expect(not (is_fix_seen and row.state == "open"), "%s is reverted, and stays open", name)
    expect(regression.is_reverted or row.state ~= "fixed", "%s stands, and counts as fixed", name)
    expect(not (regression.is_accepted and row.state == "open"), "%s was accepted, and is open", name)
  end
end

local function check(world, outcome)
  local places = places_of(world)
  if outcome.report then
    note_report(world, places, outcome)
  elseif outcome.accepted or outcome.undone then
    note_acceptance(world, outcome.accepted or outcome.undone, outcome.accepted ~= nil)
  end
  local listed = world:findings()
  check_findings(world, places, listed.findings)
  if outcome.is_cron then
    for _, case in ipairs { "a", "s" } do
      if World.is_measurable(world.line[#world.line], case) then
        world.unsettled[case] = nil
      end
    end
    for _, commit in ipairs(world.line) do
      world.was_unmeasurable = world.was_unmeasurable or not World.is_measurable(commit, "a")
    end
    for _, regression in ipairs(world.planted) do
      if not world.is_blurred[regression.case] then
        check_regression(world, places, listed, regression)
      end
    end
  end
end

local STEPS = text.words [[harmless harmless regress regress regress regress revert revert merge rebase break_or_mend
  mute_or_unmute rename cron cron cron cron cron lost_night killed closed_pipe by_hand by_hand accept accept undo
  other_machine new_store]]

-- A script is words: the mode, whether there is a results repository, then steps such as "regress:3".
function model.script(seed)
  math.randomseed(seed)
  local words = { ({ "tip", "new", "date" })[math.random(3)], math.random(4) == 1 and "pushed" or "local" }
  for _ = 1, math.random(8, 18) do
    table.insert(words, ("%s:%d"):format(STEPS[math.random(#STEPS)], math.random(0, 29)))
  end
  return words
end

-- Returns what was broken, if anything. Every script ends with a night's run.
function model.play(script, keep)
  local world = World.new(script[1], script[2] == "pushed")
  local ok, raised = pcall(function()
    for _, step in ipairs(tables.extend(tables.slice(script, 3), { "cron:0" })) do
      local name, number = step:match "^(.*):(%d+)$"
      local outcome = world[name](world, tonumber(number))
      if outcome then
        check(world, outcome)
      end
    end
  end)
  if keep then
    print(world.repo.path)
  else
    fs.remove(fs.parent(world.repo.path))
  end
  if not ok then
    return type(raised) == "table" and raised.broken and raised or { broken = "an error", details = tostring(raised) }
  end
end

-- Leaves out steps for as long as the same thing stays broken.
function model.shrink(script, failure, play)
  local index = #script
  while index > 2 do
    local shorter = tables.flatten(tables.slice(script, 1, index - 1), tables.slice(script, index + 1))
    local again = play(shorter)
    if again and again.broken == failure.broken then
      script, failure = shorter, again
    end
    index = index - 1
  end
  return script, failure
end

-- Returns words on the failure, with a short script that shows it.
function model.try(seed)
  local script = model.script(seed)
  local failure = model.play(script)
  if failure then
    script, failure = model.shrink(script, failure, model.play)
    return ("seed %d: %s, after: %s"):format(seed, failure.details, table.concat(script, " "))
  end
end

return model
