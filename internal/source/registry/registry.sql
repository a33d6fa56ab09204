-- name: toolsets
SELECT t.name, t.namespaces, t.is_function, t.disabled, t.latest, COALESCE(v.number, 0), COALESCE(v.tools, '[]')
FROM toolsets t LEFT JOIN versions v ON v.tenant = t.tenant AND v.toolset = t.name AND v.state = 'live'
WHERE t.tenant = $1

-- name: toolset_named
AND t.name = $2

-- name: by_name
ORDER BY 1

-- name: count_version
INSERT INTO toolsets (tenant, name, namespaces, is_function, disabled, latest) VALUES ($1, $2, $3, $4, FALSE, 1)
ON CONFLICT (tenant, name) DO UPDATE SET latest = toolsets.latest + 1

-- name: set_namespaces
UPDATE toolsets SET namespaces = $3 WHERE tenant = $1 AND name = $2

-- name: set_disabled
UPDATE toolsets SET disabled = $3 WHERE tenant = $1 AND name = $2

-- name: delete_toolset
DELETE FROM toolsets WHERE tenant = $1 AND name = $2

-- name: versions
SELECT id, toolset, number, state, previous, namespaces, author, created, reviewer, reviewed, reason, tools, author_issued_by, message, commit_id
FROM versions WHERE tenant = $1

-- name: of_toolset
AND toolset = $2

-- name: numbered
AND number = $3

-- name: pending
AND state = 'pending'

-- name: live_or_pending
AND state IN ('live', 'pending')

-- name: newest_first
ORDER BY number DESC

-- name: add_version
INSERT INTO versions (id, tenant, toolset, number, state, previous, namespaces, author, created, reviewer, reviewed, reason, bytes, tools, summary, lock_file, author_issued_by, message, commit_id)
VALUES ($1, $2, $3, $4, 'pending', 0, $5, $6, $7, '', 0, '', $8, $9, $10, $11, $12, $13, $14)

-- name: update_version
UPDATE versions SET state = $2, previous = $3, reviewer = $4, reviewed = $5, reason = $6 WHERE id = $1

-- name: retire
UPDATE versions SET state = 'retired' WHERE tenant = $1 AND toolset = $2 AND state = 'live'

-- name: add_rollback
INSERT INTO rollbacks (version, replaced, user_name, created) VALUES ($1, $2, $3, $4)

-- name: rollbacks
SELECT v.number, r.replaced, r.user_name, r.created FROM rollbacks r JOIN versions v ON v.id = r.version
WHERE v.tenant = $1 AND v.toolset = $2 ORDER BY r.created DESC

-- name: waiting
SELECT t.namespaces, v.namespaces FROM versions v JOIN toolsets t ON t.tenant = v.tenant AND t.name = v.toolset
WHERE v.tenant = $1 AND v.state = 'pending'

-- name: delete_version
DELETE FROM versions WHERE id = $1

-- name: summary
SELECT summary FROM versions WHERE id = $1

-- name: lock_file
SELECT lock_file FROM versions WHERE id = $1

-- name: add_files
INSERT INTO version_files (version, path, content) VALUES {{values}}

-- name: files
SELECT path, content FROM version_files WHERE version = $1

-- name: file
SELECT content FROM version_files WHERE version = $1 AND path = $2

-- name: served
SELECT v.id, v.toolset, v.number, v.namespaces, t.is_function
FROM versions v JOIN toolsets t ON t.tenant = v.tenant AND t.name = v.toolset
WHERE v.tenant = $1 AND v.state = 'live' AND NOT t.disabled
ORDER BY v.toolset

-- name: live_names
SELECT tools FROM versions WHERE state = 'live'

-- name: stored_bytes
SELECT CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM tenant_storage WHERE tenant = $1

-- name: agents
SELECT name, tools, functions, instructions, model, mode FROM agents WHERE tenant = $1

-- name: named
AND name = $2

-- name: put_agent
INSERT INTO agents (tenant, name, tools, functions, instructions, bytes, model, mode) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (tenant, name) DO UPDATE SET tools = $3, functions = $4, instructions = $5, bytes = $6, model = $7, mode = $8

-- name: delete_agent
DELETE FROM agents WHERE tenant = $1 AND name = $2

-- name: secrets
SELECT name, hosts, updated, updated_by FROM secrets WHERE tenant = $1

-- name: secret_names
SELECT name FROM secrets WHERE tenant = $1

-- name: put_secret
INSERT INTO secrets (tenant, name, hosts, key_id, sealed, bytes, updated, updated_by) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (tenant, name) DO UPDATE SET hosts = $3, key_id = $4, sealed = $5, bytes = $6, updated = $7, updated_by = $8

-- name: delete_secret
DELETE FROM secrets WHERE tenant = $1 AND name = $2

-- name: skip_version
UPDATE versions SET previous = CASE WHEN number = $4 THEN 0 ELSE $4 END WHERE tenant = $1 AND toolset = $2 AND previous = $3
