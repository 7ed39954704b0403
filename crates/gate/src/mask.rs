//! Hides, in other people's text, the values that are named as secrets and the owner's home folder.

use std::{borrow::Cow, sync::LazyLock};

use deskgate_api::shorten;
use regex::Regex;

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?i-u:(?:key|token|secret|pass(?:wd|word|phrase)?)s?[0-9]*(?:_\w+)?)";
    // A quote after the name can be a closing one, and then the next one opens another value.
    let value = r#"(?:\\*(?:"[^"]*"?|'[^']*'?)[^ &;"',]*|[^ &;"']+)"#;
    let before =
        format!(r#"{name}(?:=|"?: ?)|--[a-z-]*{name} |(?i-u:bearer|authorization: ?basic) "#);
    // A summary that was cut can end in a URL's password, before its `@`.
    Regex::new(&format!(r"({before}){value}|(://[^/:@ ]*:)[^/@ ]+(@|…)"))
        .expect("the pattern is fixed")
});

pub(crate) fn without_secrets(line: &str) -> Cow<'_, str> {
    // Most lines are a path, and need no pattern to be built.
    match line.contains([' ', '=', ':']) {
        true => NAMED.replace_all(line, "${1}${2}***${3}"),
        false => line.into(),
    }
}

/// For a part of a line. Cutting or joining first would hide from the pattern where a value ends.
pub(crate) fn masked_start(text: &str, most: usize) -> String {
    shorten(&without_secrets(&shorten(text, most + 4096)), most).into_owned()
}

pub(crate) fn without_home(text: &str) -> String {
    let home = deskgate_platform::home_dir().filter(|home| home.parent().is_some());
    home.map_or_else(|| text.to_owned(), |home| text.replace(&*home.to_string_lossy(), "~"))
}

#[test]
fn named_values_go_and_the_rest_stays() {
    for (line, logged) in [
        ("API_KEY=abc make && DB_PASSWORD='a b' run", "API_KEY=*** make && DB_PASSWORD=*** run"),
        (
            "curl -H 'Authorization: Bearer abc' x?token=1&a=2",
            "curl -H 'Authorization: Bearer ***' x?token=***&a=2",
        ),
        (
            "psql postgres://me:abc@db:1/x --api-token abc",
            "psql postgres://me:***@db:1/x --api-token ***",
        ),
        ("grep 'password:' a; KEY='abc' run", "grep 'password:***' run"),
        (r#"sh -c "KEY=\"a b\"; run""#, r#"sh -c "KEY=***; run""#),
        (
            "SECRET_KEY_BASE=a DB_PASS=b API_KEYS=c KEYMAP=d",
            "SECRET_KEY_BASE=*** DB_PASS=*** API_KEYS=*** KEYMAP=d",
        ),
        ("grep key src/token.rs http://a:80/b", "grep key src/token.rs http://a:80/b"),
    ] {
        assert_eq!(without_secrets(line), logged);
    }
}
