//! The hidden markers in our own comments.

use std::sync::LazyLock;

use regex::Regex;

use crate::Reference;

/// How a report opens, up to and including `namespace`, which may be a group's prefix alone.
pub fn report_opening(handle: &str, namespace: &str) -> String {
    format!("<!-- {handle}-report:{namespace}")
}

#[doc(hidden)]
pub fn namespace(handle: &str, namespace: &str) -> String {
    format!("<!-- {handle}:ns={namespace} -->")
}

#[doc(hidden)]
pub fn finding(handle: &str, reference: &str) -> String {
    format!("<!-- {handle}-finding:{reference} -->")
}

#[doc(hidden)]
pub fn answer(handle: &str, key: &str) -> String {
    format!("<!-- {handle}-answer:{key} -->")
}

/// Whether a comment opens as ours do, under any handle. A quote of ours opens with `>`.
pub fn is_ours(comment: &str) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\A\s*<!-- [\w-]+-(?:report|finding|answer):").expect("a valid pattern")
    });
    OPENING.is_match(comment)
}

/// The namespace of the report that a reply quotes.
pub fn quoted_namespace<'a>(comment: &'a str, handle: &str) -> Option<&'a str> {
    comment
        .split_once(&format!("<!-- {handle}:ns="))?
        .1
        .split_once(" -->")
        .map(|(namespace, _)| namespace)
}

/// What follows a message in an export. Other tools keep a message, and drop any other field.
pub fn exported(reference: &Reference) -> String {
    format!(" (finding {reference})")
}

/// The ref in a text that came from our export.
pub fn exported_reference(text: &str) -> Option<Reference> {
    Reference::read(text.rsplit_once(" (finding ")?.1.split_once(')')?.0)
}
