-- What a released bench offered, in the form in which tests/fixtures/released/ holds it.
local fs = require "bench.fs"
local support = require "support"
local tables = require "bench.util.tables"

local released =
  { folder = support.root .. "/tests/fixtures/released", second = support.root .. "/tests/fixtures/release-2" }

-- The repository that the store was measured in. Fixed dates give the same commits every time.
function released.repo(folder)
  local repo = support.folder { ["bench.lua"] = fs.read((folder or released.folder) .. "/recipe.lua") }
  repo:sh "git init -q && echo bench.lua > .git/info/exclude"
  for day, work in ipairs { "100", "100", "150" } do
    repo:commit({ work = work }, "day " .. day, ("2026-01-0%dT00:00:00Z"):format(day))
  end
  return repo
end

-- A document of today's, less the fields that a migration gives each row and acceptance, and those that are new in a finding.
function released.without_decisions(document)
  for _, acceptance in ipairs(document.acceptances or {}) do
    assert(acceptance.id, "an acceptance has no id")
    acceptance.id, acceptance.head, acceptance.difference = nil, nil, nil
  end
  document.gaps = nil
  for _, holder in ipairs(document.comparisons or document.findings) do
    for _, row in ipairs(holder.rows) do
      assert(row.basis and row.status and row.notes[1], "a row has no decision")
      row.basis, row.status, row.notes, row.base_result, row.acceptances = nil, nil, nil, nil, nil
      row.found_at, row.within = nil, nil
    end
  end
  return document
end

local function add_paths(value, path, paths)
  paths[path] = true
  -- Below these, the keys are data, or depend on the machine.
  local is_opaque = path:find "absent$" or path:find "storage$" or path:find "machine$"
  for key, item in pairs(type(value) == "table" and not is_opaque and value or {}) do
    add_paths(item, path .. "." .. ((math.type(key) or path:find "metrics$") and "*" or key), paths)
  end
  return paths
end

-- The path of every field in the JSON of each command.
function released.json_fields()
  local repo, paths = released.repo(), {}
  for _, call in ipairs {
    { 0, "run bench.lua --range HEAD~2..HEAD --dry-run" },
    { 1, "run bench.lua --range HEAD~2..HEAD" },
    { 1, "compare HEAD~1 HEAD" },
    { 0, "bisect bench.lua HEAD~2..HEAD -k paired" },
    { 0, "history" },
    { 0, "list" },
    { 0, "show --list" },
    { 0, "doctor" },
  } do
    add_paths(repo:json(call[1], call[2]), call[2]:match "^%a+", paths)
  end
  return tables.keys(paths)
end

return released
