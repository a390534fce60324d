//! A run's report, as Markdown for a pull request.

mod limitation;
mod publication;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

pub use limitation::Limitation;
pub use publication::{InlineComment, Publication, Suggestion};

use crate::comments::marker;
use crate::finding::{Decision, Evolution, Gate, MuteReason, Occurrence, Standing, Twin};
use crate::precedent::{Explanation, PrecedentKind};
use crate::text::count;
use crate::text::markdown::{code, plain};
use crate::{Group, ReasonCode, Severity, Sha, TriageStatus};

/// GitHub refuses a comment of more than 65,536 characters. This is in bytes, which is stricter.
const MAX_BYTES: usize = 65_000;
const MAX_LIMITATIONS: usize = 20;

/// One finding of a report.
#[derive(Debug, Clone)]
pub struct Item<'a> {
    /// The finding as the run saw it.
    pub occurrence: &'a Occurrence,
    /// What people have decided about it.
    pub standing: Standing<'a>,
    /// See [`Standing::holds_gate`].
    pub holds_gate: bool,
    /// The precedent that folds it.
    pub explained: Option<&'a Explanation>,
    /// The decider's own words, if this report's readers may see them.
    pub reason: Option<&'a str>,
    /// Other tools' findings of the same problem.
    pub twins: &'a [Twin],
}

/// Everything that a report says.
#[derive(Debug, Clone)]
pub struct Report<'a> {
    /// The name to which people address commands.
    pub handle: &'a str,
    /// See [`Group::namespace`].
    pub namespace: &'a str,
    /// The tool and category that it is from.
    pub group: &'a Group,
    /// The commit that was reviewed.
    pub head_sha: &'a Sha,
    /// Whether the change may merge.
    pub gate: Gate,
    /// A finding above this severity is never folded.
    pub ceiling: Severity,
    /// What the run could not do.
    pub limitations: &'a [Limitation],
    /// Findings that the base has too are only counted, and may be left out of this.
    pub items: &'a [Item<'a>],
    /// How many of the raised findings the base has too.
    pub older: usize,
    /// The address of the run's page.
    pub url: Option<&'a str>,
    /// The address of a precedent's page, less the precedent's id.
    pub precedent_url: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Holding,
    Raised,
    Absent,
    Explained,
    Folded,
    Gone,
}

