CREATE TABLE approval_requests (
  id          {{text}} PRIMARY KEY,
  tenant      {{text}} NOT NULL,
  -- Digests of the person who asks, and of all that the approval is for.
  owner       {{text}} NOT NULL,
  subject     {{text}} NOT NULL,
  for_manager BOOLEAN NOT NULL,
  tool        {{text}} NOT NULL,
  user_name   {{text}} NOT NULL,
  agent       {{text}} NOT NULL,
  issued_by   {{text}} NOT NULL,
  state       {{text}} NOT NULL,
  -- A request is open until a call has been told of its decision.
  is_open     BOOLEAN NOT NULL,
  created     BIGINT NOT NULL,
  expires     BIGINT NOT NULL,
  decided     BIGINT NOT NULL DEFAULT 0,
  decided_by  {{text}} NOT NULL DEFAULT '',
  reason      {{text}} NOT NULL DEFAULT '',
  call_id     {{text}} NOT NULL DEFAULT '',
  description {{text}} NOT NULL,
  input       {{bytes}} NOT NULL
);
CREATE INDEX approval_requests_by_owner ON approval_requests (owner, subject);
CREATE INDEX approval_requests_by_state ON approval_requests (tenant, state, expires);

-- Requests are not backed up, so a restore cannot bring back an approval that has been used since.
INSERT INTO unarchived_tables VALUES ('approval_requests');

CREATE TABLE tool_rules (
  tenant     {{text}} NOT NULL REFERENCES tenants (name),
  pattern    {{text}} NOT NULL,
  approval   {{text}} NOT NULL,
  rate       {{text}} NOT NULL,
  updated    BIGINT NOT NULL,
  updated_by {{text}} NOT NULL,
  PRIMARY KEY (tenant, pattern)
);
