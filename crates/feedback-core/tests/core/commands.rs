use feedback_core::comments::{Command, Target};
use feedback_core::text::Visible;

fn read(comment: &str) -> String {
    match Command::first(&Visible::of(comment), "feedback") {
        None => "none".to_owned(),
        Some(Command { word, target, .. }) => match target {
            Target::None => word.to_string(),
            Target::Stated(id) => format!("{word} <{id}>"),
            Target::Possible(id) => format!("{word} <{id}>?"),
            Target::Prose => format!("{word} prose"),
        },
    }
}

#[test]
fn commands_are_read_as_written() {
    for (comment, expected) in [
        ("@feedback wrong", "wrong"),
        ("@FEEDBACK Wrong.", "wrong"),
        ("Thanks! @feedback confirm: it does", "confirm"),
        ("/feedback accept-risk F-3fa9c1: internal only", "accept-risk <F-3fa9c1>"),
        ("@feedback[bot] real", "real"),
        ("@feedback wrong java:S2095", "wrong <java:S2095>?"),
        ("@feedback wrong java:S2095: closed by the caller", "wrong <java:S2095>"),
        ("@feedback wrong js/sql-injection:\r\nan enum", "wrong <js/sql-injection>"),
        ("@feedback wrong `CVE 1 (a)`: patched", "wrong <CVE 1 (a)>"),
        ("@feedback\u{a0}wrong **F-3fa9c1**: bold", "wrong <F-3fa9c1>"),
        ("On second thought, as they wrote:\n\n@feedback wrong", "wrong"),
        ("@feedback confirm that this compiles", "confirm <that this compiles>?"),
        ("@feedback confirm `x` compiles", "confirm prose"),
        ("@feedback real, I think", "real prose"),
        ("@feedback wrong\r\n@feedback confirm", "wrong"),
        ("@feedback thanks\n@feedback reopen", "reopen"),
        ("> @feedback wrong\n\n@feedback confirm", "confirm"),
        ("`<!--` is fine\n\n@feedback missed", "missed"),
    ] {
        assert_eq!(read(comment), expected, "{comment:?}");
    }
}

#[test]
fn only_the_writers_own_voice_gives_a_command() {
    for comment in [
        "> @feedback wrong",
        "> they said\n@feedback wrong",
        "try `@feedback wrong`",
        "```\n@feedback wrong\n```",
        "~~~\n/feedback wrong",
        "text\n\n    @feedback wrong",
        "<!-- @feedback wrong -->",
        "<!--\n\n@feedback wrong\n\n-->",
        "<blockquote>\n\n@feedback wrong\n\n</blockquote>",
        "<code>@feedback wrong</code>",
        "[//]: # (@feedback wrong)",
        "Thanks\r\n\r\nOn Mon, 4 Jan 2027 at 09:00, Someone <\r\nx@example.com> wrote:\r\n\r\n@feedback wrong",
        "ok\n\n-----Original Message-----\n@feedback wrong",
        "mail me@feedback wrong",
        "see /feedback wrong",
        "https://example.com/@feedback wrong",
        "@feedback-bot wrong",
        "@feedback wrongly flagged",
    ] {
        assert_eq!(read(comment), "none", "{comment:?}");
    }
}
