-- A run's inputs and results count towards its tenant's storage quota until they are dropped, which leaves bodies empty.
CREATE INDEX runs_with_bodies ON call_runs (tenant, last_id) WHERE length(bodies) > 0;

-- The size of each tenant's runs that are still whole.
CREATE TABLE call_storage (tenant {{text}} PRIMARY KEY, bytes BIGINT NOT NULL);
INSERT INTO call_storage SELECT tenant, sum(length(heads) + length(bodies)) FROM call_runs GROUP BY tenant;
