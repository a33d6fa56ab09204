-- Leases and rates go by the database's clock, so that the replicas' own need not agree.
CREATE VIEW clock AS
-- only: sqlite
SELECT CAST(unixepoch('subsec') * 1000000 AS INTEGER) AS micros;
-- only: postgres
SELECT (extract(epoch FROM statement_timestamp()) * 1000000)::bigint AS micros;
-- both

CREATE TABLE durable_calls (
  id         {{text}} PRIMARY KEY,
  tenant     {{text}} NOT NULL,
  caller     {{text}} NOT NULL,
  token      {{text}} NOT NULL,
  tool       {{text}} NOT NULL,
  -- Digests of the caller with its Idempotency-Key, and of the tool with its input.
  repeat_key {{text}} UNIQUE,
  request    {{text}} NOT NULL,
  state      {{text}} NOT NULL,
  admission  {{text}} NOT NULL DEFAULT '{}',
  attempts   BIGINT NOT NULL DEFAULT 0,
  job        BIGINT NOT NULL DEFAULT 0,
  cancelled  BOOLEAN NOT NULL DEFAULT FALSE,
  progress   {{text}} NOT NULL DEFAULT 'null',
  -- The bytes of the input until the call ends, and then of the outcome.
  size       BIGINT NOT NULL,
  created    BIGINT NOT NULL,
  touched    BIGINT NOT NULL,
  ended      BIGINT NOT NULL DEFAULT 0,
  -- This is last, since SQLite reads through a long value to reach the columns after it.
  outcome    {{bytes}}
);
CREATE INDEX durable_calls_by_end ON durable_calls (ended, tenant);

-- Inputs are not backed up, so a restore cannot run a call that has run since.
CREATE TABLE durable_inputs (id {{text}} PRIMARY KEY, input {{bytes}} NOT NULL);

CREATE TABLE approval_key (secret {{text}} NOT NULL);
-- only: sqlite
INSERT INTO approval_key VALUES (hex(randomblob(32)));
-- only: postgres
INSERT INTO approval_key VALUES (gen_random_uuid()::text || gen_random_uuid()::text);
-- both

CREATE TABLE used_approvals (id {{text}} PRIMARY KEY, expires BIGINT NOT NULL);

CREATE TABLE rate_buckets (name {{text}} PRIMARY KEY, full_at BIGINT NOT NULL);

CREATE TABLE kept_results (
  seq        {{serial}},
  id         {{text}} NOT NULL UNIQUE,
  tenant     {{text}} NOT NULL,
  owner      {{text}} NOT NULL,
  media_type {{text}} NOT NULL,
  is_text    BOOLEAN NOT NULL,
  page_bytes BIGINT NOT NULL,
  size       BIGINT NOT NULL,
  expires    BIGINT NOT NULL,
  content    {{bytes}} NOT NULL
);
CREATE INDEX kept_results_by_tenant ON kept_results (tenant, seq);

CREATE TABLE signals (seq {{serial}}, sent BIGINT NOT NULL, body {{bytes}} NOT NULL);

-- River makes its own tables when it first starts.
INSERT INTO unarchived_tables VALUES
  ('durable_inputs'), ('approval_key'), ('used_approvals'), ('rate_buckets'), ('kept_results'), ('signals'),
  ('river_migration'), ('river_job'), ('river_leader'), ('river_queue'), ('river_notification'), ('river_client'), ('river_client_queue');
