//! Which finding is which, worked out from the edits and not by the product.

use std::collections::BTreeMap;

use serde_json::Value;

use super::edits::Moves;

/// A raised finding.
#[derive(Debug, Clone)]
pub struct Found {
    pub id: String,
    pub path: String,
    pub line: u32,
    /// How many lines its snippet has.
    pub lines: usize,
    pub rule: String,
    pub message: String,
    pub is_settled: bool,
    /// Whether it is truly one that was dismissed. `None` if the edits leave that open.
    pub was_dismissed: Option<bool>,
}

pub fn raised(result: &Value) -> Vec<Found> {
    let read = |one: &Value| {
        let text = |field: &str| one[field].as_str().unwrap_or_default().to_owned();
        Found {
            id: text("id"),
            path: text("path"),
            line: one["line"].as_u64().unwrap_or(1) as u32,
            lines: text("snippet").lines().count().max(1),
            rule: text("rule_id"),
            message: text("message"),
            is_settled: !one["settled"].is_null(),
            was_dismissed: None,
        }
    };
    result["findings"].as_array().expect("findings").iter().map(read).collect()
}

/// What truly became of an earlier finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Successor {
    Is(usize),
    /// Its file has no finding with its rule and message any more.
    Gone,
    Unknown,
}

/// No edit changes the order of lines but by `moves`. So where a file has as many findings of one
/// rule and message as before, they pair off in order.
pub fn follow(before: &[Found], fixed: &[usize], moves: &Moves, after: &[Found]) -> Vec<Successor> {
    type Positions = Vec<(u32, usize)>;
    let mut groups: BTreeMap<(String, &str, &str), (Positions, Positions)> = BTreeMap::new();
    for (at, one) in before.iter().enumerate().filter(|(at, _)| !fixed.contains(at)) {
        let position = (one.path.clone(), one.line);
        let (path, line) = moves.get(&position).cloned().unwrap_or(position);
        groups.entry((path, &one.rule, &one.message)).or_default().0.push((line, at));
    }
    for (at, one) in after.iter().enumerate() {
        groups
            .entry((one.path.clone(), &one.rule, &one.message))
            .or_default()
            .1
            .push((one.line, at));
    }
    let mut successors = vec![Successor::Unknown; before.len()];
    for (mut old, mut new) in groups.into_values() {
        old.sort_unstable();
        new.sort_unstable();
        for (number, (_, at)) in old.iter().enumerate() {
            successors[*at] = match new.len() {
                0 => Successor::Gone,
                count if count == old.len() => Successor::Is(new[number].1),
                _ => Successor::Unknown,
            };
        }
    }
    successors
}
