-- A record of each trace that feedback may name, sampled or not. Its ids are keyed hashes. There is no index,
-- which DuckDB would hold in memory. place orders the traces: their second, and then seq.
-- weight is how many traces it counts for: 1 while it waits, and never 1 after that.
CREATE TABLE feedback_traces (seq BIGINT NOT NULL, benchmark VARCHAR NOT NULL, place BIGINT NOT NULL,
                              read_at DOUBLE NOT NULL, weight TINYINT NOT NULL, id BIGINT NOT NULL,
                              response BIGINT, request BIGINT, conversation BIGINT, owner BIGINT,
                              slices VARCHAR NOT NULL, facets VARCHAR NOT NULL, sample UUID, others BIGINT[]);

-- Feedback that has not found its trace, in the order n in which it came.
CREATE TABLE feedback_waiting (n BIGINT NOT NULL, keys BIGINT[] NOT NULL, said_at DOUBLE NOT NULL,
                               read_at DOUBLE NOT NULL, remark VARCHAR NOT NULL);

-- The last word on each trace in each series. change rises with each new value. key is the id that named the trace.
CREATE TABLE feedback_scores (series VARCHAR NOT NULL, seq BIGINT NOT NULL, change BIGINT NOT NULL,
                              key BIGINT NOT NULL, said_at DOUBLE NOT NULL, value DOUBLE NOT NULL,
                              trace VARCHAR NOT NULL, comment VARCHAR NOT NULL, place BIGINT NOT NULL,
                              read_at DOUBLE NOT NULL, id BIGINT NOT NULL, slices VARCHAR NOT NULL,
                              facets VARCHAR NOT NULL, sample UUID);

-- The last late reference of a sample. It holds its text only until the sample has been scored with it.
CREATE TABLE late_references (sample UUID NOT NULL, said_at DOUBLE NOT NULL, read_at DOUBLE NOT NULL,
                              due BOOLEAN NOT NULL, reference VARCHAR NOT NULL);

-- Scores that were replaced, in the order n, for whoever has read past their samples. A null value is unscored.
CREATE TABLE revisions (n BIGINT NOT NULL, seq BIGINT NOT NULL, series VARCHAR NOT NULL,
                        old_value DOUBLE, old_reason VARCHAR NOT NULL, value DOUBLE, reason VARCHAR NOT NULL);
