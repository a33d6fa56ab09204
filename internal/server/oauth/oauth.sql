-- name: insert_client
INSERT INTO oauth_clients (id, secret, name, redirects, touched) VALUES ($1, $2, $3, $4, $5)

-- name: client
SELECT id, secret, name, redirects FROM oauth_clients WHERE id = $1

-- name: allow_client
UPDATE oauth_clients SET allowed = TRUE, touched = $2 WHERE id = $1

-- name: trim_clients
DELETE FROM oauth_clients
WHERE allowed = $1
  AND touched <= (SELECT touched FROM oauth_clients WHERE allowed = $1 ORDER BY touched DESC LIMIT 1 OFFSET $2)
  AND NOT EXISTS (SELECT 1 FROM oauth_grants WHERE client = oauth_clients.id)

-- name: insert_grant
INSERT INTO oauth_grants
  (id, tenant, person, caller, token, basis, client, client_name, redirect, endpoint, challenge, code, secret, renewal, created, renewed, expires, ends)
VALUES ($1, $2, $3, $4, nullif($5, ''), $6, $7, $8, $9, $10, $11, $12, $12, $13, $14, 0, $15, $16)

-- name: select_grants
SELECT id, caller, coalesce(token, ''), basis, client, client_name, redirect, endpoint, challenge, secret, renewal,
  created, renewed, expires, ends
-- name: by_code
FROM oauth_grants WHERE code = $1
-- name: by_family
FROM oauth_grants WHERE family = $1
-- name: by_access_token
FROM oauth_grants WHERE id = (SELECT grant_id FROM oauth_tokens WHERE hash = $1)
-- name: by_person
FROM oauth_grants WHERE tenant = $1 AND person = $2 AND family IS NOT NULL AND expires > $3 ORDER BY id DESC
-- name: past_the_most
FROM oauth_grants WHERE tenant = $1 AND person = $2 AND id <> $4 ORDER BY expires DESC, id DESC LIMIT 100 OFFSET $3

-- name: swap_secret
UPDATE oauth_grants SET secret = $3, renewal = $4, renewed = $5 WHERE id = $1 AND secret = $2

-- name: rotate
UPDATE oauth_grants SET family = $2, renewal = $3, caller = $4, basis = $5, renewed = $6, expires = $7 WHERE id = $1

-- name: delete_grant
DELETE FROM oauth_grants WHERE id = $1

-- name: delete_expired_grants
DELETE FROM oauth_grants WHERE expires < $1

-- name: insert_token
INSERT INTO oauth_tokens (hash, grant_id, endpoint, created, stale, expires) VALUES ($1, $2, $3, $4, $5, $6)

-- name: token
SELECT endpoint, stale, expires FROM oauth_tokens WHERE hash = $1

-- name: tokens_since
SELECT count(*) FROM oauth_tokens WHERE grant_id = $1 AND created > $2

-- name: trim_tokens
DELETE FROM oauth_tokens
WHERE grant_id = $1 AND created <= (SELECT created FROM oauth_tokens WHERE grant_id = $1 ORDER BY created DESC LIMIT 1 OFFSET $2)