impl Report<'_> {
    /// If it is too long for one comment, the least severe findings go, and it says how many.
    /// Findings that hold the gate come first, and lose their detail before any is left out.
    pub fn render(&self) -> String {
        let mut placed: Vec<(Section, &Item<'_>)> =
            self.items.iter().filter_map(|item| Some((self.section(item)?, item))).collect();
        placed.sort_by_key(|(section, Item { occurrence, .. })| {
            let rank = (*section != Section::Holding, *section >= Section::Explained);
            (rank, Reverse(occurrence.severity), &occurrence.path, occurrence.line)
        });
        let total = |wanted| placed.iter().filter(|(section, _)| *section == wanted).count();
        let open = placed.iter().filter(|(section, _)| *section <= Section::Raised);

        let mut text =
            self.heading(open.filter(|(_, item)| item.occurrence.evolution.is_raised()).count());
        // Set aside for section titles, the account of what was left out, and the footer.
        let mut room = MAX_BYTES.saturating_sub(text.len() + 2000);
        let holding = &placed[..total(Section::Holding)];
        let mut for_references: usize = holding.iter().map(|(_, item)| item.short().len()).sum();
        let mut lists: BTreeMap<Section, String> = BTreeMap::new();
        let mut left_out: BTreeMap<Reverse<Severity>, usize> = BTreeMap::new();
        let mut is_full = false;
        for (section, item) in &placed {
            let short = item.holds_gate.then(|| item.short());
            for_references -= short.as_ref().map_or(0, String::len);
            let whole = (!is_full)
                .then(|| item.line(self.precedent_url))
                .filter(|line| line.len() + for_references <= room);
            is_full = whole.is_none();
            let list = lists.entry(*section).or_default();
            match whole.or(short).filter(|line| line.len() <= room) {
                Some(line) => {
                    room -= line.len();
                    list.push_str(&line);
                }
                None => *left_out.entry(Reverse(item.occurrence.severity)).or_default() += 1,
            }
        }
        for (section, list) in lists {
            let total = total(section);
            let _ = match section {
                Section::Holding => write!(text, "\n**Holding the gate ({total})**\n\n{list}"),
                Section::Raised if !holding.is_empty() => {
                    write!(text, "\n**Other findings ({total})**\n\n{list}")
                }
                Section::Raised => write!(text, "\n{list}"),
                Section::Absent => write!(
                    text,
                    "\n**Not raised this time, and not known to be fixed ({total})**\n\n{list}"
                ),
                Section::Explained => write!(
                    text,
                    "\n<details><summary>{total} explained by what people said before</summary>\n\n{list}\n\
                     If one is real, confirm it. Its precedent is then withdrawn.\n\n</details>\n"
                ),
                Section::Folded => write!(
                    text,
                    "\n<details><summary>{total} settled or muted</summary>\n\n{list}\n</details>\n"
                ),
                Section::Gone => write!(
                    text,
                    "\n<details><summary>{total} resolved or removed</summary>\n\n{list}\n</details>\n"
                ),
            };
        }
        if !left_out.is_empty() {
            let counts: Vec<String> =
                left_out.iter().map(|(Reverse(severity), n)| format!("{n} {severity}")).collect();
            let _ = write!(
                text,
                "\n**Left out to fit one comment:** {}. The run holds them all.\n",
                counts.join(", ")
            );
        }
        let handle = self.handle;
        let namespace = marker::namespace(self.handle, self.namespace);
        let _ = write!(
            text,
            "\n<sub>To answer, comment `@{handle} WORD REF: reason`, where WORD is `confirm`, `false-positive`, \
             `not-applicable` or `accept-risk`. Do not edit this comment: each run replaces it.</sub>\n\
             {namespace}\n"
        );
        text
    }

    fn heading(&self, raised: usize) -> String {
        let verdict = match self.gate {
            Gate::Pass => "",
            Gate::Hold => {
                " **On hold** until each finding that holds the gate is fixed, rejected or accepted as a risk."
            }
            Gate::Incomplete => {
                " **Incomplete:** the run failed or stopped early, so it may have missed things."
            }
        };
        let mut text = format!(
            "{} -->\n### Review by {}\n\n{} at {}.{verdict}\n",
            marker::report_opening(self.handle, self.namespace),
            plain(&self.group.to_string(), 200),
            count(raised, "finding"),
            code(self.head_sha.short()),
        );
        let older = (self.older > 0).then(|| {
            format!(
                "Not listed: {} that this change did not introduce.",
                count(self.older, "older finding")
            )
        });
        let link = self.url.map(|url| format!("[See the whole run]({url})."));
        if older.is_some() || link.is_some() {
            let _ = writeln!(text, "\n{}", Vec::from_iter(older.into_iter().chain(link)).join(" "));
        }
        if !self.limitations.is_empty() {
            text.push_str("\n**Limitations**\n\n");
        }
        for limitation in self.limitations.iter().take(MAX_LIMITATIONS) {
            let _ =
                writeln!(text, "- {}: {}", code(&limitation.code), plain(&limitation.detail, 300));
        }
        if self.limitations.len() > MAX_LIMITATIONS {
            let _ = writeln!(
                text,
                "- and {} more, listed on the run",
                self.limitations.len() - MAX_LIMITATIONS
            );
        }
        text
    }

    fn section(&self, item: &Item<'_>) -> Option<Section> {
        let Item { occurrence, standing, .. } = item;
        match occurrence.evolution {
            _ if !occurrence.introduced => None,
            _ if item.holds_gate => Some(Section::Holding),
            Evolution::Resolved | Evolution::Removed => Some(Section::Gone),
            Evolution::Vanished | Evolution::NotAnalysed
                if standing.settled().is_some() || item.explained.is_some() =>
            {
                None
            }
            _ if item.explained.is_some() => Some(Section::Explained),
            _ if item.is_quiet() && occurrence.severity <= self.ceiling => Some(Section::Folded),
            Evolution::Vanished | Evolution::NotAnalysed => Some(Section::Absent),
            Evolution::New | Evolution::Persisting => Some(Section::Raised),
        }
    }
}

