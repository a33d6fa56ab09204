-- name: tenant
SELECT name, second_approver, quotas FROM tenants WHERE name = $1

-- name: tenants
SELECT name, second_approver, quotas FROM tenants ORDER BY name

-- name: storage
SELECT coalesce((SELECT quotas FROM tenants WHERE name = $1), '{}'),
  (SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM tenant_storage WHERE tenant = $1)

-- name: insert_tenant
INSERT INTO tenants (name) VALUES ($1)

-- name: set_quotas
UPDATE tenants SET quotas = $2 WHERE name = $1

-- name: set_second_approver
UPDATE tenants SET second_approver = $2 WHERE name = $1

-- name: insert_token
INSERT INTO tokens (id, tenant, user_name, role, namespaces, agent, created, created_by, expires, issued_by, maker, hash, label)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)

-- name: select_tokens
SELECT id, tenant, user_name, role, namespaces, agent, created, created_by, expires, issued_by, maker, label, last_used FROM tokens
-- name: by_hash
WHERE hash = $1
-- name: by_tenant
WHERE tenant = $1 ORDER BY id

-- name: delete_token
DELETE FROM tokens WHERE id = $1
RETURNING id, tenant, user_name, role, namespaces, agent, created, created_by, expires, issued_by, maker, label, last_used

-- name: has_token
SELECT 1 FROM tokens WHERE tenant = $1 AND user_name = $2 AND maker = $3 AND (expires = 0 OR expires > $4) LIMIT 1

-- name: delete_connections
DELETE FROM connections WHERE tenant = $1 AND person = $2

-- name: note_use
UPDATE tokens SET last_used = $2 WHERE id = $1 AND last_used < $2

-- name: has_operator
SELECT 1 FROM tokens WHERE tenant = 'default' AND role = 'operator' AND (expires = 0 OR expires > $1) LIMIT 1
