
CREATE TABLE signals (
    id {id},
    org_id BIGINT NOT NULL,
    -- A finding's id, or a run's.
    subject {key} NOT NULL,
    occurred_at BIGINT NOT NULL,
    signal TEXT NOT NULL
);
CREATE INDEX signals_by_subject ON signals (subject);

-- The next two are derived from the signals, in the transaction that writes them.
CREATE TABLE outcomes (
    seq {id},
    org_id BIGINT NOT NULL,
    finding_id {key} NOT NULL,
    repo_id BIGINT NOT NULL,
    rule_id {key} NOT NULL,
    tool TEXT NOT NULL,
    lens TEXT,
    severity TEXT,
    raised_at BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    has_signals BOOLEAN NOT NULL,
    thread_resolved BOOLEAN NOT NULL,
    basis TEXT NOT NULL,
    voice TEXT,
    signal TEXT
);
-- Imported ids are another system's, so two organisations may have the same one.
CREATE UNIQUE INDEX outcomes_by_finding ON outcomes (finding_id, org_id);
CREATE INDEX outcomes_by_repo ON outcomes (repo_id, active_at{seq_last});
CREATE INDEX outcomes_by_rule ON outcomes (org_id, rule_id, active_at{seq_last}) WHERE has_signals;
CREATE INDEX outcomes_by_time ON outcomes (org_id, active_at{seq_last});

CREATE TABLE outcome_counts (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    counts TEXT NOT NULL,
    PRIMARY KEY (org_id, key)
){keyed};

-- Every revision of every context. The current one of each is marked.
CREATE TABLE contexts (
    id BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    org_id BIGINT NOT NULL,
    is_current BOOLEAN NOT NULL,
    status {key} NOT NULL,
    kind TEXT NOT NULL,
    repo_id BIGINT,
    source_repo_id BIGINT,
    feedback_id {key},
    actor TEXT NOT NULL,
    saved_at BIGINT NOT NULL,
    source_missing BOOLEAN NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (id, revision)
);
CREATE INDEX contexts_by_status ON contexts (org_id, is_current, status, id);
CREATE INDEX contexts_by_feedback ON contexts (feedback_id) WHERE feedback_id IS NOT NULL;
