-- A toolset's namespaces are those of its live version or, until it has one, of its first.
CREATE TABLE toolsets (
  tenant      {{text}} NOT NULL REFERENCES tenants (name),
  name        {{text}} NOT NULL,
  namespaces  {{text}} NOT NULL,
  is_function BOOLEAN NOT NULL,
  disabled    BOOLEAN NOT NULL,
  latest      BIGINT NOT NULL,
  PRIMARY KEY (tenant, name)
);

-- The id tells a version from one of the same number in a toolset that was deleted.
-- Previous is the number that a rollback from this version leads to, or 0.
CREATE TABLE versions (
  id         {{text}} PRIMARY KEY,
  tenant     {{text}} NOT NULL,
  toolset    {{text}} NOT NULL,
  number     BIGINT NOT NULL,
  state      {{text}} NOT NULL,
  previous   BIGINT NOT NULL,
  namespaces {{text}} NOT NULL,
  author     {{text}} NOT NULL,
  created    BIGINT NOT NULL,
  reviewer   {{text}} NOT NULL,
  reviewed   BIGINT NOT NULL,
  reason     {{text}} NOT NULL,
  bytes      BIGINT NOT NULL,
  tools      {{text}} NOT NULL,
  summary    {{text}} NOT NULL,
  lock_file  {{bytes}} NOT NULL,
  UNIQUE (tenant, toolset, number),
  FOREIGN KEY (tenant, toolset) REFERENCES toolsets (tenant, name) ON DELETE CASCADE
);
CREATE UNIQUE INDEX one_live_version ON versions (tenant, toolset) WHERE state = 'live';

CREATE TABLE version_files (
  version {{text}} NOT NULL REFERENCES versions (id) ON DELETE CASCADE,
  path    {{text}} NOT NULL,
  content {{bytes}} NOT NULL,
  PRIMARY KEY (version, path)
);

CREATE TABLE agents (
  tenant       {{text}} NOT NULL REFERENCES tenants (name),
  name         {{text}} NOT NULL,
  tools        {{text}} NOT NULL,
  functions    BOOLEAN NOT NULL,
  instructions {{text}} NOT NULL,
  bytes        BIGINT NOT NULL,
  PRIMARY KEY (tenant, name)
);

CREATE TABLE secrets (
  tenant     {{text}} NOT NULL REFERENCES tenants (name),
  name       {{text}} NOT NULL,
  hosts      {{text}} NOT NULL,
  key_id     {{text}} NOT NULL,
  sealed     {{bytes}} NOT NULL,
  bytes      BIGINT NOT NULL,
  updated    BIGINT NOT NULL,
  updated_by {{text}} NOT NULL,
  PRIMARY KEY (tenant, name)
);
