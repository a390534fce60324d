//! Guidance to suggest when people keep rejecting the same kind of finding.

use std::collections::{BTreeSet, HashSet};

use crate::finding::Occurrence;
use crate::precedent::digest_of;
use crate::text::one_line;
use crate::{Globs, Trusted, scanner};

const LEAST_FINDINGS: usize = 3;
/// Between a probable and a close rewording: the same kind of problem, in other code.
const LEAST_COSINE: f32 = 0.35;
const REASONS_QUOTED: usize = 3;
const MAX_FOLDERS: usize = 8;

/// A rejection that gave a reason, and the finding that it rejected.
pub type Rejection<'a> = (Trusted<'a>, &'a Occurrence);

/// One piece of guidance, and the records that it rests on.
#[derive(Debug, Clone, PartialEq)]
pub struct Recurring {
    pub text: String,
    pub paths: Globs,
    pub evidence: Vec<String>,
}

/// What `latest` shows together with the `earlier` rejections, newest first, if enough are like it.
pub fn recurring<'a>(
    latest: Rejection<'a>,
    earlier: impl IntoIterator<Item = Rejection<'a>>,
) -> Option<Recurring> {
    let terms = latest.1.terms();
    let mut findings = HashSet::new();
    let alike = std::iter::once(latest)
        .chain(earlier)
        .filter(|(_, finding)| terms.cosine(&finding.terms()) >= LEAST_COSINE);
    let reasoned = alike.filter_map(|(record, finding)| Some((record, finding, record.reason()?)));
    let alike = Vec::from_iter(reasoned.filter(|(_, finding, _)| findings.insert(&finding.id)));
    if alike.len() < LEAST_FINDINGS {
        return None;
    }
    let mut said = HashSet::new();
    let reasons =
        alike.iter().map(|(.., reason)| reason).filter(|reason| said.insert(digest_of(reason)));
    let reasons =
        Vec::from_iter(reasons.take(REASONS_QUOTED).map(|reason| reason.trim_end_matches('.')));
    let topic = latest
        .1
        .words_to_quote()
        .map(|words| format!("On findings such as “{}”: ", one_line(&words, 160)));
    let text = format!("{}{}.", topic.unwrap_or_default(), reasons.join("; "));
    let evidence = alike.iter().map(|(record, ..)| record.id.clone()).collect();
    let paths = folders(alike.iter().map(|(_, finding, _)| finding.path.as_deref()));
    scanner::scan(&text).is_none().then_some(Recurring { text, paths, evidence })
}

/// The folders that hold the files, or everything if they are too many.
fn folders<'a>(paths: impl Iterator<Item = Option<&'a str>>) -> Globs {
    let pattern = |path: &str| match path.rsplit_once('/') {
        Some((folder, _)) => format!("{}/**", globset::escape(folder)),
        None => globset::escape(path),
    };
    let all: Option<BTreeSet<String>> = paths.map(|path| path.map(pattern)).collect();
    let narrow = all.filter(|all| all.len() <= MAX_FOLDERS).and_then(|all| Globs::new(all).ok());
    narrow.or_else(|| Globs::new(["**"]).ok()).unwrap_or_default()
}
