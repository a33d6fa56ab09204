-- name: backlog
SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM durable_calls WHERE ended = 0 AND tenant = $1

-- name: reserve
INSERT INTO durable_calls (id, tenant, caller, token, tool, repeat_key, request, size, state, created, touched)
VALUES ($1, $2, $3, $4, $5, nullif($6, ''), $7, $8, 'admitting', (SELECT micros FROM clock), (SELECT micros FROM clock))

-- name: release
DELETE FROM durable_calls WHERE id = $1 AND state = 'admitting'

-- name: accept
UPDATE durable_calls SET admission = $2, state = $3, attempts = $4, touched = (SELECT micros FROM clock) WHERE id = $1 AND state = 'admitting'

-- name: put_input
INSERT INTO durable_inputs (id, input) VALUES ($1, $2)

-- name: input
SELECT input FROM durable_inputs WHERE id = $1

-- name: drop_input
DELETE FROM durable_inputs WHERE id = $1

-- name: set_job
UPDATE durable_calls SET job = $2 WHERE id = $1

-- name: select
SELECT

-- name: claim
UPDATE durable_calls SET state = 'running', attempts = attempts + 1, touched = (SELECT micros FROM clock)
WHERE id = $1 AND state = 'queued' RETURNING

-- name: renew
UPDATE durable_calls SET progress = $3, touched = (SELECT micros FROM clock)
WHERE id = $1 AND attempts = $2 AND state IN ('admitting', 'running') RETURNING

-- To take a call over is one more attempt, so that its last holder can write no more.
-- name: seize
UPDATE durable_calls SET state = 'running', attempts = attempts + 1, touched = (SELECT micros FROM clock)
WHERE id = $1 AND state = 'running' AND touched < (SELECT micros FROM clock) - $2 RETURNING

-- name: columns
id, caller, tool, request, state, admission, attempts, progress, created, outcome,

-- name: unwanted
cancelled OR (token <> '' AND NOT EXISTS (SELECT 1 FROM tokens WHERE tokens.id = durable_calls.token))

-- name: revoked
SELECT id FROM durable_calls WHERE id = $1 AND token <> '' AND NOT EXISTS (SELECT 1 FROM tokens WHERE tokens.id = durable_calls.token)

-- name: by_id
FROM durable_calls WHERE id = $1 AND tenant = $2 AND state <> 'admitting'

-- name: by_key
FROM durable_calls WHERE repeat_key = $1

-- name: cancel
UPDATE durable_calls SET cancelled = TRUE WHERE id = $1 AND ended = 0

-- name: finish
UPDATE durable_calls SET state = $3, outcome = $4, size = $5, progress = $6, ended = (SELECT micros FROM clock),
  repeat_key = CASE WHEN $7 THEN NULL ELSE repeat_key END
WHERE id = $1 AND attempts = $2 AND state = 'running'

-- name: let_go
UPDATE durable_calls SET touched = 0 WHERE id = $1 AND attempts = $2 AND state = 'running'

-- name: unclaim
UPDATE durable_calls SET state = 'queued', attempts = attempts - 1 WHERE id = $1 AND attempts = $2 AND state = 'running'

-- name: requeue
UPDATE durable_calls SET state = 'queued', progress = 'null', job = 0, touched = 0 WHERE id = $1 AND attempts = $2 AND state = 'running'

-- name: lapsed
SELECT id, state FROM durable_calls WHERE ended = 0 AND state <> 'queued' AND touched < (SELECT micros FROM clock) - $1

-- name: busy_tenants
SELECT DISTINCT tenant FROM durable_calls WHERE ended = 0

-- name: waiting_tenants
SELECT DISTINCT tenant FROM durable_calls WHERE ended = 0 AND state = 'queued'

-- name: without_job
UPDATE durable_calls SET touched = (SELECT micros FROM clock)
WHERE ended = 0 AND state = 'queued' AND touched < (SELECT micros FROM clock) - $1
  AND NOT EXISTS (SELECT 1 FROM river_job WHERE river_job.id = durable_calls.job AND river_job.state = 'available')
RETURNING id, tenant

-- name: prune
DELETE FROM durable_calls WHERE id IN (
  SELECT id FROM durable_calls WHERE ended > 0 AND ended < (SELECT micros FROM clock) - $1 LIMIT 1000)

-- name: trim
UPDATE durable_calls SET outcome = NULL, size = 0 WHERE id IN (
  SELECT id FROM (
    SELECT id, sum(size) OVER (PARTITION BY tenant ORDER BY ended DESC, id) AS held FROM durable_calls WHERE ended > 0 AND size > 0
  ) AS results WHERE held > $1)
