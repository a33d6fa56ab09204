-- The toolsets whose calls are recorded. Turning that off deletes the recordings.
CREATE TABLE recorded_toolsets (
  tenant  {{text}} NOT NULL,
  toolset {{text}} NOT NULL,
  PRIMARY KEY (tenant, toolset),
  FOREIGN KEY (tenant, toolset) REFERENCES toolsets (tenant, name) ON DELETE CASCADE
);

-- The id is the call's, so ids sort by time.
CREATE TABLE recordings (
  id      {{text}} PRIMARY KEY,
  tenant  {{text}} NOT NULL,
  toolset {{text}} NOT NULL,
  created BIGINT NOT NULL,
  bytes   BIGINT NOT NULL,
  content {{bytes}} NOT NULL,
  FOREIGN KEY (tenant, toolset) REFERENCES recorded_toolsets (tenant, toolset) ON DELETE CASCADE
);
CREATE INDEX recordings_of_toolset ON recordings (tenant, toolset, id, bytes);
CREATE INDEX recordings_by_age ON recordings (created);