impl Item<'_> {
    /// Whether it is settled, explained or muted, and so asks nothing of the reader.
    pub fn is_quiet(&self) -> bool {
        (self.standing.settled().is_some()
            || self.explained.is_some()
            || self.standing.muted.is_some())
            && !self.holds_gate
    }

    fn also_raised(&self) -> Option<String> {
        let name = |twin: &Twin| format!("{} as {}", plain(&twin.tool, 100), code(&twin.reference));
        let names = Vec::from_iter(self.twins.iter().map(name));
        (!names.is_empty()).then(|| format!("Also raised by {}.", names.join(", and by ")))
    }

    fn short(&self) -> String {
        format!("- {}\n", code(&self.occurrence.reference))
    }

    fn line(&self, precedent_url: Option<&str>) -> String {
        let Self { occurrence, standing, .. } = self;
        let reference = &occurrence.reference;
        let mut line =
            format!("- **{}** {}{}", occurrence.severity, code(reference), rule_of(occurrence));
        if let Some(path) = &occurrence.path {
            let position = occurrence
                .line
                .map_or_else(|| path.to_string(), |number| format!("{path}:{number}"));
            let _ = write!(line, " in {}", code(&position));
        }
        if occurrence.evolution != Evolution::Persisting {
            let _ = write!(line, " ({})", occurrence.evolution.as_str().replace('_', " "));
        }
        let _ = writeln!(line, ": {}", plain(&occurrence.words(), 300));

        let reason =
            self.reason.map(|reason| format!(": “{}”", plain(reason, 200))).unwrap_or_default();
        let notes = [
            standing.decision.map(|decision| format!("{}{reason}", describe(decision))),
            standing.hint.map(|(decision, lapse)| {
                format!("{}, but {}.", describe(decision), lapse.explanation())
            }),
            self.explained.map(|precedent| explanation(precedent, precedent_url)),
            occurrence
                .extras()
                .taken_for
                .as_ref()
                .map(|first| format!("Taken for an earlier finding: “{}”", plain(first, 200))),
            standing.muted.map(|why| muted(why).to_owned()),
            self.also_raised(),
        ];
        notes.into_iter().flatten().fold(line, |line, note| format!("{line}  - {note}\n"))
    }
}

/// The rule as a code span after a space, or nothing if the finding has none.
fn rule_of(finding: &Occurrence) -> String {
    if finding.rule_id.is_free_text() {
        String::new()
    } else {
        format!(" {}", code(&finding.rule_id))
    }
}

fn explanation(precedent: &Explanation, url: Option<&str>) -> String {
    let Explanation { precedent_id, kind, reason, actor, .. } = precedent;
    let source = match kind {
        PrecedentKind::Quote => format!("what {} said", plain(actor, 100)),
        PrecedentKind::Guidance => format!("guidance that {} approved", plain(actor, 100)),
    };
    let reason =
        reason.as_ref().map(|reason| format!(": “{}”", plain(reason, 300))).unwrap_or_default();
    let link =
        url.map_or_else(|| code(precedent_id), |url| format!("[precedent]({url}{precedent_id})"));
    format!("Explained by {source}{reason} ({link})")
}

fn muted(why: MuteReason) -> &'static str {
    match why {
        MuteReason::RuleDisabled => "Muted: the rule is disabled.",
        MuteReason::PathExcluded => "Muted: the rule excludes this path.",
        MuteReason::SuppressedByTool => "Suppressed in the code or in the tool's configuration.",
    }
}

fn describe(decision: &Decision) -> String {
    let what = match (decision.status, decision.reason_code) {
        (TriageStatus::FalsePositive, _)
        | (TriageStatus::Suppressed, Some(ReasonCode::FalsePositive)) => {
            "Settled as a false positive"
        }
        (_, Some(ReasonCode::AcceptedRisk)) => "Settled as an accepted risk",
        (_, Some(ReasonCode::Fixed)) => "Marked fixed",
        (TriageStatus::Suppressed, Some(ReasonCode::NotApplicableHere)) => {
            "Settled as not applicable here"
        }
        (TriageStatus::Suppressed, _) => "Settled without a reason",
        _ => "Confirmed",
    };
    format!("{what} by {} on {}", plain(&decision.actor, 100), decision.at.date_naive())
}
