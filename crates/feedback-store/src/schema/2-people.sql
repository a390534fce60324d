
CREATE TABLE people (
    id {id},
    org_id BIGINT NOT NULL,
    name TEXT NOT NULL,
    details TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

ALTER TABLE tokens ADD COLUMN kind TEXT NOT NULL DEFAULT 'token';
-- Whom it acts for, unless that is itself.
ALTER TABLE tokens ADD COLUMN account TEXT;
-- The token that it was made with, and that it ends with.
ALTER TABLE tokens ADD COLUMN parent_id BIGINT;
ALTER TABLE tokens ADD COLUMN mandate TEXT;

ALTER TABLE feedback ADD COLUMN author TEXT;
ALTER TABLE audit_events ADD COLUMN author TEXT;

CREATE TABLE ci_trusts (
    id {id},
    org_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    issuer TEXT NOT NULL,
    audience TEXT NOT NULL,
    repository_id TEXT NOT NULL,
    repo_id BIGINT NOT NULL
);

-- Identity tokens that were exchanged, until they expire.
CREATE TABLE spent_proofs (
    digest {key} PRIMARY KEY,
    org_id BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
){keyed};
