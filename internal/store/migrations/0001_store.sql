-- Each file here is one step, run in one transaction. A released step never changes.
--
-- Types: {{text}} (sorted by bytes on both databases), {{bytes}}, {{serial}} (a primary key that numbers itself),
-- BIGINT (times too, in microseconds since 1970), BOOLEAN and DOUBLE PRECISION.
-- Lines for one database are marked as in a file of queries: see Queries.

CREATE TABLE changes (
  topic  {{text}} NOT NULL,
  tenant {{text}} NOT NULL,
  seq    BIGINT NOT NULL UNIQUE,
  PRIMARY KEY (topic, tenant)
);

-- A backup leaves out the tables named here: those that are transient, or derived from others.
-- It leaves out generated columns and SQLite's virtual tables unasked.
CREATE TABLE unarchived_tables (name {{text}} PRIMARY KEY);
INSERT INTO unarchived_tables VALUES ('goose_db_version'), ('changes'), ('unarchived_tables'), ('seeded_tables');

-- A table that a step puts rows in still counts as empty for a restore.
CREATE TABLE seeded_tables (name {{text}} PRIMARY KEY, row_count BIGINT NOT NULL);
