//! Small pieces of English.

use std::fmt::Display;
use std::time::Duration;

/// "a, b and c", with `last` for "and".
pub(crate) fn series(items: impl IntoIterator<Item = impl Display>, last: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((end, start)) if !start.is_empty() => format!("{} {last} {end}", start.join(", ")),
        _ => items.concat(),
    }
}

/// A [`series`] of names in backticks.
pub(crate) fn names(items: impl IntoIterator<Item = impl Display>, last: &str) -> String {
    series(items.into_iter().map(|item| format!("`{item}`")), last)
}

/// "1 peer" or "2 peers".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}

pub(crate) fn time(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

/// Text that stays on its line, and cannot drive a terminal or turn the line around.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_default())
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// A path or a JSON Pointer, as it is written in a URI.
pub(crate) fn uri_part(text: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ENCODED).to_string()
}

/// Splits prose at its backticks: each piece, and whether it is code.
pub(crate) fn pieces(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let closed = text.matches('`').count();
    text.split('`').enumerate().map(move |(index, piece)| (index % 2 == 1 && index < closed, piece))
}

pub(crate) fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Prose as one line of Markdown, in which nothing but its code spans is markup.
pub(crate) fn markdown(text: &str) -> String {
    let mut line = String::new();
    for (is_code, piece) in pieces(&one_line(text)).filter(|(_, piece)| !piece.is_empty()) {
        if is_code {
            let gap = if line.ends_with('`') { " " } else { "" };
            line += &format!("{gap}`{}`", piece.replace('|', "\\|"));
            continue;
        }
        for character in piece.chars() {
            let starts_list =
                "+-.)".contains(character) && line.chars().all(|it| it.is_ascii_digit());
            line.extend((starts_list || "\\[]<>*_#~|&$".contains(character)).then_some('\\'));
            line.push(character);
        }
    }
    line
}
