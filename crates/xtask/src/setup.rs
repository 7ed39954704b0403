//! Installs what a task needs on Debian and Ubuntu, and names what is missing elsewhere.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, bail};

use crate::{
    WASM, WINDOWS,
    shell::{command, output, run, target},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Console,
    Desktop,
    Tests,
    Bench,
    Package,
    Order,
}

enum Probe {
    Program(&'static str),
    Library(&'static str),
}
use Probe::{Library, Program};

/// What Linux needs, how to tell that it is there, and its Debian packages.
const LINUX: &[(Need, Probe, &str)] = &[
    (Need::Console, Program("cc"), "build-essential"),
    (Need::Console, Program("bwrap"), "bubblewrap"),
    (Need::Desktop, Program("pkg-config"), "pkg-config"),
    (Need::Desktop, Library("webkit2gtk-4.1"), "libwebkit2gtk-4.1-dev"),
    (Need::Desktop, Library("ayatana-appindicator3-0.1"), "libayatana-appindicator3-dev"),
    (Need::Desktop, Library("librsvg-2.0"), "librsvg2-dev"),
    (Need::Desktop, Library("dbus-1"), "libdbus-1-dev"),
    (Need::Desktop, Program("clang"), "clang libclang-dev"),
    (Need::Desktop, Library("libpipewire-0.3"), "libpipewire-0.3-dev"),
    (Need::Desktop, Library("gbm"), "libgbm-dev"),
    (Need::Desktop, Library("egl"), "libegl-dev"),
    (Need::Desktop, Library("wayland-client"), "libwayland-dev"),
    (Need::Desktop, Library("xcb-randr"), "libxcb1-dev libxcb-randr0-dev"),
    (Need::Tests, Program("clangd"), "clangd"),
    (Need::Tests, Program("setfacl"), "acl"),
    (Need::Tests, Program("setfattr"), "attr"),
    (Need::Tests, Program("openbox"), "openbox"),
    (Need::Tests, Program("xlogo"), "x11-apps"),
    (Need::Tests, Program("dunst"), "dunst"),
    (Need::Tests, Program("xprop"), "x11-utils"),
    (Need::Tests, Program("chromium"), "chromium"),
    (Need::Tests, Program("xsetroot"), "x11-xserver-utils"),
    (Need::Tests, Program("git"), "git"),
    (Need::Tests, Program("rg"), "ripgrep"),
    (Need::Tests, Program("curl"), "curl"),
    (Need::Tests, Program("/usr/bin/python3"), "python3"),
    (Need::Tests, Program("/usr/bin/node"), "nodejs"),
    (Need::Tests, Program("make"), "make"),
    (Need::Tests, Program("lsof"), "lsof"),
    (Need::Tests, Program("npm"), "npm"),
    (Need::Tests, Program("pgrep"), "procps"),
    (Need::Tests, Program("script"), "bsdutils"),
    (Need::Tests, Program("WebKitWebDriver"), "webkit2gtk-driver"),
    (Need::Tests, Program("Xvfb"), "xvfb"),
    (Need::Tests, Program("fc-list"), "fontconfig fonts-dejavu-core"),
    (Need::Tests, Program("xdotool"), "xdotool"),
    (Need::Tests, Program("dbus-daemon"), "dbus"),
    (Need::Tests, Program("x86_64-w64-mingw32-gcc"), "gcc-mingw-w64-x86-64"),
    (Need::Tests, Program("wine"), "wine wine64"),
    (Need::Tests, Program("ip"), "iproute2"),
    (Need::Tests, Program("openssl"), "openssl"),
    (Need::Tests, Program("sshd"), "openssh-server openssh-client"),
    (Need::Tests, Program("caddy"), "caddy"),
    (Need::Tests, Program("gnome-keyring-daemon"), "gnome-keyring"),
    (Need::Package, Program("dpkg-shlibdeps"), "dpkg-dev"),
    (Need::Order, Program("valgrind"), "valgrind"),
    (Need::Bench, Program("chromium"), "chromium"),
    (Need::Bench, Program("git"), "git"),
    (Need::Bench, Program("rg"), "ripgrep"),
    (Need::Bench, Program("npm"), "npm"),
    (Need::Bench, Program("pip3"), "python3-pip"),
    (Need::Bench, Program("ip"), "iproute2"),
    (Need::Bench, Program("xvfb-run"), "xvfb xauth"),
    (Need::Bench, Program("dbus-run-session"), "dbus"),
];

pub fn provide(needs: &[Need]) -> Result<()> {
    if cfg!(target_os = "linux") {
        linux_packages(needs)?;
    } else if cfg!(target_os = "macos") && output(&mut command("xcode-select -p")).is_err() {
        bail!(
            "Xcode's command line tools are missing. Install them with `xcode-select --install`."
        );
    }
    if needs.contains(&Need::Desktop) {
        rust_target(WASM)?;
    }
    if needs.contains(&Need::Tests) {
        if cfg!(target_os = "linux") {
            rust_target(WINDOWS)?;
        }
        if ["cargo clippy --version", "cargo fmt --version"]
            .iter()
            .any(|probe| output(&mut command(probe)).is_err())
        {
            run(&mut command("rustup component add clippy rustfmt"))?;
        }
        let sources = Path::new(output(&mut command("rustc --print sysroot"))?.trim())
            .join("lib/rustlib/src");
        if !sources.exists() || output(&mut command("rust-analyzer --version")).is_err() {
            run(&mut command("rustup component add rust-analyzer rust-src"))?;
        }
    }
    Ok(())
}

fn linux_packages(needs: &[Need]) -> Result<()> {
    let absent = |probe: &Probe| match probe {
        Program(name) => which::which(name).is_err() && !Path::new("/usr/sbin").join(name).exists(),
        Library(name) => output(&mut command(&format!("pkg-config --exists {name}"))).is_err(),
    };
    let missing: Vec<_> =
        LINUX.iter().filter(|(need, probe, _)| needs.contains(need) && absent(probe)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    if which::which("apt-get").is_err() {
        let lines = missing.iter().map(|(_, probe, packages)| match probe {
            Program(name) => format!("\n  the program {name} (Debian: {packages})"),
            Library(name) => format!("\n  the development files of {name} (Debian: {packages})"),
        });
        bail!(
            "Install these with your system's package manager, then run this again:{}",
            lines.collect::<String>()
        );
    }
    let sudo = if output(&mut command("id -u"))?.trim() == "0" { "" } else { "sudo " };
    let apt = format!("{sudo}env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes");
    let packages: Vec<_> = missing.iter().map(|(.., packages)| *packages).collect();
    run(&mut command(&format!("{apt} update")))?;
    run(&mut command(&format!("{apt} install --no-install-recommends {}", packages.join(" "))))?;
    // The tests start servers of their own. These two would otherwise listen on the network from now on.
    for (package, units) in
        [("openssh-server", "ssh.service ssh.socket"), ("caddy", "caddy.service")]
    {
        if packages.iter().any(|installed| installed.contains(package))
            && Path::new("/run/systemd/system").exists()
        {
            run(&mut command(&format!("{sudo}systemctl disable --now {units}")))?;
        }
    }
    Ok(())
}

fn rust_target(name: &str) -> Result<()> {
    let library = output(&mut command(&format!("rustc --print target-libdir --target {name}")))?;
    if Path::new(library.trim()).exists() {
        return Ok(());
    }
    if which::which("rustup").is_err() {
        bail!(
            "Rust's standard library for {name} is missing. Install it the way that you installed Rust."
        );
    }
    run(&mut command(&format!("rustup target add {name}")))
}

/// Provides cargo-deny, under `target` if the system has none.
pub fn cargo_deny() -> Result<PathBuf> {
    let home = target().join("tools");
    let find = || which::which("cargo-deny").or_else(|_| which::which(home.join("bin/cargo-deny")));
    if find().is_err() {
        let install = match which::which("micromamba") {
            Ok(_) => "micromamba create --yes --quiet --channel conda-forge cargo-deny --prefix",
            Err(_) => "cargo install --locked --debug cargo-deny --root",
        };
        run(command(install).arg(&home))?;
    }
    Ok(find()?)
}

/// The oldest Node.js that the end-to-end tests and the bench run on.
const NODE: u32 = 26;

pub struct Node {
    bin: Option<PathBuf>,
}

impl Node {
    pub fn command(&self, folder: &Path, program: &str) -> Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(self.bin.iter().cloned().chain(env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command.current_dir(folder).env("PATH", path.unwrap_or(inherited));
        command
    }
}

/// Provides Node, under `target` if the system's is too old, and the packages of `folder`.
pub fn node(folder: &Path) -> Result<Node> {
    let version = output(&mut command("node --print process.versions.node.split('.')[0]"))
        .unwrap_or_default();
    let home = target().join(format!("node-{NODE}"));
    let own = || {
        ["bin", "node_modules/node/bin"]
            .map(|bin| home.join(bin))
            .into_iter()
            .find(|bin| bin.join("node").exists())
    };
    let node = if version.trim().parse().is_ok_and(|major: u32| major >= NODE) {
        Node { bin: None }
    } else {
        if own().is_none() {
            let install = match which::which("micromamba") {
                Ok(_) => format!("micromamba create --yes --channel conda-forge nodejs={NODE}"),
                Err(_) => format!("npm install --no-save node@{NODE}"),
            };
            run(command(&install).args(["--quiet", "--prefix"]).arg(&home))?;
        }
        Node { bin: own() }
    };
    let (lock, installed) =
        (fs::read(folder.join("package-lock.json"))?, folder.join("node_modules/.installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        run(node.command(folder, "npm").args(["ci", "--ignore-scripts"]))?;
        fs::write(installed, lock)?;
    }
    Ok(node)
}
