-- name: journal
INSERT INTO call_journal (calls) VALUES ($1)

-- name: journal_with_extras
INSERT INTO call_journal (calls, extras) VALUES ($1, $2)

-- name: last_group
SELECT seq FROM call_journal ORDER BY seq DESC LIMIT 1

-- name: take_groups
DELETE FROM call_journal WHERE seq IN (SELECT seq FROM call_journal WHERE seq <= $1 ORDER BY seq LIMIT $2) RETURNING calls, extras

-- name: insert_runs
INSERT INTO call_runs (tenant, user_name, agent, tool, code, first_id, last_id, started, calls, micros, slowest, heads, bodies, namespaces, approved_by, denied_by)
VALUES {{values}}

-- name: add_sums
INSERT INTO call_sums (tenant, step, started, tool, calls, errors, micros, slowest) VALUES {{values}}
ON CONFLICT (tenant, step, started, tool) DO UPDATE SET
  calls = call_sums.calls + excluded.calls,
  errors = call_sums.errors + excluded.errors,
  micros = call_sums.micros + excluded.micros,
  slowest = CASE WHEN excluded.slowest > call_sums.slowest THEN excluded.slowest ELSE call_sums.slowest END

-- name: next_tenant
SELECT tenant FROM call_sums WHERE tenant > $1 ORDER BY tenant LIMIT 1

-- name: prune_runs
DELETE FROM call_runs WHERE seq IN (SELECT seq FROM call_runs WHERE tenant = $1 AND last_id < $2 ORDER BY last_id LIMIT $3)
RETURNING CASE WHEN length(bodies) > 0 THEN length(heads) + length(bodies) ELSE 0 END

-- name: count_kept
INSERT INTO call_storage (tenant, bytes) VALUES ($1, $2) ON CONFLICT (tenant) DO UPDATE SET bytes = call_storage.bytes + excluded.bytes

-- name: kept_bytes
SELECT bytes FROM call_storage WHERE tenant = $1

-- name: oldest_sizes
SELECT length(heads) + length(bodies) FROM call_runs
-- only: sqlite
INDEXED BY runs_with_bodies
-- both
WHERE tenant = $1 AND length(bodies) > 0 ORDER BY last_id, seq LIMIT $2

-- name: take_oldest
DELETE FROM call_runs WHERE seq IN (
  SELECT seq FROM call_runs
-- only: sqlite
  INDEXED BY runs_with_bodies
-- both
  WHERE tenant = $1 AND length(bodies) > 0 ORDER BY last_id, seq LIMIT $2)
RETURNING heads, seq, tenant, user_name, agent, tool, code, first_id, last_id, started, calls, micros, slowest, namespaces, approved_by, denied_by

-- name: insert_trimmed
INSERT INTO call_runs (bodies, heads, seq, tenant, user_name, agent, tool, code, first_id, last_id, started, calls, micros, slowest, namespaces, approved_by, denied_by)
VALUES {{values}}

-- name: prune_sums
DELETE FROM call_sums WHERE (tenant, step, started, tool) IN (
  SELECT tenant, step, started, tool FROM call_sums WHERE tenant = $1 AND started <= $2 AND step = $3 LIMIT $4)

-- SQLite may give the number of a run that has just been pruned to another.
-- name: bodies
SELECT bodies, calls FROM call_runs WHERE seq = $1 AND last_id = $2

-- name: select_runs
SELECT seq, tenant, user_name, agent, tool, code, last_id, heads, approved_by, denied_by

-- Each of these starts a listing with the condition that an index serves.
-- Left to itself, SQLite may take another, and read all of a tenant's calls.
-- name: by_time
FROM call_runs
-- only: sqlite
INDEXED BY runs_by_time
-- both
WHERE TRUE

-- name: by_tool
FROM call_runs
-- only: sqlite
INDEXED BY runs_by_tool
-- both
WHERE tool = $5

-- name: by_user
FROM call_runs
-- only: sqlite
INDEXED BY runs_by_user
-- both
WHERE user_name = $6

-- name: by_agent
FROM call_runs
-- only: sqlite
INDEXED BY runs_by_agent
-- both
WHERE agent = $7 AND agent <> ''

-- name: by_code
FROM call_runs
-- only: sqlite
INDEXED BY runs_by_code
-- both
WHERE code = $8 AND code <> ''

-- Others' calls that need no namespace beyond those in $10.
-- name: for_developer
FROM call_runs
-- only: sqlite
INDEXED BY runs_for_developers
WHERE NOT EXISTS (SELECT 1 FROM json_each(NULLIF(namespaces, '')) WHERE value NOT IN (SELECT value FROM json_each($10)))
-- only: postgres
WHERE CAST(NULLIF(namespaces, '') AS jsonb) <@ CAST(CAST($10 AS TEXT) AS jsonb)
-- both
AND namespaces <> '' AND user_name <> $11

-- name: matching
AND tenant = $1 AND last_id >= $2 AND last_id < $3 AND first_id < $9
AND ($5 = '' OR tool = $5) AND ($6 = '' OR user_name = $6) AND ($7 = '' OR agent = $7) AND ($8 = '' OR code = $8 OR $8 = 'ok' AND code = '')

-- name: newest_runs
ORDER BY last_id DESC LIMIT $4

-- Each of these two opens a list of sums, which over_time or per_tool closes.
-- name: tenant_sums
WITH sums AS (
  SELECT tool, started, calls, errors, micros, slowest FROM call_sums
  WHERE tenant = $1 AND ($2 = '' OR tool = $2) AND step = $3 AND started >= $4 AND started < $5

-- name: run_sums
WITH sums AS (
  SELECT tool, started - started % $4 AS started, calls,
    CASE WHEN code IN ('', 'approval_required', 'connection_required') THEN 0 ELSE calls END AS errors, micros, slowest

-- name: over_time
) SELECT '', started, sum(calls), sum(errors), sum(micros), max(slowest) FROM sums GROUP BY started

-- name: per_tool
) SELECT tool, min(started), sum(calls), sum(errors), sum(micros), max(slowest) FROM sums GROUP BY tool

-- name: select_keys
SELECT tool, user_name, agent

-- Each of these three steps through an index from one name to the next, and all_names ends it.
-- name: all_tools
WITH RECURSIVE names (name) AS (
  SELECT min(tool) FROM call_runs WHERE tenant = $1
  UNION ALL SELECT (SELECT min(tool) FROM call_runs WHERE tenant = $1 AND tool > name)

-- name: all_users
WITH RECURSIVE names (name) AS (
  SELECT min(user_name) FROM call_runs WHERE tenant = $1
  UNION ALL SELECT (SELECT min(user_name) FROM call_runs WHERE tenant = $1 AND user_name > name)

-- name: all_agents
WITH RECURSIVE names (name) AS (
  SELECT min(agent) FROM call_runs WHERE tenant = $1 AND agent <> ''
  UNION ALL SELECT (SELECT min(agent) FROM call_runs WHERE tenant = $1 AND agent > name AND agent <> '')

-- name: all_names
FROM names WHERE name IS NOT NULL) SELECT name FROM names WHERE name <> '' LIMIT $2

-- name: insert_act
INSERT INTO acts (tenant, id, user_name, role, action, target, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: acts
SELECT tenant, id, user_name, role, action, target, detail FROM acts WHERE tenant = $1 AND id >= $2 AND id < $3
ORDER BY id DESC LIMIT $4
