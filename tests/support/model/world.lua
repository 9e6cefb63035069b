-- A made-up project and its users. Each step changes the repository or runs bench, and notes the truth about it.
--
-- A regression is a file whose name has its case and its factor, so any of them can be reverted, merged or rebased.
local json = require "bench.json"
local process = require "bench.process"
local support = require "support"
local tables = require "bench.util.tables"

local World = {}
World.__index = World

local WORK = [[
if [ -n "$KILL_AT" ]; then
  echo >> "$COUNT"
  if [ "$(wc -l < "$COUNT")" = "$KILL_AT" ]; then read -r _ _ _ bench _ < /proc/$PPID/stat; kill -9 "$bench"; sleep 9; fi
fi
echo "other 1 lower exact" >> "$BENCH_METRICS"
[ ! -e "mute.$1" ] || exit 0
size=1000000
for file in "$1".*; do [ ! -e "$file" ] || size=$((size * ${file##*.} / 100)); done
echo "size $size B lower exact" >> "$BENCH_METRICS"
]]

local RECIPE = [[
bench.project { name = "p", repo = ".", ref = "main", build = "test ! -e broken" }
bench.workload { name = "a", timing = false, command = { "sh", "work.sh", "a" } }
bench.workload { name = "s", timing = false, discover = "cat list", command = { "sh", "work.sh", "s" } }
bench.rule { metric = "peak_*", ignore = true }
bench.plan { triage = true, %s }
]]

-- No two are alike, and none is the product of others.
local FACTORS = { 113, 127, 139, 151, 167, 181, 197, 211, 229, 251, 271, 293, 313, 337, 359, 383, 409, 433, 461, 491 }

-- `mode` is "tip", "new" or "date". With `has_repository` the results are pushed, so that a store can be thrown away.
function World.new(mode, has_repository)
  local self = setmetatable({ mode = mode, has_repository = has_repository, repo = support.folder(), day = 1 }, World)
  self.line, self.planted, self.told_gaps, self.is_blurred, self.unsettled, self.count = {}, {}, {}, {}, {}, 0
  self.state, self.rebased = { name = 1 }, {}
  self.repo:sh "git init -q && echo bench.lua > .git/info/exclude && git init -q --bare .git/results"
  self.repo:recipe(RECIPE:format(has_repository and 'publish = { { "repository", url = ".git/results" } }' or ""))
  self:commit { ["work.sh"] = WORK, list = "b1" }
  self.first_environment, self.on_one_core = support.head(self:cron().report).environment, false
  return self
end

function World:date()
  return ("2026-01-%02dT12:00:00Z"):format(self.day)
end

function World:sh(command)
  return self.repo:sh(command, { GIT_COMMITTER_DATE = self:date(), GIT_AUTHOR_DATE = self:date() })
end

function World:add(sha, files)
  table.insert(self.line, tables.merge(self.state, { sha = sha, files = files, subject = "step " .. self.count }))
  return self.line[#self.line]
end

function World:commit(files)
  self.count = self.count + 1
  return self:add(self.repo:commit(files, "step " .. self.count, self:date()), files)
end

-- Whether the case gives a size at a commit.
function World.is_measurable(commit, case)
  return not commit.is_broken and not (case == "a" and commit.is_mute)
end

function World:standing()
  return tables.filter(self.planted, function(regression)
    return not regression.is_reverted
  end)
end

local function nth(list, number)
  return list[1] and list[number % #list + 1]
end

-- Two values cannot show what happened between them, so a fix and another change of its case blur each other.
function World:note_change(case, is_fix)
  local earlier = self.unsettled[case]
  self.is_blurred[case] = self.is_blurred[case] or earlier and (is_fix or earlier == "fix")
  self.unsettled[case] = is_fix and "fix" or earlier or "regression"
end

function World:plant(number)
  local case = number % 2 == 0 and "a" or "s"
  local regression = { case = case, file = ("%s.%d"):format(case, FACTORS[#self.planted + 1]) }
  self:note_change(case, false)
  table.insert(self.planted, regression)
  return regression
end

-- What the project's people do

function World:harmless()
  self:commit {}
end

function World:regress(number)
  local regression = self:plant(number)
  regression.commit = self:commit { [regression.file] = "" }
end

function World:revert(number)
  local regression = nth(self:standing(), number)
  if regression then
    self:note_change(regression.case, true)
    self.is_blurred[regression.case] = self.is_blurred[regression.case] or not regression.id
    regression.is_reverted = self:commit { [regression.file] = false }
  end
end

function World:merge(number)
  local regression = self:plant(number)
  self:sh "git checkout -q -b side"
  self.repo:commit({ [regression.file] = "" }, "on the side " .. self.count, self:date())
  self:sh "git checkout -q main"
  self:harmless()
  self.count = self.count + 1
  local command = 'git merge -q --no-ff -m "step %d" side && git branch -q -d side && git rev-parse HEAD'
  regression.commit = self:add(self:sh(command:format(self.count)), { [regression.file] = "" })
end

-- The last commits move on top of a new one.
function World:rebase(number)
  local kept = math.max(#self.line - 1 - number % 3, 1)
  local moved, state = tables.slice(self.line, kept + 1), self.state
  self.line = tables.slice(self.line, 1, kept)
  self.state = { name = self.line[kept].name, is_broken = self.line[kept].is_broken, is_mute = self.line[kept].is_mute }
  self:sh("git reset -q --hard " .. self.line[kept].sha)
  self:harmless()
  for _, commit in ipairs(moved) do
    self.rebased[commit.sha] = commit
    commit.sha = self.repo:commit(commit.files, commit.subject, self:date())
    table.insert(self.line, commit)
  end
  for _, regression in ipairs(self.planted) do
    regression.was_rebased = true -- or the end of its range was
    if tables.contains(moved, regression.commit) then
      self:note_change(regression.case, false)
    end
    if tables.contains(moved, regression.is_reverted) then
      self:note_change(regression.case, true)
    end
  end
  self.state = state
end

function World:toggle(field, file)
  self.state = tables.merge(self.state, { [field] = not self.state[field] })
  self:commit { [file] = self.state[field] and "" }
end

function World:break_or_mend()
  self:toggle("is_broken", "broken")
end

function World:mute_or_unmute()
  self:toggle("is_mute", "mute.a")
end

function World:rename()
  self.state = tables.merge(self.state, { name = self.state.name + 1 })
  self:commit { list = "b" .. self.state.name }
end

-- How they use bench

function World:words(arguments)
  local machine = self.on_one_core and { "taskset", "-c", require("bench.host.system").cpus()[1] } or {}
  return tables.flatten(machine, process.bench, require("bench.util.text").words(arguments))
end

function World:bench(arguments, env)
  return process.run(self:words(arguments), { cwd = self.repo.path, env = env, timeout = 120 })
end

function World:json(arguments)
  local outcome = self:bench(arguments .. " --format json")
  assert(outcome.code == 0 or outcome.code == 1 or outcome.code == 3, arguments .. ": " .. outcome.stderr)
  return json.without_nulls(assert(json.decode(outcome.stdout ~= "" and outcome.stdout or "{}"))), outcome.code
end

-- The arguments of tonight's run. Whatever comes of it, the day is over.
function World:night()
  local flags = { tip = "", new = "--new", date = "--date " .. self:date():sub(1, 10) }
  self.day, self.is_at_rest = self.day + 1, false
  return "-q bench.lua " .. flags[self.mode]
end

function World:cron()
  local report, status = self:json(self:night())
  self.is_at_rest = true
  return { report = report, status = status, is_cron = true }
end

function World:lost_night()
  self:night()
end

function World:killed(number)
  self.repo:write { [".git/count"] = "" }
  local outcome =
    self:bench(self:night() .. " --format json", { KILL_AT = number % 6 + 1, COUNT = self.repo.path .. "/.git/count" })
  if outcome.code and outcome.stdout ~= "" then
    return { report = json.without_nulls(json.decode(outcome.stdout)), status = outcome.code, is_cron = true }
  end
  for _, regression in ipairs(self.planted) do
    regression.was_missed = regression.was_rebased
  end
end

function World:closed_pipe()
  local script = 'mkfifo .git/pipe; exec 3<> .git/pipe 4> .git/pipe 3<&-; rm .git/pipe; exec "$@" >&4'
  process.run(tables.flatten({ "sh", "-c", script, "sh" }, self:words(self:night())), { cwd = self.repo.path })
end

function World:by_hand(number)
  local flags = nth({ "--base none", "--base main~1", "-k a", "--runs 1", "--base none -k s*" }, number)
  self.is_at_rest = false
  if self.line[2] then
    -- Whoever names a base is told of its regressions, even of known ones.
    return { report = self:json("-q bench.lua --no-triage " .. flags), is_asked_for = flags == "--base main~1" }
  end
end

function World:findings()
  return (self:json "findings --all")
end

function World:in_state(state, number)
  return nth(
    tables.filter(self:findings().findings, function(finding)
      return finding.state == state
    end),
    number
  )
end

function World:accept(number)
  local finding = self:in_state("open", number)
  assert(not finding or self:bench("accept --note fine " .. finding.id).ok)
  return { accepted = finding }
end

function World:undo(number)
  local finding = self:in_state("accepted", number)
  assert(not finding or self:bench("accept --undo " .. finding.id).ok)
  return { undone = finding }
end

function World:other_machine()
  self.on_one_core = not self.on_one_core
end

-- What a store still owes goes with it, so that is no fault of bench.
function World:new_store()
  if self.has_repository and self.is_at_rest then
    assert(self:bench("publish bench.lua").ok)
    self.repo:write { [".bench"] = false }
    return self:cron()
  end
end

return World
