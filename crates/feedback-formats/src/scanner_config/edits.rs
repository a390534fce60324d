//! Sorting rule edits into those that a tool can express and those that it cannot.

use std::collections::{BTreeMap, BTreeSet};

use feedback_core::Rule;

/// The tool's own word for an id or a pattern, or why it has none.
pub type Translated = Result<String, &'static str>;

pub struct Edits<'a> {
    rules: &'a [Rule],
    pub left_out: Vec<String>,
}

/// In the tool's own terms.
#[derive(Default)]
pub struct Expressed {
    pub disabled: BTreeSet<String>,
    /// For each pattern, the rules that do not apply there.
    pub by_path: BTreeMap<String, BTreeSet<String>>,
}

impl<'a> Edits<'a> {
    pub fn of(rules: &'a [Rule]) -> Self {
        Self { rules, left_out: Vec::new() }
    }

    pub fn express(
        &mut self,
        id: impl Fn(&str) -> Translated,
        path: impl Fn(&str) -> Translated,
    ) -> Expressed {
        let mut expressed = Expressed::default();
        for rule in self.rules {
            let name: &str = &rule.rule_id;
            let id = if name.split('/').next() == Some(&feedback_core::RuleId::none()) {
                Err("it stands for findings that name no rule")
            } else {
                id(name)
            };
            if !rule.enabled {
                match id {
                    Ok(id) => drop(expressed.disabled.insert(id)),
                    Err(why) => self.left_out.push(format!("{name} is not disabled: {why}.")),
                }
                continue;
            }
            for pattern in rule.excluded_paths.patterns() {
                match id.clone().and_then(|id| Ok((id, path(pattern)?))) {
                    Ok((id, path)) => drop(expressed.by_path.entry(path).or_default().insert(id)),
                    Err(why) => {
                        self.left_out.push(format!("{name} still applies to {pattern}: {why}."));
                    }
                }
            }
        }
        expressed
    }
}

/// A string for JavaScript or YAML. Both read JSON's, but each takes a few more characters for
/// the end of a line or refuses them.
pub fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '\u{7F}'..='\u{9F}' | '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    serde_json::json!(text).to_string().chars().map(escaped).collect()
}
