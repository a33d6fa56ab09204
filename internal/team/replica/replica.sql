-- name: approval_key
SELECT secret FROM approval_key

-- name: use_approval
INSERT INTO used_approvals (id, expires) VALUES ($1, $2) ON CONFLICT DO NOTHING

-- name: prune_approvals
DELETE FROM used_approvals WHERE expires < (SELECT micros FROM clock) - $1

-- A bucket is kept as the time at which it will be full again.
-- name: take
INSERT INTO rate_buckets (name, full_at) VALUES ($1, (SELECT micros FROM clock) + $2)
ON CONFLICT (name) DO UPDATE SET full_at = greatest(rate_buckets.full_at + $2, excluded.full_at)
WHERE rate_buckets.full_at <= excluded.full_at - $2 - $2 + $3

-- name: debt
SELECT full_at - (SELECT micros FROM clock) FROM rate_buckets WHERE name = $1

-- name: give_back
UPDATE rate_buckets SET full_at = full_at - $2 WHERE name = $1

-- name: prune_buckets
DELETE FROM rate_buckets WHERE full_at < (SELECT micros FROM clock) - $1

-- name: put_result
INSERT INTO kept_results (id, tenant, owner, media_type, is_text, page_bytes, size, expires, content) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)

-- name: trim_results
DELETE FROM kept_results WHERE seq IN (
  SELECT seq FROM (SELECT seq, sum(size) OVER (ORDER BY seq DESC) AS held FROM kept_results WHERE tenant = $1) AS kept WHERE held > $2)

-- name: result
SELECT id, owner, media_type, is_text, page_bytes, expires, content FROM kept_results WHERE id = $1 AND tenant = $2 AND owner = $3

-- name: prune_results
DELETE FROM kept_results WHERE expires < (SELECT micros FROM clock) - $1

-- name: send
INSERT INTO signals (sent, body) VALUES ((SELECT micros FROM clock), $1)

-- name: signals_since
SELECT seq, body FROM signals WHERE seq > $1 ORDER BY seq

-- name: prune_signals
DELETE FROM signals WHERE sent < (SELECT micros FROM clock) - $1
