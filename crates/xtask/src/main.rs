//! `cargo xtask`: sets up, runs, tests and measures Deskgate.

mod bench;
mod package;
mod setup;
mod shell;

use anyhow::{Result, bail};

use crate::{
    setup::Need,
    shell::{cargo, root, run, target},
};

const WINDOWS: &str = "x86_64-pc-windows-gnu";
const WASM: &str = "wasm32-unknown-unknown";

const USAGE: &str = "\
cargo xtask run [ARGS]    build and start Deskgate; with no display it serves headless
cargo xtask test          check formatting and lints, and run every test
cargo xtask bench [ROW]…  measure the speed table beside the peers
cargo xtask package       build this system's installer in target/package
cargo xtask docs          write docs/tools.md from the tools' definitions
cargo xtask order         list the functions that the console program links side by side";

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("run", rest)) => start(rest),
        Some(("test", [])) => test(),
        Some(("bench", rows)) => bench::run(rows),
        Some(("package", [])) => package::build(),
        Some(("docs", [])) => run(cargo("test --test reference").env("UPDATE_DOCS", "1")),
        Some(("order", [])) => bench::order::write(),
        _ => bail!("usage:\n{USAGE}"),
    }
}

fn start(args: &[String]) -> Result<()> {
    let set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = !cfg!(target_os = "linux") || set("DISPLAY") || set("WAYLAND_DISPLAY");
    let program = |name: &str| {
        target().join("release").join(name).with_extension(std::env::consts::EXE_EXTENSION)
    };
    let mut command = if has_display {
        setup::provide(&[Need::Console, Need::Desktop])?;
        run(&mut cargo("build --release"))?;
        std::process::Command::new(program("deskgate-desktop"))
    } else {
        setup::provide(&[Need::Console])?;
        run(&mut cargo("build --release --package deskgate"))?;
        eprintln!("There is no display, so Deskgate serves headless.");
        let mut command = std::process::Command::new(program("deskgate"));
        command.arg("serve");
        command
    };
    eprintln!("The console program is {}", program("deskgate").display());
    shell::become_(command.args(args))
}

fn test() -> Result<()> {
    let linux = cfg!(target_os = "linux");
    setup::provide(&[Need::Console, Need::Desktop, Need::Tests])?;
    run(&mut cargo("fmt --all --check"))?;
    let licences = ["--workspace", "--locked", "check", "licenses", "sources"];
    run(std::process::Command::new(setup::cargo_deny()?).args(licences).current_dir(root()))?;
    let clippy =
        |selection: &str| cargo(&format!("clippy --locked {selection} -- --deny warnings"));
    run(&mut clippy("--all-targets"))?;
    // The desktop program's build script has built the window's macros in that folder.
    let window = format!("--package deskgate-ui --target {WASM} --profile wasm");
    run(clippy(&window).env("CARGO_TARGET_DIR", target().join("ui")))?;
    if linux {
        run(&mut clippy(&format!(
            "--package deskgate --package deskgate-desktop --target {WINDOWS}"
        )))?;
    }
    // With the tests, the programs get the same features of each library, and nothing is built twice.
    run(&mut cargo("build --locked --all-targets"))?;
    run(&mut cargo("test --locked"))?;
    if !linux {
        bail!(
            "The Rust tests passed. The end-to-end tests need Linux, for Xvfb, WebKitWebDriver and Wine."
        );
    }
    run(&mut cargo(&format!("build --locked --package deskgate --target {WINDOWS}")))?;
    let tests = root().join("tests");
    let node = setup::node(&tests)?;
    setup::node(&tests.join("apps"))?;
    let tool = |folder: &std::path::Path, name: &str| {
        node.command(folder, &tests.join("node_modules/.bin").join(name).to_string_lossy())
    };
    let scripts =
        ["frontend", "server"].map(|name| root().join("crates").join(name).join("scripts"));
    scripts.iter().try_for_each(|folder| run(&mut tool(folder, "tsc")))?;
    scripts
        .iter()
        .chain([&tests])
        .try_for_each(|folder| run(tool(folder, "biome").args(["ci", "--error-on-warnings"])))?;
    let options =
        ["--test", "--test-concurrency=2", "--test-timeout=900000", "--test-reporter=spec"];
    run(node
        .command(&tests, "node")
        .args(options)
        .arg("*.test.mjs")
        .env("CARGO_TARGET_DIR", target()))?;
    // These name outside hosts, so they run where there is no network. They share its /etc/hosts.
    let mut isolated = node.command(&tests, "sh");
    isolated
        .args(["support/isolate", "node"])
        .args(options)
        .args(["--test-concurrency=1", "isolated/*.test.mjs"]);
    run(isolated.env("CARGO_TARGET_DIR", target()))
}
