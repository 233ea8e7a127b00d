-- Small JSON documents: plans, detector states, incidents, counters.
CREATE TABLE documents (kind VARCHAR, key VARCHAR, body VARCHAR NOT NULL, PRIMARY KEY (kind, key));

-- The sampler's state for each stretch of trace time.
CREATE TABLE stretches (scope VARCHAR, stretch BIGINT, body VARCHAR NOT NULL, stored_at DOUBLE NOT NULL,
                        PRIMARY KEY (scope, stretch));

-- seq is the order in which samples were stored. It is never reused.
-- identity has no index, and the ledger keeps it unique: DuckDB holds an index in memory, and one of four
-- million samples would not fit.
CREATE TABLE samples (seq BIGINT NOT NULL, benchmark VARCHAR NOT NULL, identity UUID NOT NULL,
                      stored_at DOUBLE NOT NULL, facts VARCHAR NOT NULL);

-- Redacted text is kept apart from the rest, because it is deleted sooner.
CREATE TABLE texts (seq BIGINT NOT NULL, trace VARCHAR NOT NULL);
CREATE TABLE answers (seq BIGINT NOT NULL, model VARCHAR NOT NULL, answer VARCHAR NOT NULL);

-- A null value is unscored.
CREATE TABLE scores (seq BIGINT NOT NULL, series VARCHAR NOT NULL, value DOUBLE, reason VARCHAR NOT NULL);

-- Model calls still to make. An empty evaluator is a replay; any other is a judge of that model's answer.
CREATE TABLE jobs (seq BIGINT NOT NULL, benchmark VARCHAR NOT NULL, model VARCHAR NOT NULL,
                   evaluator VARCHAR NOT NULL, endpoint VARCHAR NOT NULL);
