//! Telling code that may hold a credential. It errs towards yes, since that only costs a snippet.

use std::sync::LazyLock;

use regex::bytes::Regex;

static GIVEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imx-u)
        (?: pass(?:word|wd|phrase)? | pwd | secret | token | credential
          | (?:api|auth|access|private|priv|service|account|client|db)[-_.]?key ) [\w-]* ["'\]\x20]*
        # A quoted value, perhaps after a type, or a bare one as in an environment file.
        (?: (?::\x20*[&\w]+\x20*)? [:=!]+ >? \s* [bru]? ["'`] [^\s"'`]
          | [:=] \x20* [\w+/=@!-]{8,} \x20* $ )
        | :// [^\s/:@]* : [^\s/@]+ @
        | PRIVATE\x20KEY"#;
    Regex::new(pattern).expect("a valid pattern")
});

/// Keys and tokens are at least this long.
const RANDOM_LENGTH: usize = 16;

pub(super) fn may_hold_credential(code: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= RANDOM_LENGTH
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(|c: char| c.is_ascii_alphabetic())
    };
    let mut words = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
    GIVEN.is_match(code.as_bytes()) || words.any(is_random)
}

#[test]
fn credentials_are_told_from_code_that_only_names_them() {
    let held = [
        r#"password = "hunter2""#,
        r#"const API_KEY: &str = "sample";"#,
        r#"{"client_secret": "sample"}"#,
        "DB_PASSWORD=sample-value",
        "connect('postgres://app:sample@db/app')",
        "send(header, 'q7Zp2LmX9aBc4TnV8wYd')",
        "-----BEGIN RSA PRIVATE KEY-----",
    ];
    assert_eq!(held.map(may_hold_credential), [true; 7]);
    let free = [
        "token = read_token(path)",
        r#"password = os.environ["PASSWORD"]"#,
        r#"password = """#,
        "fetch('https://example.com:8443/a')",
        "cursor.execute(f'SELECT * FROM users WHERE id = {user_id}')",
    ];
    assert_eq!(free.map(may_hold_credential), [false; 5]);
}
