-- name: sealed
SELECT tenant, name, hosts, key_id, sealed FROM secrets

-- name: of_tenant
WHERE tenant = $1

-- name: key_in_use
SELECT key_id FROM secrets UNION ALL SELECT key_id FROM connections LIMIT 1

-- name: reseal
UPDATE secrets SET key_id = $3, sealed = $4 WHERE tenant = $1 AND name = $2

-- name: sealed_connections
SELECT tenant, id, '[]', key_id, sealed FROM connections

-- name: reseal_connection
UPDATE connections SET key_id = $3, sealed = $4 WHERE tenant = $1 AND id = $2
