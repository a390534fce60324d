
CREATE TABLE connections (
    org_id BIGINT NOT NULL,
    host {key} NOT NULL,
    sealed TEXT NOT NULL,
    PRIMARY KEY (org_id, host)
);

CREATE TABLE jobs (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    queue {key} NOT NULL,
    payload TEXT NOT NULL,
    -- While a server holds the job, this is when its lease runs out.
    run_at BIGINT NOT NULL,
    lease BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    -- It was asked for again since it was claimed.
    again BOOLEAN NOT NULL,
    last_error TEXT,
    PRIMARY KEY (org_id, key)
);
CREATE INDEX jobs_due ON jobs (queue, run_at);
CREATE INDEX jobs_by_lease ON jobs (lease);

CREATE TABLE deliveries (
    id {id},
    org_id BIGINT NOT NULL,
    digest {key} NOT NULL UNIQUE,
    guid TEXT NOT NULL,
    event TEXT NOT NULL,
    repo TEXT,
    received_at BIGINT NOT NULL,
    fate TEXT NOT NULL,
    detail TEXT NOT NULL
);

CREATE TABLE pull_requests (
    repo_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    active_at BIGINT NOT NULL,
    polled_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (repo_id, number)
){keyed};
CREATE INDEX pull_requests_by_activity ON pull_requests (repo_id, active_at);

-- A comment or chat message: what it stands for if it is ours, and its versions if it is a person's.
CREATE TABLE messages (
    org_id BIGINT NOT NULL,
    key {key} NOT NULL,
    repo_id BIGINT NOT NULL,
    pr_number BIGINT,
    updated_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (org_id, key)
);
CREATE INDEX messages_by_pull_request ON messages (repo_id, pr_number);
CREATE INDEX messages_by_age ON messages (org_id, updated_at);
