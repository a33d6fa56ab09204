-- The person who made a token, or '' for an operator. Of an older token's maker only names are known.
ALTER TABLE tokens ADD COLUMN maker {{text}} NOT NULL DEFAULT '';
UPDATE tokens SET maker = issued_by || created_by WHERE issued_by <> '[]' OR created_by NOT IN ('operator', 'local');

-- Each person's own credentials.
CREATE TABLE connections (
  tenant      {{text}} NOT NULL,
  id          {{text}} NOT NULL,
  person      {{text}} NOT NULL,
  -- The secret's name, and the hosts and OAuth addresses that were shown when the value was given.
  destination {{text}} NOT NULL,
  account     BOOLEAN NOT NULL,
  given       BIGINT NOT NULL,
  -- When the value is of no more use, or 0.
  ends        BIGINT NOT NULL,
  key_id      {{text}} NOT NULL,
  sealed      {{bytes}} NOT NULL,
  bytes       BIGINT NOT NULL,
  -- The revision changes with the value. Until the lease ends, one process is refreshing it.
  revision    {{text}} NOT NULL,
  lease       BIGINT NOT NULL DEFAULT 0,
  failures    BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (tenant, id)
);
CREATE INDEX connections_by_person ON connections (tenant, person);

-- A person who has left for a provider's sign-in page.
CREATE TABLE connection_attempts (
  tenant  {{text}} NOT NULL,
  person  {{text}} NOT NULL,
  proof   {{text}} NOT NULL,
  key_id  {{text}} NOT NULL,
  sealed  {{bytes}} NOT NULL,
  expires BIGINT NOT NULL,
  PRIMARY KEY (tenant, person)
);
INSERT INTO unarchived_tables VALUES ('connection_attempts');

DROP VIEW tenant_storage;
CREATE VIEW tenant_storage AS
SELECT tenant, bytes FROM versions
UNION ALL SELECT tenant, bytes FROM agents
UNION ALL SELECT tenant, bytes FROM secrets
UNION ALL SELECT tenant, bytes FROM connections
UNION ALL SELECT tenant, bytes FROM documents WHERE uploaded
UNION ALL SELECT tenant, bytes FROM item_collections WHERE name IS NOT NULL
UNION ALL SELECT c.tenant, i.bytes FROM item_imports i JOIN item_collections c ON c.id = i.collection WHERE i.lease > 0;
