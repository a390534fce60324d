-- Written once for both databases; `schema/mod.rs` fills in the braces.
-- Times are microseconds since 1970, so that both databases keep and compare them alike.

CREATE TABLE orgs (
    id BIGINT PRIMARY KEY,
    name {key} NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    last_id BIGINT NOT NULL,
    log_version BIGINT NOT NULL,
    config_version BIGINT NOT NULL,
    -- A bit for each class of record that the log has held.
    log_classes BIGINT NOT NULL,
    -- Log rows from before this may be deleted. Only a purge moves it, and moves it back.
    purge_horizon BIGINT
);

CREATE TABLE tokens (
    id {id},
    org_id BIGINT NOT NULL,
    hash {key} NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    repos TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);

CREATE TABLE repos (
    id {id},
    org_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    name_key {key} NOT NULL,
    host_id BIGINT,
    former_names TEXT NOT NULL
);
CREATE INDEX repos_by_name ON repos (org_id, name_key);
CREATE INDEX repos_by_host_id ON repos (org_id, host_id);

CREATE TABLE feedback (
    id {id},
    org_id BIGINT NOT NULL,
    event_id {key},
    rule_id {key},
    finding_id {key},
    repo_id BIGINT,
    pr_number BIGINT,
    path TEXT,
    tool TEXT,
    verdict TEXT NOT NULL,
    reason_code TEXT,
    comment TEXT,
    redacted BOOLEAN NOT NULL,
    source TEXT NOT NULL,
    backfilled BOOLEAN NOT NULL,
    -- Verdict, source and trust in one number; see `log/class.rs`.
    class BIGINT NOT NULL,
    writer TEXT NOT NULL,
    injection TEXT,
    severity TEXT,
    actor TEXT NOT NULL,
    occurred_at BIGINT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX feedback_by_class ON feedback (org_id, class, occurred_at{id_last});
CREATE INDEX feedback_by_repo ON feedback (repo_id, class, occurred_at{id_last}) WHERE repo_id IS NOT NULL;
CREATE INDEX feedback_by_rule ON feedback (org_id, rule_id, class, occurred_at, id, repo_id);
CREATE INDEX feedback_by_finding ON feedback (org_id, finding_id, occurred_at{id_last}) WHERE finding_id IS NOT NULL;
CREATE UNIQUE INDEX feedback_by_event ON feedback (org_id, event_id) WHERE event_id IS NOT NULL;

CREATE TABLE revocations (
    id {id},
    org_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    revoked_at BIGINT NOT NULL,
    -- The record's own, so that both leave at the same purge.
    occurred_at BIGINT NOT NULL
);

-- The next two are derived from the log, in the transaction that writes it.
CREATE TABLE subjects (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    marks TEXT NOT NULL,
    PRIMARY KEY (org_id, key)
){keyed};

CREATE TABLE tallies (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    version BIGINT NOT NULL,
    tally TEXT NOT NULL,
    PRIMARY KEY (org_id, key)
){keyed};

CREATE TABLE rules (
    org_id BIGINT NOT NULL,
    rule_id {key} NOT NULL,
    revision BIGINT NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (org_id, rule_id)
);

CREATE TABLE proposals (
    id {id},
    org_id BIGINT NOT NULL,
    rule_id {key} NOT NULL,
    rule_revision BIGINT NOT NULL,
    status TEXT NOT NULL,
    proposal TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    decided_at BIGINT,
    decided_by TEXT
);
CREATE INDEX proposals_by_status ON proposals (org_id, status{id_last});
CREATE UNIQUE INDEX proposals_one_open ON proposals (org_id, rule_id) WHERE status = 'open';

CREATE TABLE snapshots (
    org_id BIGINT NOT NULL,
    id {key} NOT NULL,
    created_at BIGINT NOT NULL,
    entries TEXT NOT NULL,
    PRIMARY KEY (org_id, id)
);

CREATE TABLE runs (
    id {id},
    org_id BIGINT NOT NULL,
    repo_id BIGINT NOT NULL,
    place {key} NOT NULL,
    tool TEXT NOT NULL,
    category TEXT NOT NULL,
    control BOOLEAN NOT NULL,
    status TEXT NOT NULL,
    snapshot_id {key},
    idempotency_key {key},
    created_at BIGINT NOT NULL,
    submitted_at BIGINT,
    details TEXT NOT NULL
);
CREATE INDEX runs_by_place ON runs (repo_id, place{id_last});
CREATE INDEX runs_by_repo ON runs (repo_id{id_last});
CREATE INDEX runs_by_snapshot ON runs (org_id, snapshot_id);
CREATE UNIQUE INDEX runs_by_key ON runs (org_id, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE run_sightings (
    id {id},
    sightings TEXT NOT NULL
);

CREATE TABLE findings (
    seq {id},
    org_id BIGINT NOT NULL,
    id {key} NOT NULL UNIQUE,
    repo_id BIGINT NOT NULL,
    reference {key} NOT NULL,
    rule_id {key} NOT NULL,
    tool TEXT NOT NULL,
    place TEXT NOT NULL,
    pr_number BIGINT,
    severity TEXT NOT NULL,
    status {key} NOT NULL,
    unresolved BOOLEAN NOT NULL,
    expires_at BIGINT,
    settled_at BIGINT,
    first_seen_at BIGINT NOT NULL,
    last_seen_at BIGINT NOT NULL,
    path TEXT,
    lens TEXT,
    message TEXT NOT NULL,
    snippet TEXT,
    sighting TEXT NOT NULL,
    decision TEXT
);
CREATE UNIQUE INDEX findings_by_reference ON findings (repo_id, reference);
CREATE INDEX findings_by_repo ON findings (repo_id{seq_last});
CREATE INDEX findings_by_rule ON findings (org_id, rule_id{seq_last});

CREATE TABLE finding_aliases (
    repo_id BIGINT NOT NULL,
    alias {key} NOT NULL,
    finding_id TEXT NOT NULL,
    PRIMARY KEY (repo_id, alias)
){keyed};

CREATE TABLE audit_events (
    id {id},
    org_id BIGINT NOT NULL,
    event_id {key} NOT NULL UNIQUE,
    action {key} NOT NULL,
    actor TEXT NOT NULL,
    target {key} NOT NULL,
    occurred_at BIGINT NOT NULL,
    change TEXT NOT NULL,
    comment TEXT,
    redacted BOOLEAN NOT NULL
);
CREATE INDEX audit_by_action ON audit_events (org_id, action{id_last});
CREATE INDEX audit_by_target ON audit_events (org_id, target{id_last});
