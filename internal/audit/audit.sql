-- name: journal
INSERT INTO call_journal (calls) VALUES ($1)

-- name: last_group
SELECT seq FROM call_journal ORDER BY seq DESC LIMIT 1

-- name: take_groups
DELETE FROM call_journal WHERE seq IN (SELECT seq FROM call_journal WHERE seq <= $1 ORDER BY seq LIMIT $2) RETURNING calls

-- name: insert_calls
-- only: sqlite
INSERT OR IGNORE INTO calls
-- only: postgres
INSERT INTO calls
-- both
  (tenant, id, user_name, agent, tool, toolset, code, message, hosts, input, result, version, started, micros)
VALUES {{values}}
-- only: postgres
ON CONFLICT DO NOTHING

-- name: add_sums
INSERT INTO call_sums (tenant, step, started, tool, calls, errors, micros, slowest) VALUES {{values}}
ON CONFLICT (tenant, step, started, tool) DO UPDATE SET
  calls = call_sums.calls + excluded.calls,
  errors = call_sums.errors + excluded.errors,
  micros = call_sums.micros + excluded.micros,
  slowest = CASE WHEN excluded.slowest > call_sums.slowest THEN excluded.slowest ELSE call_sums.slowest END

-- name: next_tenant
SELECT tenant FROM call_sums WHERE tenant > $1 ORDER BY tenant LIMIT 1

-- name: prune_calls
DELETE FROM calls WHERE tenant = $1 AND id IN (SELECT id FROM calls WHERE tenant = $1 AND id < $2 ORDER BY id LIMIT $3)

-- name: prune_sums
DELETE FROM call_sums WHERE (tenant, step, started, tool) IN (
  SELECT tenant, step, started, tool FROM call_sums WHERE tenant = $1 AND started <= $2 AND step = $3 LIMIT $4)

-- name: select_calls
SELECT tenant, id, user_name, agent, tool, toolset, code, message, hosts, version, started, micros

-- name: one_call
, input, result FROM calls WHERE tenant = $1 AND id = $2 AND $3 IN ('', user_name) AND $4 IN ('', agent)

-- Each of these starts a listing with the condition that an index serves.
-- Left to itself, SQLite prefers the primary key and reads all of a tenant's calls.
-- name: by_time
FROM calls WHERE TRUE

-- name: by_tool
FROM calls
-- only: sqlite
INDEXED BY calls_by_tool
-- both
WHERE tool = $5

-- name: by_user
FROM calls
-- only: sqlite
INDEXED BY calls_by_user
-- both
WHERE user_name = $6

-- name: by_agent
FROM calls
-- only: sqlite
INDEXED BY calls_by_agent
-- both
WHERE agent = $7 AND agent <> ''

-- name: by_code
FROM calls
-- only: sqlite
INDEXED BY calls_by_code
-- both
WHERE code = $8 AND code <> ''

-- name: in_page
AND tenant = $1 AND id >= $2 AND id < $3
AND ($5 = '' OR tool = $5) AND ($6 = '' OR user_name = $6) AND ($7 = '' OR agent = $7) AND ($8 = '' OR code = $8)

-- name: newest
ORDER BY id DESC LIMIT $4

-- name: tenant_sums
WITH sums AS (
  SELECT tool, started, calls, errors, micros, slowest FROM call_sums
  WHERE tenant = $1 AND ($2 = '' OR tool = $2) AND step = $3 AND started >= $4 AND started < $5)

-- name: own_sums
WITH sums AS (
  SELECT tool, started - started % $3 AS started, 1 AS calls,
    CASE WHEN code IN ('', 'approval_required') THEN 0 ELSE 1 END AS errors, micros, micros AS slowest
  FROM calls
  WHERE tenant = $1 AND ($2 = '' OR tool = $2) AND id >= $4 AND id < $5 AND user_name = $6 AND ($7 = '' OR agent = $7))

-- name: over_time
SELECT $2, started, sum(calls), sum(errors), CAST(sum(micros) * 1000 / sum(calls) AS BIGINT), max(slowest) * 1000
FROM sums GROUP BY started ORDER BY started

-- name: per_tool
SELECT tool, min(started), sum(calls), sum(errors), CAST(sum(micros) * 1000 / sum(calls) AS BIGINT), max(slowest) * 1000
FROM sums GROUP BY tool ORDER BY sum(calls) DESC, tool

-- name: insert_act
INSERT INTO acts (tenant, id, user_name, role, action, target, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: acts
SELECT tenant, id, user_name, role, action, target, detail FROM acts WHERE tenant = $1 AND id >= $2 AND id < $3
