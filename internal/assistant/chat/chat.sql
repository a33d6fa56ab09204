-- name: conversations
SELECT id, title, agent, updated, held_until, first_sent FROM conversations WHERE tenant = $1 AND user_name = $2
-- name: by_id
AND id = $3
-- name: latest
AND ($3 = '' OR agent = $3) AND (lower(title) LIKE $4 ESCAPE '!' OR lower_title LIKE $4 ESCAPE '!' OR EXISTS (
  SELECT 1 FROM conversation_messages m
  WHERE m.tenant = $1 AND m.user_name = $2 AND m.conversation = conversations.id AND m.lower_text LIKE $4 ESCAPE '!'
)) ORDER BY updated DESC LIMIT $5

-- name: rename
UPDATE conversations SET title = $4, lower_title = $5 WHERE tenant = $1 AND user_name = $2 AND id = $3

-- name: hold
INSERT INTO conversations (tenant, user_name, id, agent, title, updated, first_sent, holder, held_until, stop_wanted)
VALUES ($1, $2, $3, $4, $5, $6, 0, $7, $8, 0)
ON CONFLICT (tenant, user_name, id) DO UPDATE SET updated = $6, holder = $7, held_until = $8, stop_wanted = 0
WHERE conversations.held_until <= $6

-- name: renew
UPDATE conversations SET held_until = $5
WHERE tenant = $1 AND user_name = $2 AND id = $3 AND holder = $4 AND held_until > 0 AND stop_wanted = 0

-- name: advance
UPDATE conversations SET held_until = $5, first_sent = $6, updated = $7
WHERE tenant = $1 AND user_name = $2 AND id = $3 AND holder = $4

-- name: want_stop
UPDATE conversations SET stop_wanted = 1, held_until = held_until - $4
WHERE tenant = $1 AND user_name = $2 AND id = $3 AND held_until > 0 AND stop_wanted = 0

-- name: delete
DELETE FROM conversations WHERE tenant = $1 AND user_name = $2 AND id = $3
-- name: if_stale
AND updated < $4

-- name: stale
SELECT tenant, user_name, id FROM conversations WHERE updated < $1 AND held_until <= $2 LIMIT 100

-- name: shown
SELECT shown FROM conversation_messages WHERE tenant = $1 AND user_name = $2 AND conversation = $3 AND seq >= $4 ORDER BY seq

-- name: sent
SELECT sent FROM conversation_messages WHERE tenant = $1 AND user_name = $2 AND conversation = $3 AND seq >= $4 ORDER BY seq

-- name: named_message
SELECT seq FROM conversation_messages WHERE tenant = $1 AND user_name = $2 AND conversation = $3 AND client_id = $4

-- name: put_message
INSERT INTO conversation_messages (tenant, user_name, conversation, seq, client_id, sent, shown, lower_text)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (tenant, user_name, conversation, seq) DO UPDATE SET sent = $6, shown = $7

-- name: delete_messages
DELETE FROM conversation_messages WHERE tenant = $1 AND user_name = $2 AND conversation = $3 AND seq >= $4
