
CREATE TABLE alerts (
    id {id},
    org_id BIGINT NOT NULL,
    -- What it is about, so that the same silence is reported once.
    key {key} NOT NULL,
    kind TEXT NOT NULL,
    repo_id BIGINT,
    acknowledged_at BIGINT,
    content TEXT NOT NULL
);
CREATE UNIQUE INDEX alerts_by_key ON alerts (org_id, key);
CREATE INDEX alerts_open ON alerts (kind) WHERE acknowledged_at IS NULL;

CREATE TABLE watch_states (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (org_id, key)
);
