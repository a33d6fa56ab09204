-- name: scopes
SELECT DISTINCT scope FROM documents WHERE tenant = $1 AND uploaded = TRUE ORDER BY scope

-- name: stamps
SELECT path, stamp, digest FROM documents WHERE tenant = $1 AND uploaded = FALSE

-- name: restamp
UPDATE documents SET stamp = $3 WHERE tenant = $1 AND uploaded = FALSE AND path = $2

-- name: remove
DELETE FROM documents WHERE tenant = $1 AND uploaded = $2 AND path = $3

-- name: add
INSERT INTO documents (tenant, uploaded, path, scope, stamp, digest, title, bytes, resource, content)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
RETURNING id

-- name: add_passages
INSERT INTO passages (document, scope, line, heading, body, heading_words, body_words) VALUES {{values}}

-- name: documents
SELECT path, title, bytes, uploaded, scope, resource FROM documents WHERE

-- name: document
SELECT path, title, bytes, uploaded, scope, resource, content FROM documents WHERE path = $2 AND

-- Ends a condition. The first parameter is a JSON array of the caller's scopes.
-- name: in_scope
-- only: sqlite
scope IN (SELECT value FROM json_each($1))
-- only: postgres
scope = ANY (ARRAY(SELECT json_array_elements_text($1::text::json)))

-- name: by_path
ORDER BY path, uploaded

-- name: frequency
SELECT count(*) FROM (
-- only: sqlite
  SELECT 1 FROM passage_words WHERE passage_words MATCH $1
-- only: postgres
  SELECT 1 FROM passages WHERE words @@ to_tsquery('passage_words', $1)
-- both
  LIMIT $2
) AS found

-- ts_rank knows nothing of how rare a word is, so PostgreSQL is given a weight for each.
-- name: match
-- only: sqlite
SELECT passages.id FROM passage_words CROSS JOIN passages INDEXED BY passage_scopes ON passages.id = passage_words.rowid
WHERE passage_words MATCH $2 AND
-- only: postgres
WITH terms AS MATERIALIZED (
  SELECT to_tsquery('passage_words', key) AS term, value::float8 AS weight FROM json_each_text($4::text::json)
)
SELECT id FROM passages WHERE words @@ to_tsquery('passage_words', $2) AND

-- name: best_first
-- only: sqlite
ORDER BY bm25(passage_words, 3.0, 1.0), passages.id
-- only: postgres
ORDER BY (SELECT sum(weight * sqrt(ts_rank(words, term, 1))) FROM terms) DESC, id
-- both
LIMIT $3

-- name: hit
SELECT path, title, heading, line, body FROM (SELECT document, heading, line, body FROM passages WHERE id = $2 AND

-- name: with_document
) AS found JOIN documents ON documents.id = found.document

-- name: unembedded
SELECT passages.id, line, path, title, heading, body FROM passages JOIN documents ON documents.id = passages.document
WHERE tenant = $1 AND passages.id > $3 AND NOT EXISTS (SELECT 1 FROM passage_vectors WHERE passage = passages.id AND model = $2)
ORDER BY passages.id
LIMIT $4

-- The passage may have gone while the model worked, and SQLite may have given its number to another.
-- name: set_vector
INSERT INTO passage_vectors (passage, model, vector)
SELECT id, $2, $3 FROM passages WHERE id = $1 AND body = $4
ON CONFLICT (passage) DO UPDATE SET model = excluded.model, vector = excluded.vector

-- name: vectors
SELECT passages.id, passages.scope, vector
FROM documents JOIN passages ON passages.document = documents.id JOIN passage_vectors ON passage = passages.id
WHERE tenant = $1 AND model = $2
