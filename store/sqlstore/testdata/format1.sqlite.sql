CREATE TABLE ucp_migrations (
    format INTEGER NOT NULL PRIMARY KEY
);
CREATE TABLE ucp_records (
    kind     TEXT NOT NULL,
    id       BLOB NOT NULL,
    version  BIGINT NOT NULL,
    replaced BIGINT NOT NULL DEFAULT 0,
    owner    BLOB NOT NULL,
    expires  BIGINT,
    due      BIGINT,
    value    BLOB NOT NULL,
    PRIMARY KEY (kind, id)
);
CREATE INDEX ucp_records_expires ON ucp_records (expires) WHERE expires IS NOT NULL;
CREATE INDEX ucp_records_due ON ucp_records (kind, due) WHERE due IS NOT NULL;
INSERT INTO ucp_migrations (format) VALUES (1);
INSERT INTO ucp_records (kind, id, version, replaced, owner, expires, due, value) VALUES
    ('cart', x'6100ff', 7, 5, x'616c', 7258118400000000, 1500000, x'7b7d'),
    ('cart', x'62', 9, 0, x'', NULL, NULL, x''),
    ('cart', x'63', 11, 0, x'', 1000000, 1000000, x'7b7d');
