#![no_main]

use feedback_core::text::{Visible, one_line};

libfuzzer_sys::fuzz_target!(|comment: &str| {
    let visible = Visible::of(comment);
    let text = visible.text();
    assert!(text.len() <= comment.len() && !text.contains('\r'));
    assert!(!visible.is_code(text.len()));

    let line = one_line(text, 40);
    assert!(line.chars().count() <= 40 && !line.contains(char::is_control));
});
