//! What holds for the reconciliation of any code and any edit.

use feedback_core::code::SourceFile;
use feedback_core::finding::{Changes, Evolution, FileChange, Reported};
use feedback_core::{Digest, ReviewerKind, TriageStatus};
use proptest::prelude::*;

use crate::logs::seeded;
use crate::runs::{PullRequest, at};

/// One statement. Few names are used, so many statements are identical.
#[derive(Debug, Clone)]
struct Statement {
    is_flagged: bool,
    name: u8,
    layout: Layout,
}

/// How a statement is written in the later commit, and what is put above it.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Layout {
    Same,
    Respaced,
    Wrapped,
    WithComment,
    AfterComment,
    AfterBlankLines,
    AfterNewCode,
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use Layout::*;
    let layout = prop::sample::select(vec![
        Same,
        Same,
        Same,
        Respaced,
        Wrapped,
        WithComment,
        AfterComment,
        AfterBlankLines,
        AfterNewCode,
    ]);
    let statement = (any::<bool>(), 0..4u8, layout)
        .prop_map(|(is_flagged, name, layout)| Statement { is_flagged, name, layout });
    prop::collection::vec(statement, 1..30)
}

fn source(statements: &[Statement], is_edited: bool) -> String {
    let write = |(number, Statement { is_flagged, name, layout }): (usize, &Statement)| {
        let call = if *is_flagged { "eval" } else { "keep" };
        let plain = format!("{call}(value_{name}, 'text')\n");
        match if is_edited { *layout } else { Layout::Same } {
            Layout::Same => plain,
            Layout::Respaced => format!("{call}( value_{name},\"text\" )\n"),
            Layout::Wrapped => format!("{call}(\n    value_{name},\n    'text',\n)\n"),
            Layout::WithComment => plain.replace('\n', "  # noqa\n"),
            Layout::AfterComment => format!("# about step {number}\n{plain}"),
            Layout::AfterBlankLines => format!("\n\n{plain}"),
            Layout::AfterNewCode => format!("import module_{number}\n{plain}"),
        }
    };
    statements.iter().enumerate().map(write).collect()
}

fn scan(text: &str, with_hashes: bool) -> Vec<Reported> {
    let file = SourceFile::new("a.py", text, Digest::default());
    let flagged = (1..).zip(text.lines()).filter(|(_, code)| code.starts_with("eval("));
    let finding = |(line, _)| {
        let lines = file.extent(line, None).unwrap();
        Reported {
            end_line: Some(*lines.end()),
            code_hash: file.hash(lines).filter(|_| with_hashes),
            ..at("a.py", line, None)
        }
    };
    flagged.map(finding).collect()
}

fn edit(statements: &[Statement]) -> (String, String, Changes) {
    let (old, new) = (source(statements, false), source(statements, true));
    let changed = (old != new).then(|| FileChange::between("a.py".parse().unwrap(), &old, &new));
    (old, new, Changes::whole(changed))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn edits_that_touch_no_findings_code_fix_nothing(
        statements in statements(), with_hashes: bool, is_model: bool, kept: u32
    ) {
        let (old, new, changes) = edit(&statements);
        let kind = if is_model { ReviewerKind::Model } else { ReviewerKind::Scanner };
        let mut pull = PullRequest::opened(kind, &scan(&old, with_hashes));
        let raised = scan(&new, with_hashes).into_iter().enumerate().filter(|(at, _)| kept >> at & 1 == 1);
        let after = pull.push(&Vec::from_iter(raised.map(|(_, one)| one)), &changes);
        prop_assert!(
            after.iter().all(|one| !matches!(one.evolution, Evolution::Resolved | Evolution::New)),
            "{old}\n{new}\n{after:#?}"
        );
    }

    #[test]
    fn a_dismissal_stays_on_its_own_finding(
        statements in statements(), with_hashes: bool, chosen: prop::sample::Index
    ) {
        let (old, new, changes) = edit(&statements);
        let (before, after) = (scan(&old, with_hashes), scan(&new, with_hashes));
        prop_assume!(!before.is_empty());
        let chosen = chosen.index(before.len());
        let mut pull = PullRequest::opened(ReviewerKind::Scanner, &before);
        pull.decide(chosen, TriageStatus::FalsePositive);
        pull.push(&after, &changes);
        prop_assert_eq!(pull.settled_lines(), Vec::from_iter(after[chosen].line), "{}\n{}", old, new);
    }

    #[test]
    fn the_order_of_findings_changes_nothing(
        first in statements(),
        second in statements(),
        with_hashes: bool,
        with_diff: bool,
        order: u64,
    ) {
        let (old, new) = (source(&first, false), source(
            &[&second[..second.len() / 4], &first[first.len() / 4..]].concat(), true
        ));
        let changes = if with_diff {
            Changes::whole([FileChange::between("a.py".parse().unwrap(), &old, &new)])
        } else { Changes::default() };
        let play = |order: u64| {
            let shuffled = |text| {
                let mut findings = scan(text, with_hashes);
                findings.sort_by_key(|one| Digest::of(
                    "order", [order, one.line.unwrap().into()].map(u64::to_le_bytes)
                ));
                findings
            };
            let mut all = PullRequest::opened(
                ReviewerKind::Scanner, &shuffled(&old)
            ).push(&shuffled(&new), &changes).to_vec();
            all.sort_by(|one, other| one.id.cmp(&other.id));
            all
        };
        prop_assert_eq!(play(0), play(order));
    }
}
