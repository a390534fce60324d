
-- An empty `tool` is every tool, and repository 0 is every repository.
CREATE TABLE rule_overrides (
    org_id BIGINT NOT NULL,
    rule_id {key} NOT NULL,
    tool {key} NOT NULL,
    repo_id BIGINT NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (org_id, rule_id, tool, repo_id)
){keyed};

-- Each rule that a tool has raised, with what its scan said about it.
CREATE TABLE raised_rules (
    org_id BIGINT NOT NULL,
    rule_id {key} NOT NULL,
    tool {key} NOT NULL,
    description TEXT NOT NULL,
    PRIMARY KEY (org_id, rule_id, tool)
){keyed};

DROP INDEX proposals_one_open;
ALTER TABLE proposals ADD COLUMN tool TEXT;
ALTER TABLE proposals ADD COLUMN repo_ids TEXT NOT NULL DEFAULT '[]';
-- What applying it replaced in each repository, so that it can be undone.
ALTER TABLE proposals ADD COLUMN replaced TEXT;

CREATE TABLE spot_checks (
    org_id BIGINT NOT NULL,
    finding_id {key} NOT NULL,
    repo_id BIGINT NOT NULL,
    rule_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    precedent_id TEXT,
    drawn_at BIGINT NOT NULL,
    PRIMARY KEY (org_id, finding_id)
){keyed};
