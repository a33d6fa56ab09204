-- What a search of conversations looks through, put in lower case by toolrack, since SQLite does that only for ASCII.
ALTER TABLE conversations ADD COLUMN lower_title {{text}} NOT NULL DEFAULT '';
ALTER TABLE conversation_messages ADD COLUMN lower_text {{text}} NOT NULL DEFAULT '';
