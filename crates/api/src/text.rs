//! Text as the owner is shown it.

use std::{borrow::Cow, fmt::Write};

use unicode_general_category::{GeneralCategory as Category, get_general_category};

/// Spells out every character that could hide or reorder text, or drive a terminal.
/// Line feeds and tabs stay.
pub fn visible(text: &str) -> String {
    spell_out(text, |c| !matches!(c, '\n' | '\t') && is_hidden(c))
}

/// As [`visible`], for a field that has to stay on one line.
pub fn visible_line(text: &str) -> String {
    spell_out(text, is_hidden)
}

/// Takes back what [`visible`] has spelled out.
pub fn unspelled(text: &str) -> String {
    let mut parts = text.split("⟨U+");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let hidden = part.split_once('⟩').and_then(|(number, rest)| {
            let c = char::from_u32(u32::from_str_radix(number, 16).ok()?)?;
            is_hidden(c).then_some((c, rest))
        });
        _ = match hidden {
            Some((c, rest)) => write!(plain, "{c}{rest}"),
            None => write!(plain, "⟨U+{part}"),
        };
    }
    plain
}

/// Cuts `text` to about `bytes`, and marks the cut.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

/// "1 file", "2 files", "3 matches".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// A size in the unit that keeps it short.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MiB", bytes as f64 / f64::from(0x10_0000)),
    }
}

fn spell_out(text: &str, hidden: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' if hidden(c) => shown.push('↵'),
            _ if hidden(c) => _ = write!(shown, "⟨U+{:04X}⟩", u32::from(c)),
            _ => shown.push(c),
        }
    }
    shown
}

fn is_hidden(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_control();
    }
    // These are letters, marks and symbols by category, yet draw nothing.
    let blank = matches!(c, '\u{034F}' | '\u{115F}' | '\u{1160}' | '\u{2800}' | '\u{3164}')
        || matches!(c, '\u{FFA0}' | '\u{FE00}'..='\u{FE0E}' | '\u{E0100}'..='\u{E01EF}');
    blank
        || matches!(
            get_general_category(c),
            Category::Control
                | Category::Format
                | Category::SpaceSeparator
                | Category::LineSeparator
                | Category::ParagraphSeparator
                | Category::PrivateUse
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(visible("a\u{202E}b\u{200B}\x1b[2K\r"), "a⟨U+202E⟩b⟨U+200B⟩⟨U+001B⟩[2K⟨U+000D⟩");
        assert_eq!(unspelled(&visible("a\u{202F}⟨U+0041⟩⟨U+")), "a\u{202F}⟨U+0041⟩⟨U+");
        assert_eq!(visible_line("ls\nrm x"), "ls↵rm x");
    }

    #[test]
    fn ordinary_text_stays() {
        let text = "café 中文\n\tnaïve 👍";
        assert_eq!(visible(text), text);
    }

    #[test]
    fn shortening_keeps_characters_whole() {
        assert_eq!(shorten("ééé", 3), "é…");
        assert_eq!(shorten("ééé", 6), "ééé");
    }
}
