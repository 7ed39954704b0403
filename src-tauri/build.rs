//! Builds the window's WebAssembly, so that one `cargo build` makes the whole program.

use std::{env, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

const COMMANDS: &[&str] = &["owner", "watch", "pick_folder", "export_activity", "console_program"];

fn main() -> Result<()> {
    build_ui()?;
    let manifest = tauri_build::AppManifest::new().commands(COMMANDS);
    tauri_build::try_build(tauri_build::Attributes::new().app_manifest(manifest))
}

fn build_ui() -> Result<()> {
    for source in ["../ui/src", "../ui/Cargo.toml", "../crates/api/src", "../icons/pages"] {
        println!("cargo::rerun-if-changed={source}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // The outer build holds its own folder's lock. This one lies beside it, for all profiles and
    // systems. `out` is `[SYSTEM/]PROFILE/build/PACKAGE/HASH/out`.
    let system = env::var("TARGET")?;
    let target = out.ancestors().skip(5).find(|folder| !folder.ends_with(&system));
    let target = target.context("OUT_DIR is not in a target folder")?.join("ui");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args([
        "build",
        "--package=deskgate-ui",
        "--target=wasm32-unknown-unknown",
        "--profile=wasm",
    ]);
    for outer in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"] {
        cargo.env_remove(outer);
    }
    ensure!(
        cargo.arg("--target-dir").arg(&target).status()?.success(),
        "The window did not build. If its target is missing, run `rustup target add wasm32-unknown-unknown`."
    );
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target.join("wasm32-unknown-unknown/wasm/deskgate-ui.wasm"))
        .out_name("ui")
        .typescript(false)
        .omit_default_module_path(false)
        .web(true)?
        .generate(out)
}
