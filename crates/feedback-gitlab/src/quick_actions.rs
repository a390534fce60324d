//! Keeping what we post from running as a command.
//!
//! GitLab runs any line that starts with `/approve`, `/merge` and the like, with the poster's rights.
//! It skips code blocks, but text inside one can close it.

use serde::Serialize;

/// A note's text, in which no line starts with a slash. No other text can be posted.
#[derive(Serialize)]
pub struct Inert(String);

fn is_command(line: &str) -> bool {
    line.trim_start().starts_with('/')
}

impl Inert {
    /// GitLab drops carriage returns before it looks, so they go first.
    pub fn new(text: &str) -> Self {
        let guard =
            |line: &str| if is_command(line) { format!("\u{200B}{line}") } else { line.to_owned() };
        Self(text.replace('\r', "").split_inclusive('\n').map(guard).collect())
    }

    /// `None` if the text would have to change, which suggested code must not.
    pub fn unchanged(text: &str) -> Option<Self> {
        Some(Self::new(text)).filter(|inert| inert.0 == text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..ProptestConfig::default()
        })]

        #[test]
        fn no_line_can_run_and_no_word_is_lost(text in r"(/merge|/APPROVE|/|\r|\n|```|>>>|<b>| |\t|\PC){0,30}") {
            let posted = Inert::new(&text).0;
            let as_gitlab_reads_it = posted.replace('\r', "");
            prop_assert!(as_gitlab_reads_it.trim().split('\n').all(|line| !line.trim().starts_with('/')));
            prop_assert_eq!(posted.replace('\u{200B}', ""), text.replace(['\r', '\u{200B}'], ""));
        }
    }
}
