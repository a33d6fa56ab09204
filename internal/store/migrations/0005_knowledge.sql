-- A scope is who may see a document: its tenant and namespaces, as one value that an index can hold.
-- The stamp is a file's size and time when it was last read.
CREATE TABLE documents (
  id       {{serial}},
  tenant   {{text}} NOT NULL,
  uploaded BOOLEAN NOT NULL,
  path     {{text}} NOT NULL,
  scope    {{text}} NOT NULL,
  stamp    {{text}} NOT NULL,
  digest   {{text}} NOT NULL,
  title    {{text}} NOT NULL,
  bytes    BIGINT NOT NULL,
  resource {{text}} NOT NULL,
  content  {{text}} NOT NULL,
  UNIQUE (tenant, uploaded, path)
);
CREATE INDEX documents_by_scope ON documents (scope, path);
CREATE INDEX scopes_of_tenant ON documents (tenant, uploaded, scope);

-- The two columns of words are what is indexed. They are split by toolrack, so that both databases split alike.
CREATE TABLE passages (
  id            {{serial}},
  document      BIGINT NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
  scope         {{text}} NOT NULL,
  line          BIGINT NOT NULL,
  heading       {{text}} NOT NULL,
  body          {{text}} NOT NULL,
  heading_words TEXT NOT NULL,
  body_words    TEXT NOT NULL
);
CREATE INDEX passages_of_document ON passages (document);

-- only: sqlite
CREATE INDEX passage_scopes ON passages (id, scope);
CREATE VIRTUAL TABLE passage_words USING fts5 (
  heading_words, body_words, content = passages, content_rowid = id, tokenize = "porter unicode61 categories 'L* N* M*'"
);
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
  INSERT INTO passage_words (rowid, heading_words, body_words) VALUES (new.id, new.heading_words, new.body_words);
END;
CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
  INSERT INTO passage_words (passage_words, rowid, heading_words, body_words) VALUES ('delete', old.id, old.heading_words, old.body_words);
END;
-- only: postgres
-- The built-in English settings drop words such as "down" and "off", which SQLite finds.
CREATE TEXT SEARCH DICTIONARY passage_stems (TEMPLATE = snowball, LANGUAGE = english);
CREATE TEXT SEARCH CONFIGURATION passage_words (COPY = simple);
ALTER TEXT SEARCH CONFIGURATION passage_words ALTER MAPPING FOR asciiword, word WITH passage_stems;
ALTER TABLE passages ADD words tsvector GENERATED ALWAYS AS (
  setweight(to_tsvector('passage_words', heading_words), 'B') || to_tsvector('passage_words', body_words)
) STORED;
CREATE INDEX passages_by_word ON passages USING gin (words);
-- both

-- A vector is little-endian float32s, of length 1.
CREATE TABLE passage_vectors (
  passage BIGINT PRIMARY KEY REFERENCES passages (id) ON DELETE CASCADE,
  model   {{text}} NOT NULL,
  vector  {{bytes}} NOT NULL
);
INSERT INTO unarchived_tables VALUES ('passage_vectors');
