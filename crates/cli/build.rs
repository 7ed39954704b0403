//! Links a release for Linux by `order.ld`, which `cargo xtask order` writes and explains.

use std::{path::Path, process::Command};

const TARGET: &str = "x86_64-unknown-linux-gnu";

fn main() {
    println!("cargo::rerun-if-changed=order.ld");
    println!("cargo::rerun-if-env-changed=MOLD_PATH");
    if value("TARGET") == TARGET && value("PROFILE") == "release" && links_with_rusts_lld() {
        println!("cargo::rustc-link-arg-bins=-T{}/order.ld", value("CARGO_MANIFEST_DIR"));
    }
}

/// mold and gold cannot read such a script, and GNU ld takes many minutes over it.
fn links_with_rusts_lld() -> bool {
    let is_chosen = value("CARGO_ENCODED_RUSTFLAGS").contains("link")
        || !value("RUSTC_LINKER").is_empty()
        || !value("MOLD_PATH").is_empty();
    let library = Command::new(value("RUSTC")).args(["--print", "target-libdir"]).output();
    let has_lld = |library: &str| Path::new(library.trim()).with_file_name("bin/gcc-ld").exists();
    !is_chosen
        && value("HOST") == TARGET
        && library.is_ok_and(|library| has_lld(&String::from_utf8_lossy(&library.stdout)))
}

fn value(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}
