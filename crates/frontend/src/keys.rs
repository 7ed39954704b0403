//! Keys by their names, as the browser's events need them.

use deskgate_api::{Result, error};
use serde_json::{Value, json};

const MODIFIERS: [(&str, u8); 5] =
    [("alt", 1), ("control", 2), ("ctrl", 2), ("meta", 4), ("shift", 8)];
const SHIFT: u8 = 8;
/// Each with its Windows key code.
const NAMED: &[(&str, u32)] = &[
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];

/// The events for pressing and releasing a key such as `Control+a`.
pub(crate) fn press(combination: &str) -> Result<[Value; 2]> {
    let unknown = || {
        error!(
            InvalidArgument,
            "value has to be one character or one of {}, after any of Alt+, Control+, Meta+ and Shift+.",
            NAMED.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
        )
    };
    let (mut name, mut modifiers) = (combination, 0);
    while let Some((first, rest)) = name.split_once('+').filter(|(first, _)| !first.is_empty()) {
        modifiers |= MODIFIERS
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(first))
            .ok_or_else(unknown)?
            .1;
        name = rest;
    }
    let capital = name.to_ascii_uppercase();
    let name = if modifiers == SHIFT && name.len() == 1 { &capital } else { name };
    let (key, code, number, typed) = match (
        NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)),
        &name.chars().collect::<Vec<_>>()[..],
    ) {
        (Some(("Space", number)), _) => (" ", "Space".to_owned(), *number, " "),
        (Some((key, number)), _) => {
            (*key, (*key).to_owned(), *number, if *key == "Enter" { "\r" } else { "" })
        }
        (None, [c]) if c.is_ascii_alphanumeric() => {
            let upper = c.to_ascii_uppercase();
            (
                name,
                format!("{}{upper}", if c.is_ascii_digit() { "Digit" } else { "Key" }),
                upper.into(),
                name,
            )
        }
        (None, [_]) => (name, String::new(), 0, name),
        _ => return Err(unknown()),
    };
    let typed = if modifiers & !SHIFT == 0 { typed } else { "" };
    let event = |kind, text| json!({"type": kind, "key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers, "text": text});
    let mut down = event(if typed.is_empty() { "rawKeyDown" } else { "keyDown" }, typed);
    // On macOS it is the system's menu that carries these out, and the browser has none.
    let command = match (key, modifiers & SHIFT) {
        _ if !cfg!(target_os = "macos") || modifiers & !SHIFT == 0 => None,
        ("a", 0) => Some("selectAll"),
        ("z", 0) => Some("undo"),
        ("z" | "Z", _) => Some("redo"),
        _ => None,
    };
    down["commands"] = json!(command.as_slice());
    Ok([down, event("keyUp", "")])
}
