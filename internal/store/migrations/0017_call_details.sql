-- What only some of a group's calls have. It is null when none has anything.
ALTER TABLE call_journal ADD COLUMN extras {{bytes}};

-- These are part of a run's key. The namespaces are a JSON list of those that a developer needs to read
-- the run's calls, and are empty where no developer may.
ALTER TABLE call_runs ADD COLUMN namespaces {{text}} NOT NULL DEFAULT '';
ALTER TABLE call_runs ADD COLUMN approved_by {{text}} NOT NULL DEFAULT '';
ALTER TABLE call_runs ADD COLUMN denied_by {{text}} NOT NULL DEFAULT '';
CREATE INDEX runs_for_developers ON call_runs (tenant, last_id) WHERE namespaces <> '';
