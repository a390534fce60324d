//! Review memory.

use std::path::PathBuf;

use feedback_core::memory::{ContextKind, ContextStatus};
use feedback_core::text::or_dash;
use feedback_core::{Globs, Name, Prose, RepoName, RepoPath, Sha};
use feedback_formats::json::decode;
use feedback_wire::{ContextPatch, MemoryFilter, NewContext, StoredContext};
use serde_json::json;

use crate::Session;
use crate::exit::Exit;
use crate::output::{print, table};

#[derive(clap::Args)]
pub struct Memory {
    /// One repository's [default: all]
    #[arg(long, global = true)]
    repo: Option<RepoName>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List contexts (the default)
    List {
        /// active, inactive, suggested or ignored
        #[arg(long)]
        status: Option<ContextStatus>,
    },
    /// Print one context, or what approving it would change
    Show { id: String },
    /// Add a context as an admin, or suggest one
    Add(Add),
    /// Let a context into briefings
    Approve(Ruling),
    /// Turn a suggestion down
    Ignore(Ruling),
    /// Take a context out of briefings
    Retire(Ruling),
    /// Print the refinement brief of --repo, as JSON
    Brief,
}

#[derive(clap::Args)]
struct Add {
    text: Option<Prose>,
    /// Read the text from a file
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    from: Option<PathBuf>,
    /// rule, file, knowledge or prompt
    #[arg(long, default_value = "rule")]
    kind: ContextKind,
    /// A pattern of the paths that it is about; may be repeated
    #[arg(long = "path", value_name = "GLOB")]
    paths: Option<Vec<String>>,
    #[arg(long)]
    title: Option<Name>,
    #[arg(long)]
    source_repo: Option<RepoName>,
    #[arg(long)]
    source_path: Option<RepoPath>,
    #[arg(long)]
    source_sha: Option<Sha>,
}

#[derive(clap::Args)]
struct Ruling {
    id: String,
    /// The revision that you read; a later one is refused [default: the current one]
    #[arg(long)]
    revision: Option<u32>,
}

impl Memory {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let client = session.client().await?;
        let repo = self.repo;
        let rule = async |Ruling { id, revision }, status| {
            let revision = revision.unwrap_or(client.context(&id).await?.context.revision);
            client
                .update_context(
                    &id,
                    &ContextPatch { revision, status: Some(status), ..ContextPatch::default() },
                )
                .await
        };
        let changed = match self.action.unwrap_or(Action::List { status: None }) {
            Action::List { status } => {
                let items = client.memory(&MemoryFilter { repo, kind: None, status }).await?;
                return session.show(&json!({ "items": items }), |_| listing(&items));
            }
            Action::Show { id } => {
                let whole = |one: &StoredContext| {
                    one.diff.clone().or_else(|| Some(one.context.text.as_ref()?.to_string()))
                };
                return session.show(&client.context(&id).await?, |one| {
                    format!(
                        "{}\n{}\n",
                        listing(std::slice::from_ref(one)),
                        whole(one).unwrap_or_default()
                    )
                });
            }
            Action::Brief => {
                let brief = client
                    .refinement_brief(repo.ok_or(Exit::Usage.because("pass --repo"))?)
                    .await?;
                return print(&format!("{:#}\n", json!(brief)));
            }
            Action::Add(add) => {
                client
                    .add_context(&add.request(repo).map_err(|cause| Exit::Input.because(cause))?)
                    .await?
            }
            Action::Approve(ruling) => rule(ruling, ContextStatus::Active).await?,
            Action::Ignore(ruling) => rule(ruling, ContextStatus::Ignored).await?,
            Action::Retire(ruling) => rule(ruling, ContextStatus::Inactive).await?,
        };
        session.show(&changed, |one| listing(std::slice::from_ref(one)))
    }
}

impl Add {
    fn request(self, repo: Option<RepoName>) -> anyhow::Result<NewContext> {
        let Self { text, from, kind, paths, title, source_repo, source_path, source_sha } = self;
        let read = |path: PathBuf| anyhow::Ok(decode(&std::fs::read(path)?)?.parse()?);
        let text = from.map(read).transpose()?.or(text);
        let paths = paths.map(Globs::new).transpose()?;
        Ok(NewContext {
            kind: Some(kind),
            repo,
            paths,
            title,
            text,
            source_repo,
            source_path,
            source_sha,
            ..NewContext::default()
        })
    }
}

fn listing(contexts: &[StoredContext]) -> String {
    let row = |StoredContext { context, source_missing, .. }: &StoredContext| {
        let content = or_dash(
            context.title.as_deref().or(context.text.as_deref()).or(context.source_path.as_deref()),
        );
        let flag = if *source_missing { " (the file is gone)" } else { "" };
        let repo = context.repo.as_deref().unwrap_or("(all)").to_owned();
        [
            context.id.clone(),
            context.revision.to_string(),
            context.kind.to_string(),
            context.status.to_string(),
            repo,
            content + flag,
        ]
    };
    table(
        ["ID", "REVISION", "KIND", "STATUS", "REPO", "CONTENT"],
        contexts.iter().map(row),
        "There is no such memory.",
    )
}
