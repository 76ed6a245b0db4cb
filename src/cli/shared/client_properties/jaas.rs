//! Parses `sasl.jaas.config`, which is `MODULE FLAG NAME=VALUE ...;`, with the quotes, escapes and comments of Java's
//! `StreamTokenizer`.

use anyhow::{Context, ensure};
use regex_lite::{Captures, Regex};

use super::syntax::Entries;
use crate::api::text;

const BLANK: &str = r"(?:\s|/\*(?s:.*?)\*/|/[^\n]*)*";
const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
const WORD: &str = r#"[^\s;="'/]+"#;
/// Java ends a bare value at `=` or `/` and then refuses the line, so it does no harm to allow those.
const BARE_VALUE: &str = r#"[^\s;"']+"#;

/// The options of the login module. No error quotes the line, which holds a password.
pub fn options(line: &str) -> anyhow::Result<Entries> {
    let regex = |pattern: String| Regex::new(&pattern).expect("the pattern is valid");
    let blank = regex(format!("^{BLANK}"));
    let start = regex(format!(r"^{WORD}\s{BLANK}(?i:required|requisite|sufficient|optional)\b"));
    let option = regex(format!(r"^({QUOTED}|{WORD})\s*=\s*({QUOTED}|{BARE_VALUE})"));

    let line = skip(&blank, line);
    let start = start.find(line).context("must start with a login module's class and `required`, with no quotes")?;
    let mut rest = skip(&blank, &line[start.end()..]);
    let mut options = Entries::new();
    while let Some(found) = option.captures(rest) {
        ensure!(!found[2].starts_with(['“', '”', '‘', '’']), "has typographic quotes: replace them with \"");
        options.push((unquote(&found[1]), unquote(&found[2])));
        rest = skip(&blank, &rest[found[0].len()..]);
    }
    ensure!(
        rest.is_empty() || rest.starts_with(';'),
        "cannot be read after {}: each is NAME=\"VALUE\", with a backslash before a quote in a value",
        text::counted(options.len() as u64, "option")
    );
    ensure!(
        skip(&blank, rest.trim_start_matches(';')).is_empty(),
        "has more after its semicolon, and Kafka allows only one login module"
    );
    Ok(options)
}

fn skip<'t>(pattern: &Regex, text: &'t str) -> &'t str {
    &text[pattern.find(text).map_or(0, |found| found.end())..]
}

fn unquote(token: &str) -> String {
    if !token.starts_with(['"', '\'']) {
        return token.to_owned();
    }
    let escape = Regex::new(r"\\(?:([0-3][0-7]{0,2}|[4-7][0-7]?)|(.))").expect("the pattern is valid");
    let character = |found: &Captures| match (found.get(1), &found[0][1..]) {
        (Some(octal), _) => char::from(u8::from_str_radix(octal.as_str(), 8).expect("it is at most 377")).to_string(),
        (None, "a") => "\x07".into(),
        (None, "b") => "\x08".into(),
        (None, "f") => "\x0c".into(),
        (None, "n") => "\n".into(),
        (None, "r") => "\r".into(),
        (None, "t") => "\t".into(),
        (None, "v") => "\x0b".into(),
        (None, other) => other.into(),
    };
    escape.replace_all(&token[1..token.len() - 1], character).into_owned()
}
