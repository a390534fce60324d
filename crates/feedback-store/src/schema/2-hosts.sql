
-- The code host that gave `host_id`.
ALTER TABLE repos ADD COLUMN host TEXT;
UPDATE repos SET host = 'github' WHERE host_id IS NOT NULL;

ALTER TABLE pull_requests ADD COLUMN is_open BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE pull_requests SET is_open = FALSE WHERE state LIKE '%"closed_at":"%';
CREATE INDEX pull_requests_open ON pull_requests (repo_id, is_open);
DROP INDEX pull_requests_by_activity;

ALTER TABLE connections RENAME COLUMN host TO name;

ALTER TABLE deliveries RENAME COLUMN fate TO status;
ALTER TABLE deliveries ADD COLUMN connection TEXT NOT NULL DEFAULT 'github';

-- The last failure of each activity on a connection.
CREATE TABLE connection_failures (
    org_id BIGINT NOT NULL,
    connection {key} NOT NULL,
    activity {key} NOT NULL,
    failed_at BIGINT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (org_id, connection, activity)
){keyed};

-- A dismissed alert whose finding has not arrived. Its words are in its record alone.
CREATE TABLE unlinked_alerts (
    repo_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    org_id BIGINT NOT NULL,
    feedback_id TEXT NOT NULL,
    dismissed_at BIGINT NOT NULL,
    rule_id TEXT,
    path TEXT,
    line BIGINT,
    reference TEXT,
    PRIMARY KEY (repo_id, number)
){keyed};
