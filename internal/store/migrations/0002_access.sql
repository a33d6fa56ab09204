CREATE TABLE tenants (
  name            {{text}} PRIMARY KEY,
  second_approver BOOLEAN NOT NULL DEFAULT FALSE,
  quotas          {{text}} NOT NULL DEFAULT '{}'
);
INSERT INTO tenants (name) VALUES ('default');
INSERT INTO seeded_tables VALUES ('tenants', 1);

CREATE TABLE tokens (
  id         {{text}} PRIMARY KEY,
  hash       {{bytes}} NOT NULL UNIQUE,
  tenant     {{text}} NOT NULL REFERENCES tenants (name),
  user_name  {{text}} NOT NULL,
  role       {{text}} NOT NULL,
  namespaces {{text}} NOT NULL,
  agent      {{text}} NOT NULL,
  created    BIGINT NOT NULL,
  created_by {{text}} NOT NULL,
  expires    BIGINT NOT NULL
);
CREATE INDEX tokens_by_tenant ON tokens (tenant, id);
