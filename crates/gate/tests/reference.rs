//! Keeps docs/tools.md equal to what the definitions give.

use std::{env, fs, path::Path};

#[test]
fn the_tool_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tools.md");
    let expected = deskgate_gate::tool_reference();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == expected,
        "docs/tools.md is out of date: run `cargo xtask docs`"
    );
}
