-- Calls arrive here, a group in each row and with no index to keep, and are soon moved to the tables below.
CREATE TABLE call_journal (seq {{serial}}, calls {{bytes}} NOT NULL);

-- A run is calls that agree in the columns up to code, and started in the same tenth of a second.
-- An id starts with its time, so each index is in order of time too.
CREATE TABLE call_runs (
  seq       {{serial}},
  tenant    {{text}} NOT NULL,
  user_name {{text}} NOT NULL,
  agent     {{text}} NOT NULL,
  tool      {{text}} NOT NULL,
  code      {{text}} NOT NULL,
  first_id  {{text}} NOT NULL,
  last_id   {{text}} NOT NULL,
  started   BIGINT NOT NULL,
  calls     BIGINT NOT NULL,
  micros    BIGINT NOT NULL,
  slowest   BIGINT NOT NULL,
  heads     {{bytes}} NOT NULL,
  bodies    {{bytes}} NOT NULL
);
CREATE INDEX runs_by_time ON call_runs (tenant, last_id);
CREATE INDEX runs_by_tool ON call_runs (tenant, tool, last_id);
CREATE INDEX runs_by_user ON call_runs (tenant, user_name, last_id);
CREATE INDEX runs_by_agent ON call_runs (tenant, agent, last_id) WHERE agent <> '';
CREATE INDEX runs_by_code ON call_runs (tenant, code, last_id) WHERE code <> '';

-- Sums for each minute, hour and day, so that a chart does not read the calls.
CREATE TABLE call_sums (
  tenant  {{text}} NOT NULL,
  step    BIGINT NOT NULL,
  started BIGINT NOT NULL,
  tool    {{text}} NOT NULL,
  calls   BIGINT NOT NULL,
  errors  BIGINT NOT NULL,
  micros  BIGINT NOT NULL,
  slowest BIGINT NOT NULL,
  PRIMARY KEY (tenant, step, started, tool)
-- only: sqlite
) WITHOUT ROWID;
-- only: postgres
);
-- both

CREATE TABLE acts (
  tenant    {{text}} NOT NULL,
  id        {{text}} NOT NULL,
  user_name {{text}} NOT NULL,
  role      {{text}} NOT NULL,
  action    {{text}} NOT NULL,
  target    {{text}} NOT NULL,
  detail    {{text}} NOT NULL,
  PRIMARY KEY (tenant, id)
);
