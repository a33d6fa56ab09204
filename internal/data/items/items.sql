-- name: collections
SELECT id, name, namespaces, item_count, bytes, made_by_tool FROM item_collections WHERE tenant = $1 AND name IS NOT NULL

-- name: named
AND name = $2

-- name: numbered
AND id = $2

-- name: by_name
ORDER BY name, namespaces

-- name: create_collection
INSERT INTO item_collections (id, tenant, name, namespaces, made_by_tool) VALUES ($1, $2, $3, $4, $5)

-- name: name_collection
UPDATE item_collections SET name = $2 WHERE id = $1

-- name: grow_collection
UPDATE item_collections SET item_count = item_count + $2, bytes = bytes + $3 WHERE id = $1

-- name: take_seqs
UPDATE item_collections SET last_seq = last_seq + $2 WHERE id = $1 RETURNING last_seq

-- name: abandoned_collections
SELECT id FROM item_collections WHERE tenant = $1 AND name IS NULL AND id NOT IN (SELECT collection FROM item_imports WHERE lease > 0)

-- name: delete_collection
DELETE FROM item_collections WHERE id = $1

-- name: insert_items
INSERT INTO items (collection, seq, import_id, id_key, body) VALUES {{values}} ON CONFLICT (collection, id_key) DO NOTHING

-- name: seqs_between
SELECT seq FROM items WHERE collection = $1 AND seq > $2 AND seq <= $3

-- name: item
SELECT seq, body FROM items WHERE collection = $1 AND seq = $2

-- name: next_items
SELECT seq, body FROM items WHERE collection = $1 AND seq > $2 AND (import_id = $3 OR $3 = CAST(0 AS BIGINT)) ORDER BY seq LIMIT 1000

-- name: update_item
UPDATE items SET body = $3 WHERE collection = $1 AND seq = $2

-- name: delete_items
DELETE FROM items WHERE collection = $1 AND seq > $2 AND seq <= $4 AND (import_id = $3 OR $3 = CAST(0 AS BIGINT))

-- name: indexes
SELECT id, field, ready FROM item_indexes WHERE collection = $1 ORDER BY field

-- name: create_index
INSERT INTO item_indexes (id, collection, field, ready) VALUES ($1, $2, $3, $4)

-- name: set_index_ready
UPDATE item_indexes SET ready = $2 WHERE id = $1

-- name: delete_index
DELETE FROM item_indexes WHERE id = $1

-- name: insert_keys
INSERT INTO item_keys (index_id, value, seq) VALUES {{values}} ON CONFLICT DO NOTHING

-- name: delete_key
DELETE FROM item_keys WHERE index_id = $1 AND value = $2 AND seq = $3

-- name: delete_some_keys
DELETE FROM item_keys WHERE index_id = $1 AND (value, seq) IN (SELECT value, seq FROM item_keys WHERE index_id = $1 ORDER BY value, seq LIMIT 5000)

-- name: begin_import
INSERT INTO item_imports (id, collection, name, lease, after_seq) VALUES ($1, $2, $3, $4, (SELECT last_seq FROM item_collections WHERE id = $2))

-- name: renew_import
UPDATE item_imports SET lease = $2, item_count = item_count + $3, bytes = bytes + $4 WHERE id = $1 AND lease > 0

-- name: fail_imports
UPDATE item_imports SET lease = 0
WHERE collection IN (SELECT id FROM item_collections WHERE tenant = $1) AND (lease < $2 OR id = $3 OR collection = $3)

-- name: imports
SELECT i.id, i.collection, i.after_seq, i.name, i.item_count FROM item_imports i JOIN item_collections c ON c.id = i.collection
WHERE c.tenant = $1 AND (i.lease > 0) = $2 ORDER BY i.name

-- name: dead_import
SELECT i.id FROM item_imports i JOIN item_collections c ON c.id = i.collection WHERE c.tenant = $1 AND i.lease < $2 LIMIT 1

-- name: end_import
DELETE FROM item_imports WHERE id = $1

-- name: analyze
-- only: postgres
ANALYZE items, item_keys
