//! A run's report, as Markdown for a pull request.

mod limitation;
mod publication;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

pub use limitation::Limitation;
pub use publication::{InlineComment, Publication};

use crate::comments::marker;
use crate::finding::{Decision, Evolution, Gate, MuteReason, Sighting, Standing};
use crate::text::count;
use crate::text::markdown::{code, plain};
use crate::{Group, ReasonCode, Severity, Sha, TriageStatus};

/// GitHub refuses a comment of more than 65,536 characters. This is in bytes, which is stricter.
const MAX_BYTES: usize = 65_000;
const MAX_LIMITATIONS: usize = 20;

/// One finding of a report.
#[derive(Debug, Clone)]
pub struct Item<'a> {
    pub reference: &'a str,
    pub message: &'a str,
    pub sighting: &'a Sighting,
    pub standing: Standing<'a>,
    /// The decider's own words, if this report's readers may see them.
    pub reason: Option<&'a str>,
}

/// Everything that a report says.
#[derive(Debug, Clone)]
pub struct Report<'a> {
    pub handle: &'a str,
    pub namespace: &'a str,
    pub group: &'a Group,
    pub head_sha: &'a Sha,
    pub gate: Gate,
    pub ceiling: Severity,
    pub limitations: &'a [Limitation],
    pub items: &'a [Item<'a>],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Raised,
    Absent,
    Folded,
    Gone,
}

impl Report<'_> {
    /// If it is too long for one comment, the least severe findings go, and it says how many.
    pub fn render(&self) -> String {
        let mut placed: Vec<(Section, &Item<'_>)> =
            self.items.iter().filter_map(|item| Some((self.section(item)?, item))).collect();
        placed.sort_by_key(|(section, item)| {
            (
                *section >= Section::Folded,
                Reverse(item.sighting.severity),
                &item.sighting.path,
                item.sighting.line,
            )
        });
        let total = |wanted| placed.iter().filter(|(section, _)| *section == wanted).count();

        let mut text = self.heading(total(Section::Raised));
        // Set aside for section titles, the account of what was left out, and the footer.
        let mut room = MAX_BYTES.saturating_sub(text.len() + 1500);
        let mut lists: BTreeMap<Section, String> = BTreeMap::new();
        let mut left_out: BTreeMap<Reverse<Severity>, usize> = BTreeMap::new();
        for (section, item) in &placed {
            let list = lists.entry(*section).or_default();
            match left_out.is_empty().then(|| item.line()).filter(|line| line.len() <= room) {
                Some(line) => {
                    room -= line.len();
                    list.push_str(&line);
                }
                None => *left_out.entry(Reverse(item.sighting.severity)).or_default() += 1,
            }
        }
        for (section, list) in lists {
            let total = total(section);
            let _ = match section {
                Section::Raised => write!(text, "\n{list}"),
                Section::Absent => write!(
                    text,
                    "\n**Not raised this time, and not known to be fixed ({total})**\n\n{list}"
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
                " **On hold** until someone decides the findings marked as needing review."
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
        let Item { sighting, standing, .. } = item;
        match sighting.evolution {
            Evolution::Resolved | Evolution::Removed => Some(Section::Gone),
            Evolution::Vanished | Evolution::NotAnalysed if standing.settled().is_some() => None,
            _ if item.is_quiet() && sighting.severity <= self.ceiling => Some(Section::Folded),
            Evolution::Vanished | Evolution::NotAnalysed => Some(Section::Absent),
            Evolution::New | Evolution::Persisting => Some(Section::Raised),
        }
    }
}

impl Item<'_> {
    /// Whether it is settled or muted, and so asks nothing of the reader.
    pub fn is_quiet(&self) -> bool {
        (self.standing.settled().is_some() || self.standing.muted.is_some())
            && !self.standing.holds_gate
    }

    fn line(&self) -> String {
        let Self { reference, sighting, standing, .. } = self;
        let mut line =
            format!("- **{}** {} {}", sighting.severity, code(reference), code(&sighting.rule_id));
        if let Some(path) = &sighting.path {
            let place =
                sighting.line.map_or_else(|| path.to_string(), |number| format!("{path}:{number}"));
            let _ = write!(line, " in {}", code(&place));
        }
        if sighting.evolution != Evolution::Persisting {
            let _ = write!(line, " ({})", sighting.evolution.as_str().replace('_', " "));
        }
        let _ = writeln!(line, ": {}", plain(self.message, 300));

        let reason =
            self.reason.map(|reason| format!(": “{}”", plain(reason, 200))).unwrap_or_default();
        let notes = [
            standing.holds_gate.then(|| "**Needs review.**".to_owned()),
            standing.decision.map(|decision| format!("{}{reason}", describe(decision))),
            standing.hint.map(|(decision, lapse)| {
                format!("{}, but {}.", describe(decision), lapse.explanation())
            }),
            standing.muted.map(|why| muted(why).to_owned()),
        ];
        notes.into_iter().flatten().fold(line, |line, note| format!("{line}  - {note}\n"))
    }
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
