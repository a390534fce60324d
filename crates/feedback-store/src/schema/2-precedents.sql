
-- The rule ids that a model has raised lately, as a JSON list.
ALTER TABLE tools ADD COLUMN rule_ids TEXT NOT NULL DEFAULT '[]';

-- The precedents in each run's briefing, as a JSON list of ids.
CREATE TABLE run_precedents (
    id {id},
    precedents TEXT NOT NULL
);

-- Each finding that a precedent has explained.
CREATE TABLE citations (
    finding_id {key} NOT NULL,
    precedent_id {key} NOT NULL,
    org_id BIGINT NOT NULL,
    repo_id BIGINT NOT NULL,
    pr_number BIGINT,
    run_id BIGINT NOT NULL,
    cited_at BIGINT NOT NULL,
    overturned BOOLEAN NOT NULL,
    PRIMARY KEY (finding_id, precedent_id)
){keyed};
CREATE INDEX citations_by_precedent ON citations (org_id, precedent_id);

CREATE TABLE withheld_precedents (
    org_id BIGINT NOT NULL,
    id {key} NOT NULL,
    words_digest TEXT NOT NULL,
    PRIMARY KEY (org_id, id)
){keyed};
