#![no_main]

use feedback_core::comments::{Candidates, Command, Reading};
use feedback_core::text::Visible;

libfuzzer_sys::fuzz_target!(|comment: &str| {
    let command = Command::first(&Visible::of(comment), "feedback");
    Reading::of(command.as_ref(), Candidates::default()).statement();

    // Quoting a command must not repeat it.
    let quoted: String = comment.split(['\r', '\n']).map(|line| format!("> {line}\n")).collect();
    assert_eq!(Command::first(&Visible::of(&quoted), "feedback"), None);
});
