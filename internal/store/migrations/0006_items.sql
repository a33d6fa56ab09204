-- A collection without a name is being imported, or has been deleted and is being cleared away.
CREATE TABLE item_collections (
  id         BIGINT PRIMARY KEY,
  tenant     {{text}} NOT NULL REFERENCES tenants (name),
  name       {{text}},
  namespaces {{text}} NOT NULL,
  item_count BIGINT NOT NULL DEFAULT 0,
  bytes      BIGINT NOT NULL DEFAULT 0,
  last_seq   BIGINT NOT NULL DEFAULT 0,
  UNIQUE (tenant, name, namespaces)
);

-- An item is hidden while its import has a row here. A lease in the past means that the import has failed.
CREATE TABLE item_imports (
  id         BIGINT PRIMARY KEY,
  collection BIGINT NOT NULL REFERENCES item_collections (id) ON DELETE CASCADE,
  name       {{text}} NOT NULL,
  after_seq  BIGINT NOT NULL,
  lease      BIGINT NOT NULL,
  item_count BIGINT NOT NULL DEFAULT 0,
  bytes      BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE items (
  collection BIGINT NOT NULL,
  seq        BIGINT NOT NULL,
  import_id  BIGINT NOT NULL,
  id_key     {{bytes}} NOT NULL,
  body       TEXT NOT NULL,
-- only: postgres
  data       JSONB GENERATED ALWAYS AS (body::jsonb) STORED,
-- both
  PRIMARY KEY (collection, seq),
  UNIQUE (collection, id_key)
)
-- only: sqlite
WITHOUT ROWID
-- both
;

-- Writes keep every index current, and queries use those that are ready.
CREATE TABLE item_indexes (
  id         BIGINT PRIMARY KEY,
  collection BIGINT NOT NULL REFERENCES item_collections (id) ON DELETE CASCADE,
  field      {{text}} NOT NULL,
  ready      BOOLEAN NOT NULL,
  UNIQUE (collection, field)
);

-- An item has a row for each value that an indexed field leads to, so indexes reach into arrays.
CREATE TABLE item_keys (
  index_id BIGINT NOT NULL,
  value    {{bytes}} NOT NULL,
  seq      BIGINT NOT NULL,
  PRIMARY KEY (index_id, value, seq)
)
-- only: sqlite
WITHOUT ROWID
-- both
;

-- All that counts towards a tenant's storage quota.
CREATE VIEW tenant_storage AS
SELECT tenant, bytes FROM versions
UNION ALL SELECT tenant, bytes FROM agents
UNION ALL SELECT tenant, bytes FROM secrets
UNION ALL SELECT tenant, bytes FROM documents WHERE uploaded
UNION ALL SELECT tenant, bytes FROM item_collections WHERE name IS NOT NULL
UNION ALL SELECT c.tenant, i.bytes FROM item_imports i JOIN item_collections c ON c.id = i.collection WHERE i.lease > 0;
