//! Writing the CI file that a checkout needs.

mod scanners;
mod workflows;

use anyhow::Context;
use feedback_git::Checkout;

use crate::exit::Exit;
use crate::output::print;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Host {
    Github,
    Gitlab,
    #[value(alias = "forgejo")]
    Gitea,
}

#[derive(clap::Args)]
pub struct Init {
    /// Where CI runs, if the checkout does not show it
    #[arg(long)]
    host: Option<Host>,
    /// The repository on GitHub that releases this program; a released build knows its own
    #[arg(long, value_name = "OWNER/NAME")]
    from: Option<String>,
}

impl Host {
    /// By the name of the remote's server, and else by the CI files that are there.
    fn of(checkout: &Checkout) -> Option<Self> {
        let origin = checkout.origin().unwrap_or_default().to_lowercase();
        let address = origin.rsplit("://").next()?.split('/').next()?;
        let server = address.rsplit('@').next()?.split(':').next()?;
        let signs = [
            (Self::Gitlab, "gitlab", ".gitlab-ci.yml"),
            (Self::Gitea, "gitea", ".gitea"),
            (Self::Gitea, "forgejo", ".forgejo"),
            (Self::Gitea, "codeberg", ".forgejo"),
            (Self::Github, "github", ".github/workflows"),
        ];
        let by_name = signs.iter().find(|(_, name, _)| server.contains(name));
        let by_file = || signs.iter().find(|(.., file)| checkout.root.join(file).exists());
        by_name.or_else(by_file).map(|(host, ..)| *host)
    }
}

impl Init {
    pub fn run(self) -> anyhow::Result<()> {
        let unknown = |why: &str| Exit::Usage.because(why.to_owned());
        let checkout =
            Checkout::around(".".as_ref()).map_err(|_| unknown("this is no Git checkout"))?;
        let host = self.host.or_else(|| Host::of(&checkout));
        let host =
            host.ok_or_else(|| unknown("the checkout does not show its host; pass --host"))?;
        let is_plain = |name: &&str| {
            name.contains('/')
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        };
        let source = self.from.as_deref().or(option_env!("FEEDBACK_SOURCE")).filter(is_plain);
        let source = source.ok_or_else(|| {
            unknown("pass --from OWNER/NAME, the repository on GitHub that releases this program")
        })?;

        let pyproject =
            std::fs::read_to_string(checkout.root.join("pyproject.toml")).unwrap_or_default();
        let scanners = scanners::used_in(&checkout.tracked().unwrap_or_default(), &pyproject);
        if scanners.is_empty() {
            return Err(unknown(&format!(
                "none of {} is configured here; any scanner's SARIF can go to `feedback submit`",
                scanners::names()
            )));
        }
        let branch = checkout.default_branch().or_else(|| checkout.branch());
        let text = host.workflow(&scanners, branch.as_deref().unwrap_or("main"), source);

        let name = host.file(&checkout.root);
        let file = checkout.root.join(&name);
        std::fs::create_dir_all(file.parent().unwrap_or(&checkout.root))?;
        let mut new =
            std::fs::File::create_new(&file).with_context(|| format!("{name} was not written"))?;
        std::io::Write::write_all(&mut new, text.as_bytes())?;
        let names = Vec::from_iter(scanners.iter().map(|scanner| scanner.name)).join(", ");
        print(&format!("Wrote {name} for {names}.\n{}\n", host.what_is_left()))
    }
}
