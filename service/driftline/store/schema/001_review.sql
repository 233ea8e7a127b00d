-- Samples picked for review. Only a verified one holds text, until it enters a version.
CREATE TABLE candidates (benchmark VARCHAR NOT NULL, id VARCHAR NOT NULL, seq BIGINT NOT NULL,
                         state VARCHAR NOT NULL, candidate VARCHAR NOT NULL);

-- Keyed hashes of the users, conversations, traces and items whose text must not be stored again.
CREATE TABLE forgotten (mark VARCHAR NOT NULL);
