-- The items of eval set versions. They are copies, so retention never touches them.
CREATE TABLE items (version VARCHAR NOT NULL, position INTEGER NOT NULL, digest VARCHAR NOT NULL,
                    item VARCHAR NOT NULL);

-- One row for each answer that a run needs. It is written again as the answer and its scores come.
CREATE TABLE cells (run INTEGER NOT NULL, n INTEGER NOT NULL, position INTEGER NOT NULL,
                    done BOOLEAN NOT NULL, cell VARCHAR NOT NULL);
