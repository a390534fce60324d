//! Publishing with the CI job's own token, through the same code as the server.

use anyhow::Context;
use feedback_adapters::GITHUB_API;
use feedback_client::Client;
use feedback_host::Credential;
use feedback_wire::{PostedComments, Run};

use crate::exit::Exit;
use crate::job::HostVariables;

pub async fn publish(client: &Client, run: &Run) -> anyhow::Result<()> {
    let offer = client.publication(&run.id).await?;
    let not_posted = |why: &str| eprintln!("note: nothing was posted, because {why}");
    let Some((publication, pr_number)) = offer.publication.zip(run.pr_number) else {
        not_posted("this is a control run, or not on a pull request");
        return Ok(());
    };
    if offer.published_by_server {
        not_posted("the server publishes on this repository");
        return Ok(());
    }
    let HostVariables { kind, url, token } = HostVariables::current();
    let needed =
        |name| std::env::var(name).map_err(|_| Exit::Usage.because(format!("--post needs {name}")));
    let credential = Credential::Token(needed(token)?);
    let url = needed(url)
        .or_else(|error| if kind == "github" { Ok(GITHUB_API.to_owned()) } else { Err(error) })?;
    let host = feedback_adapters::open(kind, &url)?;
    let api = host.repo(&credential, run.repo.clone());
    if api.pull_request(pr_number).await.context("the report was not posted")?.head.as_ref()
        != Some(&publication.head_sha)
    {
        not_posted("the pull request has a newer head");
        return Ok(());
    }

    let published =
        api.publish(pr_number, &publication).await.context("the report was not posted")?;
    published.refusals.iter().for_each(|refusal| eprintln!("warning: {refusal}"));
    let posted = PostedComments {
        report_id: published.report_id,
        inline_ids: published.inline_ids.into_iter().collect(),
    };
    client.note_posted_comments(&run.id, &posted).await?;
    posted
        .report_id
        .map(drop)
        .context("the report was not posted; the token needs `pull-requests: write`, or on GitLab the scope api")
}
