//! Deliveries that still waited in format 1's job queue, in GitHub's shapes, as format 2 has them.

use sea_orm::{ColumnTrait, DatabaseTransaction, EntityTrait, QueryFilter};
use serde_json::{Value, json};

use crate::Result;
use crate::bulk::{replace, write_rows};
use crate::codec::from_json;
use crate::jobs::row;

pub(super) async fn convert(tx: &DatabaseTransaction) -> Result<()> {
    let mut jobs = row::Entity::find().filter(row::Column::Queue.eq("inbox")).all(tx).await?;
    for job in &mut jobs {
        let mut task: Value = from_json(&job.payload)?;
        let Some(delivery) = task.get_mut("Delivery") else { continue };
        let (repository, old) = (&delivery["event"]["repository"], &delivery["event"]["happening"]);
        let repository = json!({ "id": repository["id"], "name": repository["full_name"] });
        delivery["event"] = json!({ "repository": repository, "kind": kind(old) });
        delivery["host"] = json!("github");
        job.payload = task.to_string();
    }
    write_rows(tx, jobs, Some(replace::<row::Model>())).await
}

fn kind(old: &Value) -> Value {
    let Some((name, old)) = old.as_object().and_then(|variant| variant.iter().next()) else {
        return Value::Null;
    };
    let mut new = old.clone();
    match name.as_str() {
        "PullRequest" => new = pull(old),
        "Alert" => new = alert(old),
        "Thread" => {
            (new["pull"], new["sender"]) = (pull(&old["pull"]), user(&old["sender"]));
            new["is_by_member"] = is_member(&old["association"]);
        }
        "Comment" => {
            new["backfilled"] = json!(false);
            if old["kind"] == "conversation" {
                new["kind"] = json!("comment");
            }
            new["comment"] = comment(&old["comment"]);
            for change in
                new["change"].as_object_mut().into_iter().flat_map(|change| change.values_mut())
            {
                change["by"] = user(&change["by"]);
            }
        }
        _ => {}
    }
    json!({ name: new })
}

fn user(old: &Value) -> Value {
    let known = old["login"].as_str().filter(|login| *login != "ghost");
    json!(known.map(|login| json!({ "login": login, "is_bot": old["type"] == "Bot" || login.ends_with("[bot]") })))
}

fn is_member(association: &Value) -> Value {
    json!(matches!(association.as_str(), Some("OWNER" | "MEMBER" | "COLLABORATOR")))
}

fn pull(old: &Value) -> Value {
    json!({
        "number": old["number"], "head": old["head"]["sha"], "base": old["base"]["sha"],
        "updated_at": old["updated_at"], "closed_at": old["closed_at"], "is_merged": !old["merged_at"].is_null(),
    })
}

fn path(old: &Value) -> Option<feedback_core::RepoPath> {
    old.as_str()?.parse().ok()
}

fn comment(old: &Value) -> Value {
    json!({
        "id": old["id"], "author": user(&old["user"]), "is_by_member": is_member(&old["author_association"]),
        "body": old["body"], "created_at": old["created_at"], "updated_at": old["updated_at"],
        "path": path(&old["path"]), "line": (old["side"] != "LEFT").then(|| &old["original_line"]),
        "commit": old["original_commit_id"], "root_id": old["in_reply_to_id"],
    })
}

fn alert(old: &Value) -> Value {
    use feedback_core::Severity;
    let (verdict, reason_code) = match old["dismissed_reason"].as_str() {
        Some("false positive") => ("rejected", Some("false_positive")),
        Some("used in tests") => ("rejected", Some("not_applicable_here")),
        _ => ("unclear", None),
    };
    let dismissal = (old["state"] != "open" && !old["dismissed_at"].is_null()).then(|| {
        json!({
            "at": old["dismissed_at"], "by": user(&old["dismissed_by"]), "comment": old["dismissed_comment"],
            "verdict": verdict, "reason_code": reason_code,
        })
    });
    let (rule, instance) = (&old["rule"], &old["most_recent_instance"]);
    let location = &if instance.is_null() { &old["instances"][0] } else { instance }["location"];
    let stated =
        rule["security_severity_level"].as_str().and_then(|level| level.parse::<Severity>().ok());
    json!({
        "number": old["number"], "updated_at": old["updated_at"], "dismissal": dismissal, "tool": old["tool"]["name"],
        "severity": stated.or_else(|| Severity::of_level(rule["severity"].as_str()?)),
        "rule_id": rule["id"], "path": path(&location["path"]), "line": location["start_line"],
    })
}
