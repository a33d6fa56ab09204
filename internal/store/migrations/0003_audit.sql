-- Calls arrive here, a group in each row and with no index to keep, and are soon moved to the tables below.
CREATE TABLE call_journal (seq {{serial}}, calls {{bytes}} NOT NULL);

-- An id starts with its time, so each index is in order of time too.
CREATE TABLE calls (
  tenant    {{text}} NOT NULL,
  id        {{text}} NOT NULL,
  user_name {{text}} NOT NULL,
  agent     {{text}} NOT NULL,
  tool      {{text}} NOT NULL,
  toolset   {{text}} NOT NULL,
  code      {{text}} NOT NULL,
  message   {{text}} NOT NULL,
  hosts     {{text}} NOT NULL,
  input     {{text}} NOT NULL,
  result    {{text}} NOT NULL,
  version   BIGINT NOT NULL,
  started   BIGINT NOT NULL,
  micros    BIGINT NOT NULL,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX calls_by_tool ON calls (tenant, tool, id);
CREATE INDEX calls_by_user ON calls (tenant, user_name, id);
CREATE INDEX calls_by_agent ON calls (tenant, agent, id) WHERE agent <> '';
CREATE INDEX calls_by_code ON calls (tenant, code, id) WHERE code <> '';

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
