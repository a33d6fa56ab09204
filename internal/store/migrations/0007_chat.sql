-- A turn holds its conversation by a lease, which runs out if its process dies.
CREATE TABLE conversations (
  tenant      {{text}} NOT NULL,
  user_name   {{text}} NOT NULL,
  id          {{text}} NOT NULL,
  agent       {{text}} NOT NULL,
  title       {{text}} NOT NULL,
  updated     BIGINT NOT NULL,
  first_sent  BIGINT NOT NULL,
  holder      {{text}} NOT NULL,
  held_until  BIGINT NOT NULL,
  stop_wanted BIGINT NOT NULL,
  PRIMARY KEY (tenant, user_name, id)
);
CREATE INDEX conversations_by_time ON conversations (tenant, user_name, updated);

-- What a model is sent and what a person is shown are kept apart, so application data cannot slip into a request.
CREATE TABLE conversation_messages (
  tenant       {{text}} NOT NULL,
  user_name    {{text}} NOT NULL,
  conversation {{text}} NOT NULL,
  seq          BIGINT NOT NULL,
  client_id    {{text}} NOT NULL,
  sent         {{text}} NOT NULL,
  shown        {{text}} NOT NULL,
  PRIMARY KEY (tenant, user_name, conversation, seq)
);
CREATE INDEX conversation_messages_by_client ON conversation_messages (tenant, user_name, conversation, client_id);

ALTER TABLE agents ADD COLUMN model {{text}} NOT NULL DEFAULT '';
