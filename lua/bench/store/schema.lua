-- The database's tables, as a list of migrations. A released migration never changes.
local acceptances = require "bench.store.acceptances"
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local json = require "bench.json"
local log = require "bench.util.log"
local old_rows = require "bench.core.old_rows"
local tables = require "bench.util.tables"
local verdicts = require "bench.store.verdicts"

local schema = {}

local APPLICATION_ID = 0x62656e63 -- "benc"

local TABLES_3 = [[
  DROP TABLE settled;
  DELETE FROM verdicts WHERE undecided OR metric IS NULL;
  ALTER TABLE verdicts DROP COLUMN undecided;

  -- The commits that each comparison in the history covers, and for which cases.
  CREATE TABLE case_sets (key INTEGER PRIMARY KEY, names TEXT NOT NULL UNIQUE);
  CREATE TABLE spans (
    key INTEGER PRIMARY KEY,
    result INTEGER NOT NULL REFERENCES results,
    base_result TEXT,
    base_point TEXT,
    cases INTEGER NOT NULL REFERENCES case_sets
  );
  CREATE INDEX spans_by_result ON spans (result);
  CREATE INDEX spans_by_base ON spans (base_point);

  -- Where a span has no clear decision.
  CREATE TABLE holes (
    key INTEGER PRIMARY KEY,
    span INTEGER NOT NULL REFERENCES spans,
    case_name TEXT NOT NULL,
    metric TEXT,
    cause TEXT NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX holes_by_span ON holes (span, case_name);

  -- What no span covered when a run last looked. `point` and `position` are those of a gap's last commit.
  CREATE TABLE gaps (
    key INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    variant TEXT NOT NULL,
    pool TEXT NOT NULL,
    recipe TEXT NOT NULL,
    point TEXT NOT NULL,
    position INTEGER NOT NULL,
    details TEXT NOT NULL
  );

  CREATE TABLE footprints (
    project TEXT NOT NULL,
    variant TEXT NOT NULL,
    pool TEXT NOT NULL,
    case_name TEXT NOT NULL,
    date TEXT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (project, variant, pool, case_name)
  );
  CREATE TABLE footprint_parts (id TEXT PRIMARY KEY, details TEXT NOT NULL);
  CREATE INDEX unaffected_cases ON cases (name) WHERE status = 'skipped' AND base_commit IS NOT NULL;

  ALTER TABLE acceptances RENAME TO old_acceptances;
  CREATE TABLE acceptances (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    variant TEXT NOT NULL,
    case_name TEXT NOT NULL,
    metric TEXT NOT NULL,
    stands INTEGER NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX acceptances_by_series ON acceptances (project, variant, case_name, metric);
]]

-- Each `details` is the JSON of the whole thing; the other columns repeat what queries need.
schema.migrations = {
  [[
  CREATE TABLE results (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    project TEXT NOT NULL,
    variant TEXT NOT NULL,
    environment TEXT NOT NULL,
    commit_sha TEXT,
    label TEXT,
    role TEXT NOT NULL,
    in_history INTEGER NOT NULL,
    status TEXT NOT NULL,
    date TEXT NOT NULL,
    commit_date TEXT NOT NULL,
    position INTEGER,
    details TEXT NOT NULL
  );
  CREATE INDEX results_by_commit ON results (commit_sha);
  CREATE INDEX results_by_label ON results (label);
  CREATE INDEX results_by_date ON results (project, variant, environment, commit_date);
  CREATE INDEX results_by_position ON results (project, variant, environment, position);

  CREATE TABLE cases (
    result INTEGER NOT NULL REFERENCES results,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    fingerprint TEXT,
    base_commit TEXT,
    details TEXT NOT NULL,
    UNIQUE (result, name)
  );

  CREATE TABLE series (
    key INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    variant TEXT NOT NULL,
    environment TEXT NOT NULL,
    case_name TEXT NOT NULL,
    metric TEXT NOT NULL,
    UNIQUE (project, variant, environment, case_name, metric)
  );

  -- The results of the history once more, in the order in which a series is read.
  CREATE TABLE points (
    series INTEGER NOT NULL REFERENCES series,
    result INTEGER NOT NULL REFERENCES results,
    value NOT NULL,
    low REAL,
    high REAL,
    unit TEXT NOT NULL,
    fingerprint TEXT,
    numbering TEXT,
    base_commit TEXT,
    paired_change REAL,
    paired_low REAL,
    paired_high REAL,
    PRIMARY KEY (series, result)
  ) WITHOUT ROWID;

  CREATE TABLE comparisons (
    head INTEGER NOT NULL REFERENCES results,
    details TEXT NOT NULL
  );
  CREATE INDEX comparisons_by_head ON comparisons (head);

  CREATE TABLE acceptances (
    series INTEGER NOT NULL REFERENCES series,
    point TEXT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (series, point)
  );

  -- Commits that a force push has taken off the branch. Their results stay, but are in no series.
  CREATE TABLE abandoned (
    project TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    PRIMARY KEY (project, commit_sha)
  ) WITHOUT ROWID;

  -- Commits of other branches. They are points of a series, but have no part in its steps.
  CREATE TABLE aside (
    project TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    PRIMARY KEY (project, commit_sha)
  ) WITHOUT ROWID;

  CREATE TABLE parts (
    work TEXT NOT NULL,
    number INTEGER NOT NULL,
    ids TEXT NOT NULL,
    details TEXT,
    PRIMARY KEY (work, number)
  );

  CREATE TABLE outbox (
    key INTEGER PRIMARY KEY,
    problem TEXT,
    details TEXT NOT NULL
  );

  CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    may_write INTEGER NOT NULL,
    created TEXT NOT NULL
  );

  CREATE TABLE device_limits (
    environment TEXT NOT NULL,
    device TEXT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (environment, device)
  );
  ]],
  [[
  -- Results up to this one come from format version 1. They are not tried again, nor announced.
  CREATE TABLE settled (last_result INTEGER NOT NULL);
  INSERT INTO settled SELECT coalesce(max(key), 0) FROM results;

  -- Heads that the terminal has not been told of. `matches` has the cases that are still to be judged.
  CREATE TABLE owed (
    result INTEGER PRIMARY KEY REFERENCES results,
    recipe TEXT NOT NULL,
    publishes INTEGER NOT NULL,
    matches TEXT
  );

  -- The rows of comparisons once more, as far as findings and later tries depend on them.
  CREATE TABLE verdicts (
    key INTEGER PRIMARY KEY,
    result INTEGER NOT NULL REFERENCES results,
    case_name TEXT NOT NULL,
    metric TEXT,
    base_result TEXT,
    base_point TEXT,
    undecided INTEGER NOT NULL,
    breach INTEGER NOT NULL,
    details TEXT NOT NULL
  );
  CREATE INDEX verdicts_by_result ON verdicts (result);
  CREATE INDEX verdicts_by_base ON verdicts (base_point, case_name);
  CREATE INDEX verdicts_by_case ON verdicts (case_name, metric);
  CREATE INDEX verdicts_by_breach ON verdicts (breach) WHERE breach;
  INSERT INTO verdicts
    SELECT NULL, head.key, json_extract(row.value, '$.case'), json_extract(row.value, '$.metric'), base.id,
      coalesce(base.commit_sha, base.label, base.id), 0,
      coalesce(json_extract(row.value, '$.reason') GLOB '* is [ab]???? the limit of *', 0), row.value
    FROM comparisons c JOIN results head ON head.key = c.head
      LEFT JOIN results base ON base.id = json_extract(c.details, '$.base'), json_each(c.details, '$.rows') row
    WHERE head.in_history AND json_extract(row.value, '$.interesting')
      AND (base.key IS NULL OR base.key != head.key AND base.variant = head.variant)
    ORDER BY c.rowid, row.key;

  -- Each finding as it was last seen, so that it keeps its id when its range changes.
  CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    details TEXT NOT NULL
  );

  -- What a publisher that follows findings last heard of each.
  CREATE TABLE told (
    publication TEXT NOT NULL,
    finding TEXT NOT NULL REFERENCES findings,
    digest TEXT NOT NULL,
    PRIMARY KEY (publication, finding)
  );

  -- How far triage has come with a row.
  CREATE TABLE searches (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    details TEXT NOT NULL
  );
  ]],
  function(store)
    store:exec(TABLES_3)
    -- Every row gets its decision.
    for _, name in ipairs { "comparisons", "verdicts", "findings", "searches", "parts" } do
      for _, found in
        ipairs(store:query(("SELECT rowid number FROM %s WHERE details IS NOT NULL ORDER BY 1"):format(name)))
      do
        local details = json.decode(store:value(("SELECT details FROM %s WHERE rowid = ?"):format(name), found.number))
        old_rows.decide_all(details)
        store:query(("UPDATE %s SET details = ? WHERE rowid = ?"):format(name), json.encode(details), found.number)
        if name == "comparisons" then
          verdicts.add_span(store, details)
        end
      end
    end
    local statement = [[SELECT project, variant, environment, case_name "case", metric, details
      FROM old_acceptances JOIN series ON key = series ORDER BY key, point]]
    for _, row in ipairs(store:query(statement)) do
      local details = json.decode(row.details)
      row.details = nil
      acceptances.add(store, tables.merge(details, row))
    end
    store:exec "DROP TABLE old_acceptances"
  end,
}

