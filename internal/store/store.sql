-- name: begin
BEGIN IMMEDIATE

-- name: commit
COMMIT

-- name: rollback
ROLLBACK

-- name: synced
PRAGMA synchronous = FULL

-- name: unsynced
PRAGMA synchronous = NORMAL

-- name: use_wal
PRAGMA journal_mode = WAL

-- It holds for a file that is still empty, and for any other from its next VACUUM.
-- name: shrinkable
PRAGMA auto_vacuum = INCREMENTAL

-- A few at a time, so that the log stays short and writers get their turn.
-- name: free_pages
PRAGMA incremental_vacuum(128);
PRAGMA wal_checkpoint(PASSIVE)

-- name: unused_pages
SELECT freelist_count FROM pragma_freelist_count

-- name: empty_wal
PRAGMA busy_timeout = 200;
PRAGMA wal_checkpoint(TRUNCATE);
PRAGMA busy_timeout = 10000

-- name: wasteful
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum
WHERE auto_vacuum = 0 AND freelist_count * 4 > page_count

-- name: vacuum
VACUUM

-- name: temp_on_disk
PRAGMA temp_store = FILE

-- name: temp_in_memory
PRAGMA temp_store = MEMORY

-- name: lock
-- only: postgres
SELECT pg_advisory_xact_lock(hashtextextended('toolrack ' || $1, 0))

-- name: has_version
-- only: sqlite
SELECT 1 FROM sqlite_schema WHERE name = 'goose_db_version'
-- only: postgres
SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'goose_db_version'

-- name: version
SELECT coalesce(max(version_id), 0) FROM goose_db_version

-- name: announce
INSERT INTO changes (topic, tenant, seq) VALUES ($1, $2, (SELECT coalesce(max(seq), 0) + 1 FROM changes))
ON CONFLICT (topic, tenant) DO UPDATE SET seq = excluded.seq
RETURNING seq

-- name: notify
-- only: postgres
NOTIFY toolrack

-- name: listen
LISTEN toolrack

-- name: last_change
SELECT coalesce(max(seq), 0) FROM changes

-- name: changes_since
SELECT topic, tenant, seq FROM changes WHERE seq > $1 ORDER BY seq

-- name: tables
SELECT name FROM (
-- only: sqlite
  SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*'
-- only: postgres
  SELECT tablename::text AS name FROM pg_tables WHERE schemaname = current_schema()
-- both
) AS present
WHERE name NOT IN (SELECT name FROM unarchived_tables)
ORDER BY name

-- name: parents
-- only: sqlite
SELECT "table" FROM pragma_foreign_key_list($1)
-- only: postgres
SELECT relname::text FROM pg_constraint JOIN pg_class ON pg_class.oid = confrelid WHERE conrelid = quote_ident($1)::regclass

-- name: columns
-- only: sqlite
SELECT name FROM pragma_table_info($1)
-- only: postgres
SELECT attname::text FROM pg_attribute
WHERE attrelid = quote_ident($1)::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
ORDER BY attnum

-- name: seeded_rows
SELECT row_count FROM seeded_tables WHERE name = $1

-- name: defer_constraints
-- only: sqlite
PRAGMA defer_foreign_keys = ON
-- only: postgres
SET CONSTRAINTS ALL DEFERRED

-- name: advance_sequences
SELECT format('SELECT setval(pg_get_serial_sequence(%L, %L), max(%I)) FROM %I', quote_ident(table_name), column_name, column_name, table_name)
FROM information_schema.columns
WHERE table_schema = current_schema() AND (is_identity = 'YES' OR column_default LIKE 'nextval(%')
