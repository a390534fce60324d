-- `format_2.rs` fills the new tables from `findings_1` and `run_sightings`, and then drops those.

-- The spelling under which each tool is stored. `name_key` is that in lower case.
CREATE TABLE tools (
    org_id BIGINT NOT NULL,
    name_key {key} NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (org_id, name_key)
){keyed};

CREATE TABLE repo_states (
    repo_id {id},
    default_branch TEXT,
    default_scanner TEXT,
    code_key TEXT,
    submissions BIGINT NOT NULL
);

ALTER TABLE runs RENAME COLUMN place TO scope;
ALTER TABLE runs ADD COLUMN head_sha {key} NOT NULL DEFAULT '';
UPDATE runs SET head_sha = details{as_json} ->> 'head_sha';
DROP INDEX runs_by_place;
CREATE INDEX runs_by_scope ON runs (repo_id, scope{id_last});
CREATE INDEX runs_by_head ON runs (repo_id, head_sha);

-- What each run saw, as spans of `occurrence_blocks`.
CREATE TABLE run_spans (
    id {id},
    spans {bytes} NOT NULL
);

-- A block never changes, so runs share it.
CREATE TABLE occurrence_blocks (
    digest {key} PRIMARY KEY,
    org_id BIGINT NOT NULL,
    -- No run that ends after this refers to it.
    reusable_until BIGINT NOT NULL,
    entries {bytes} NOT NULL
);
CREATE INDEX occurrence_blocks_by_age ON occurrence_blocks (org_id, reusable_until);

-- When a group last covered all of a pull request or branch. It saves a write to each finding there.
CREATE TABLE full_runs (
    series {key} PRIMARY KEY,
    org_id BIGINT NOT NULL,
    ended_at BIGINT NOT NULL
){keyed};

DROP TABLE finding_aliases;
DROP INDEX findings_by_reference;
DROP INDEX findings_by_rule;
ALTER TABLE findings RENAME TO findings_1;

CREATE TABLE findings (
    seq {id},
    org_id BIGINT NOT NULL,
    id {key} NOT NULL UNIQUE,
    repo_id BIGINT NOT NULL,
    reference {key} NOT NULL,
    rule_id {key} NOT NULL,
    tool TEXT NOT NULL,
    scope TEXT NOT NULL,
    -- Null for a finding that no run has raised since format 1, which any tool may match.
    series {key},
    pr_number BIGINT,
    -- The pull request that introduced it, also after the merge.
    introduced_by BIGINT,
    severity TEXT NOT NULL,
    status {key} NOT NULL,
    unresolved BOOLEAN NOT NULL,
    expires_at BIGINT,
    settled_at BIGINT,
    last_seen_at BIGINT NOT NULL,
    path TEXT,
    -- A hash of the path, which may be too long for an index.
    path_key BIGINT NOT NULL,
    introduced BOOLEAN NOT NULL,
    -- What a search looks through, in lower case.
    search_text TEXT NOT NULL,
    occurrence {bytes} NOT NULL,
    decision TEXT,
    reopened_in BIGINT
);
CREATE UNIQUE INDEX findings_by_reference ON findings (repo_id, reference);
CREATE INDEX findings_of_repo ON findings (repo_id{seq_last});
CREATE INDEX findings_by_rule ON findings (org_id, rule_id{seq_last});
CREATE INDEX findings_by_path ON findings (path_key);
-- Counts, and filters that few findings pass, are read from this alone.
CREATE INDEX findings_by_status ON findings (org_id, unresolved, status, expires_at, severity, tool, repo_id, introduced, scope);
CREATE INDEX findings_by_pull_request ON findings (org_id, pr_number) WHERE pr_number IS NOT NULL;
CREATE INDEX findings_decided ON findings (repo_id) WHERE decision IS NOT NULL;

CREATE INDEX feedback_by_actor ON feedback (org_id, actor, occurred_at{id_last});
CREATE INDEX outcomes_by_raising ON outcomes (org_id, raised_at, tool, basis, repo_id);
CREATE INDEX outcomes_with_signals ON outcomes (org_id, active_at{seq_last}) WHERE has_signals;
CREATE INDEX outcomes_with_resolved_threads ON outcomes (repo_id) WHERE thread_resolved;
CREATE INDEX outcomes_marked_fixed ON outcomes (repo_id) WHERE basis = 'marked_fixed';
