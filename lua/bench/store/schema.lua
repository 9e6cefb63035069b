-- The database's tables, as a list of migrations. A released migration never changes.
local errors = require "bench.util.errors"
local fs = require "bench.fs"
local log = require "bench.util.log"

local schema = {}

local APPLICATION_ID = 0x62656e63 -- "benc"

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
      store:exec(schema.migrations[version])
      store:exec(("PRAGMA user_version = %d; PRAGMA application_id = %d"):format(version, APPLICATION_ID))
    end
  end)
end

return schema
