ALTER TABLE versions ADD COLUMN message {{text}} NOT NULL DEFAULT '';
ALTER TABLE versions ADD COLUMN commit_id {{text}} NOT NULL DEFAULT '';

-- Each time that a version was put live again. Replaced is the number of the one that was live until then.
CREATE TABLE rollbacks (
  version   {{text}} NOT NULL REFERENCES versions (id) ON DELETE CASCADE,
  replaced  BIGINT NOT NULL,
  user_name {{text}} NOT NULL,
  created   BIGINT NOT NULL
);
CREATE INDEX rollbacks_of_version ON rollbacks (version);
