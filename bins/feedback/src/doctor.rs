//! Checking a set-up, and saying what to change.

use feedback_core::Role;
use feedback_wire::Connection;
use serde::Serialize;

use crate::Session;
use crate::context::{Context, Where};

#[derive(Serialize)]
struct Check {
    /// `ok`, `warning` or `error`.
    result: &'static str,
    detail: String,
}

fn check(is_fine: bool, detail: String) -> Check {
    Check { result: if is_fine { "ok" } else { "warning" }, detail }
}

pub async fn run(session: &Session, target: Where) -> anyhow::Result<()> {
    let context = target.resolve();
    let mut checks =
        context.as_ref().map_or_else(|error| vec![check(false, error.to_string())], of_checkout);
    let outcome = of_server(session, context.ok(), &mut checks).await;
    checks.extend(
        outcome
            .as_ref()
            .err()
            .map(|error| Check { result: "error", detail: format!("{}: {error}", session.url) }),
    );
    session.show(&checks, |checks| {
        checks.iter().map(|check| format!("{:8}{}\n", check.result, check.detail)).collect()
    })?;
    outcome
}

fn of_checkout(context @ Context { run, checkout }: &Context) -> Vec<Check> {
    let place = run.pr_number.map_or_else(
        || "not on a pull request".to_owned(),
        |number| format!("pull request {number}"),
    );
    let mut checks =
        vec![check(true, format!("{} at {}, {place}", run.repo, run.head_sha.short()))];
    if checkout.is_none() {
        checks.push(check(
            false,
            "this is not a Git checkout, so no snippets or changes will be sent".to_owned(),
        ));
    } else if run.base_sha.is_some() && context.fork_point().is_none() {
        checks.push(check(
            false,
            "the base commit is not here, so changes cannot be sent; fetch with `fetch-depth: 0`"
                .to_owned(),
        ));
    }
    checks
}

async fn of_server(
    session: &Session,
    context: Option<Context>,
    checks: &mut Vec<Check>,
) -> anyhow::Result<()> {
    let client = session.client().await?;
    let me = client.me().await?;
    let limit = if me.role < Role::Analyzer { ", which cannot run reviews" } else { "" };
    checks.push(check(
        limit.is_empty(),
        format!(
            "{} knows the token as {} of {}, with the role {}{limit}",
            session.url, me.name, me.org_id, me.role
        ),
    ));
    if let Some((repos, Context { run, .. })) =
        me.repos.zip(context).filter(|(repos, context)| !repos.contains(&context.run.repo))
    {
        checks.push(check(
            false,
            format!(
                "the token is limited to {} repositories, and {} is not one",
                repos.len(),
                run.repo
            ),
        ));
    }
    if me.role == Role::Admin {
        let connections = client.connections(&me.org_id).await?.items;
        if connections.is_empty() {
            checks.push(check(
                false,
                "no code host is connected, so the server publishes nothing".to_owned(),
            ));
        }
        for Connection { name, failures, .. } in connections {
            let found = match client.check_connection(&me.org_id, &name).await {
                Ok(found) => found,
                Err(error) => {
                    checks.push(check(false, format!("{name} could not be checked: {error}")));
                    continue;
                }
            };
            checks.extend(
                found
                    .login
                    .map(|login| check(true, format!("{name}: the server posts as {login}"))),
            );
            let gaps = found
                .missing
                .iter()
                .map(|gap| format!("add {}; until then {}", gap.add, gap.until_then));
            let failed = failures
                .iter()
                .map(|one| format!("{} last failed at {}: {}", one.activity, one.at, one.detail));
            checks
                .extend(gaps.chain(failed).map(|detail| check(false, format!("{name}: {detail}"))));
        }
    }
    Ok(())
}
