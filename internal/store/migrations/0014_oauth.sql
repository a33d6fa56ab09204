-- The MCP clients that have registered themselves. Secrets, codes and tokens are kept as hashes.
CREATE TABLE oauth_clients (
  id        {{text}} PRIMARY KEY,
  secret    {{bytes}},
  name      {{text}} NOT NULL,
  redirects {{text}} NOT NULL,
  -- Whether anyone has allowed it yet, and when that or its registration last happened.
  allowed   BOOLEAN NOT NULL DEFAULT FALSE,
  touched   BIGINT NOT NULL
);
CREATE INDEX oauth_clients_by_age ON oauth_clients (allowed, touched);

-- A grant is one person's consent to one client.
CREATE TABLE oauth_grants (
  id          {{text}} PRIMARY KEY,
  tenant      {{text}} NOT NULL REFERENCES tenants (name) ON DELETE CASCADE,
  person      {{text}} NOT NULL,
  caller      {{text}} NOT NULL,
  -- What the person signed in with: a stored token, or else a digest of the settings that let them in.
  token       {{text}} REFERENCES tokens (id) ON DELETE CASCADE,
  basis       {{text}} NOT NULL,
  client      {{text}} NOT NULL,
  client_name {{text}} NOT NULL,
  redirect    {{text}} NOT NULL,
  endpoint    {{text}} NOT NULL,
  challenge   {{text}} NOT NULL,
  code        {{bytes}} NOT NULL UNIQUE,
  -- The part that all of the grant's refresh tokens share. It is null until the code is used.
  family      {{bytes}} UNIQUE,
  -- The one code or refresh token that is still good.
  secret      {{bytes}} NOT NULL,
  -- The identity provider's refresh token, encrypted with that secret.
  renewal     {{bytes}},
  created     BIGINT NOT NULL,
  renewed     BIGINT NOT NULL,
  -- A refresh moves expires, but never past ends, which is 0 for never.
  expires     BIGINT NOT NULL,
  ends        BIGINT NOT NULL
);
CREATE INDEX oauth_grants_by_person ON oauth_grants (tenant, person, id);
CREATE INDEX oauth_grants_by_token ON oauth_grants (token);
CREATE INDEX oauth_grants_by_client ON oauth_grants (client);
CREATE INDEX oauth_grants_by_expiry ON oauth_grants (expires);

CREATE TABLE oauth_tokens (
  hash     {{bytes}} PRIMARY KEY,
  grant_id {{text}} NOT NULL REFERENCES oauth_grants (id) ON DELETE CASCADE,
  endpoint {{text}} NOT NULL,
  created  BIGINT NOT NULL,
  stale    BIGINT NOT NULL,
  expires  BIGINT NOT NULL
);
CREATE INDEX oauth_tokens_by_grant ON oauth_tokens (grant_id, created);
