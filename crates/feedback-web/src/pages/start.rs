//! From an empty server to a first report.

use super::prelude::*;

const STEPS: [&str; 5] = [
    "Give your reviewer a token",
    "Send a first review",
    "Say which findings were right",
    "Review pull requests",
    "Connect your code host",
];

pub fn register(app: &mut ServiceConfig) {
    app.service(page);
}

pub struct Progress {
    has_token: bool,
    pub has_report: bool,
    pub has_verdict: bool,
    has_pull_request: bool,
    /// Only an admin may know.
    has_host: Option<bool>,
}

impl Progress {
    pub async fn of(visit: &Visit) -> Result<Self, Error> {
        let (app, viewer) = (&visit.app, &visit.viewer);
        let runs = app.runs.runs(viewer, RunFilter::default(), &Page::first(50)).await?;
        let verdicts =
            app.verdicts.feedback(viewer, FeedbackFilter::default(), &Page::first(1)).await?;
        let is_past_the_start = runs.next_cursor.is_some();
        let mut progress = Self {
            has_token: !runs.items.is_empty(),
            has_report: is_past_the_start
                || runs.items.iter().any(|run| run.submitted_at.is_some()),
            has_verdict: !verdicts.items.is_empty(),
            has_pull_request: is_past_the_start
                || runs.items.iter().any(|run| run.pr_number.is_some()),
            has_host: None,
        };
        if let Ok(admin) = visit.proof() {
            let is_for_reviews =
                |token: &Token| token.role == Role::Analyzer && token.revoked_at.is_none();
            progress.has_token = progress.has_token
                || app.accounts.tokens(&admin).await?.items.iter().any(is_for_reviews);
            progress.has_host = Some(!app.hosts.connections(&admin).await?.items.is_empty());
        }
        Ok(progress)
    }

    fn done(&self) -> [Option<bool>; 5] {
        let [token, report, verdict, pull] =
            [self.has_token, self.has_report, self.has_verdict, self.has_pull_request].map(Some);
        [token, report, verdict, pull, self.has_host]
    }

    /// A code host is optional, so nobody is reminded of it.
    pub fn next_step(&self) -> Option<&'static str> {
        self.done()[..4].iter().position(|done| *done == Some(false)).map(|at| STEPS[at])
    }
}

#[get("/start")]
async fn page(visit: Visit) -> Reply {
    show(&visit, &Progress::of(&visit).await?)
}

pub fn show(visit: &Visit, progress: &Progress) -> Reply {
    let origin = feedback_http::origin(&visit.request).unwrap_or_default();
    let admin_link = |href, label| html! { @if visit.is(Role::Admin) { a href=(href) { (label) } } @else { "Ask an admin." } };
    let bodies = [
        html! {
            p { "It needs the role analyzer, which runs reviews and gives no verdicts. " (admin_link("/ui/tokens", "Create a token")) }
            p { "Install the command line from this server's source folder, and tell it where the server is:" }
            pre { "cargo install --locked --path bins/feedback\nexport FEEDBACK_URL=" (origin) " FEEDBACK_TOKEN=THE_TOKEN" }
        },
        html! {
            p { "In a Git checkout of your default branch, submit any scanner's SARIF. It prints the report. \
                 With no origin remote, add --repo OWNER/NAME. With Ruff:" }
            pre { "ruff check --output-format sarif --exit-zero -o ruff.sarif\nfeedback submit ruff.sarif" }
            p { "A model reviewer gets its briefing, with what people have said, on standard input:" }
            pre { "feedback review --tool my-model -- YOUR_COMMAND" }
        },
        html! { p {
            "Triage them under " a href="/ui/findings" { "Findings" } ". When five findings of a rule have been \
             judged, its precision appears and the next briefing is calibrated."
        } },
        html! {
            p { "In CI the same commands find the pull request themselves. By hand, on its branch:" }
            pre { "feedback submit ruff.sarif --pr 1 --base main" }
        },
        html! { p { "Reports then appear on pull requests, and people answer them there. " (admin_link("/ui/github", "Connect one")) } },
    ];
    let content = html! { @for (number, ((name, body), done)) in (1..).zip(STEPS.iter().zip(bodies).zip(progress.done())) {
        section.card {
            h2 { (number) ". " (name) " " @match done {
                Some(true) => (badge(Tone::Good, "done")), Some(false) => (badge(Tone::Plain, "to do")), None => {},
            } }
            (body)
        }
    } };
    visit.page("First steps", "From an empty server to a first report.", content)
}