---@param store bench.Store
---@return integer
local function version_of(store)
  local version = store:value "PRAGMA user_version"
  local is_empty = version == 0 and store:value "SELECT count(*) FROM sqlite_master" == 0
  if not is_empty and store:value "PRAGMA application_id" ~= APPLICATION_ID then
    errors.usage("%s is not a database of bench", store.path)
  elseif version > #schema.migrations then
    errors.usage(
      "%s has format version %d, from a newer bench; this one reads up to %d. It was left untouched: upgrade bench",
      store.path,
      version,
      #schema.migrations
    )
  end
  return version
end

---Brings a database up to date, after a backup.
---@param store bench.Store
function schema.migrate(store)
  local found = store:transaction(version_of, "DEFERRED")
  if found == #schema.migrations then
    return
  elseif found > 0 then
    local backup = ("%s.version-%d"):format(store.path, found)
    log.info("upgrading the store; the old database is kept as %s", backup)
    fs.remove(backup .. ".partial")
    store:query("VACUUM INTO ?", backup .. ".partial")
    errors.must(os.rename(backup .. ".partial", backup))
  end
  store:transaction(function()
    -- Asked again: another process may have come first.
    for version = version_of(store) + 1, #schema.migrations do
      local migration = schema.migrations[version]
      if type(migration) == "string" then
        store:exec(migration)
      else
        migration(store)
      end
      store:exec(("PRAGMA user_version = %d; PRAGMA application_id = %d"):format(version, APPLICATION_ID))
    end
  end)
end

return schema
