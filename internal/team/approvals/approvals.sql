-- name: select
SELECT id, owner, for_manager, tool, user_name, agent, issued_by, state, created, expires, decided, decided_by, reason, call_id, description,

-- name: with_input
input FROM approval_requests

-- name: without_input
substr(input, 1, 400) FROM approval_requests

-- name: open_for_subject
WHERE owner = $1 AND subject = $2 AND is_open AND expires > $3

-- A person sees their own requests, and a manager also those that are for one.
-- name: visible
WHERE tenant = $1 AND (owner = $2 OR for_manager AND $3)

-- name: by_id
AND id = $4

-- name: waiting
AND state = 'waiting' AND expires > $4 ORDER BY created LIMIT $5

-- name: ended
AND (state <> 'waiting' OR expires <= $4) ORDER BY created DESC LIMIT $5

-- name: deciders
SELECT owner, for_manager, user_name, issued_by FROM approval_requests

-- name: count_waiting
SELECT count(*) FROM approval_requests WHERE owner = $1 AND state = 'waiting' AND expires > $2

-- name: state
SELECT state FROM approval_requests WHERE id = $1

-- name: insert
INSERT INTO approval_requests (id, tenant, owner, subject, for_manager, tool, user_name, agent, issued_by, state, is_open, created, expires, description, input)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'waiting', TRUE, $10, $11, $12, $13)

-- name: trim
DELETE FROM approval_requests WHERE id IN (
  SELECT id FROM (
    SELECT id, row_number() OVER (ORDER BY created DESC) AS place FROM approval_requests WHERE owner = $1 AND (NOT is_open OR expires <= $2 OR state = 'denied')
  ) AS ended WHERE place > $3)

-- name: decide
UPDATE approval_requests SET state = $2, is_open = $3, decided = $4, decided_by = $5, reason = $6, expires = $7 WHERE id = $1

-- name: close
UPDATE approval_requests SET is_open = FALSE, state = $2, call_id = $3 WHERE id = $1

-- name: prune
DELETE FROM approval_requests WHERE expires < $1

-- name: rules
SELECT pattern, approval, rate, updated, updated_by FROM tool_rules WHERE tenant = $1 ORDER BY pattern

-- name: put_rule
INSERT INTO tool_rules (tenant, pattern, approval, rate, updated, updated_by) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (tenant, pattern) DO UPDATE SET approval = excluded.approval, rate = excluded.rate, updated = excluded.updated, updated_by = excluded.updated_by

-- name: delete_rule
DELETE FROM tool_rules WHERE tenant = $1 AND pattern = $2
