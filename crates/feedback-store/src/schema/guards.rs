//! Triggers by which the database itself keeps the logs append-only.

use sea_orm::DbBackend;

struct Log {
    table: &'static str,
    /// If its `comment` can be redacted, every other column but `redacted`.
    fixed_columns: Option<&'static str>,
    /// A unique key beside `id`.
    other_key: Option<&'static str>,
    is_purged: bool,
}

const LOGS: &[Log] = &[
    Log {
        table: "feedback",
        fixed_columns: Some(
            "id org_id event_id rule_id finding_id repo_id pr_number path tool verdict reason_code source \
             backfilled class writer injection severity actor occurred_at created_at",
        ),
        other_key: Some("org_id = NEW.org_id AND event_id = NEW.event_id"),
        is_purged: true,
    },
    Log { table: "signals", fixed_columns: None, other_key: None, is_purged: true },
    Log { table: "revocations", fixed_columns: None, other_key: None, is_purged: true },
    Log {
        table: "audit_events",
        fixed_columns: Some("id org_id event_id action actor target occurred_at change"),
        other_key: Some("event_id = NEW.event_id"),
        is_purged: false,
    },
];

pub(super) fn append_only(backend: DbBackend) -> String {
    if backend == DbBackend::Sqlite {
        return LOGS.iter().map(sqlite).collect();
    }
    let refuse = "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE EXCEPTION '% is append-only', TG_TABLE_NAME; END $$;";
    std::iter::once(refuse.to_owned()).chain(LOGS.iter().map(postgres)).collect()
}

/// Format 2 adds this column, which a redaction must leave as it is too.
pub(super) fn fixed_authors(backend: DbBackend) -> String {
    String::from_iter(["feedback", "audit_events"].map(|table| {
        let refusal = match backend {
            DbBackend::Sqlite => format!("BEGIN SELECT RAISE(FAIL, '{table} is append-only'); END"),
            _ => "EXECUTE FUNCTION refuse()".to_owned(),
        };
        format!("CREATE TRIGGER {table}_fixed_author BEFORE UPDATE OF author ON {table} FOR EACH ROW {refusal};")
    }))
}

impl Log {
    fn is_redaction(&self) -> String {
        let Some(columns) = self.fixed_columns else { return "FALSE".to_owned() };
        let same = columns
            .split_whitespace()
            .map(|column| format!(" AND NEW.{column} IS NOT DISTINCT FROM OLD.{column}"));
        same.fold("NEW.comment IS NULL AND NEW.redacted".to_owned(), |all, one| all + &one)
    }

    fn is_past_retention(&self) -> &'static str {
        if self.is_purged {
            "EXISTS (SELECT 1 FROM orgs WHERE id = OLD.org_id AND OLD.occurred_at < purge_horizon)"
        } else {
            "FALSE"
        }
    }
}

fn sqlite(log: &Log) -> String {
    let table = log.table;
    let refuse = format!("BEGIN SELECT RAISE(FAIL, '{table} is append-only'); END;");
    let exists = |key| format!("EXISTS (SELECT 1 FROM {table} WHERE {key})");
    // INSERT OR REPLACE deletes the row in its way without firing a delete trigger.
    let replaces = ["id = NEW.id"]
        .into_iter()
        .chain(log.other_key)
        .map(exists)
        .collect::<Vec<_>>()
        .join(" OR ");
    format!(
        "CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} WHEN NOT ({}) {refuse}
         CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} WHEN NOT ({}) {refuse}
         CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {replaces} {refuse}",
        log.is_redaction(),
        log.is_past_retention(),
    )
}

fn postgres(log: &Log) -> String {
    let table = log.table;
    format!(
        "CREATE TRIGGER no_update BEFORE UPDATE ON {table} FOR EACH ROW WHEN (NOT ({})) EXECUTE FUNCTION refuse();
         CREATE FUNCTION {table}_purge_only() RETURNS trigger LANGUAGE plpgsql AS
             $$ BEGIN IF {} THEN RETURN OLD; END IF; RAISE EXCEPTION '{table} is append-only'; END $$;
         CREATE TRIGGER no_delete BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION {table}_purge_only();
         CREATE TRIGGER no_truncate BEFORE TRUNCATE ON {table} EXECUTE FUNCTION refuse();",
        log.is_redaction(),
        log.is_past_retention(),
    )
}
