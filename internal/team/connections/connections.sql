-- name: of_person
SELECT id, destination, account, given, ends, key_id, sealed, revision, lease, failures FROM connections
WHERE tenant = $1 AND person = $2 ORDER BY given DESC, id

-- name: destinations
SELECT DISTINCT destination FROM connections WHERE tenant = $1

-- name: put
INSERT INTO connections (tenant, id, person, destination, account, given, ends, key_id, sealed, bytes, revision)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (tenant, id) DO UPDATE SET account = excluded.account, given = excluded.given, ends = excluded.ends,
  key_id = excluded.key_id, sealed = excluded.sealed, bytes = excluded.bytes, revision = excluded.revision, lease = 0

-- name: delete
DELETE FROM connections WHERE tenant = $1 AND id = $2

-- name: take_lease
UPDATE connections SET lease = $4 WHERE tenant = $1 AND id = $2 AND revision = $3 AND lease < $5 AND failures = $6

-- name: refresh_failed
UPDATE connections SET lease = 0, failures = failures + 1 WHERE tenant = $1 AND id = $2 AND revision = $3

-- name: refreshed
UPDATE connections SET lease = 0, ends = $4, key_id = $5, sealed = $6, bytes = $7, revision = $8
WHERE tenant = $1 AND id = $2 AND revision = $3

-- name: put_attempt
INSERT INTO connection_attempts (tenant, person, proof, key_id, sealed, expires) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (tenant, person) DO UPDATE SET proof = excluded.proof, key_id = excluded.key_id, sealed = excluded.sealed, expires = excluded.expires

-- name: take_attempt
DELETE FROM connection_attempts WHERE tenant = $1 AND person = $2 AND proof = $3 AND expires > $4 RETURNING key_id, sealed

-- name: prune_attempts
DELETE FROM connection_attempts WHERE expires <= $1
