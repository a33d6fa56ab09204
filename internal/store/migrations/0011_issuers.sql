ALTER TABLE tokens ADD COLUMN issued_by {{text}} NOT NULL DEFAULT '[]';
ALTER TABLE versions ADD COLUMN author_issued_by {{text}} NOT NULL DEFAULT '[]';
