//! Builds this system's installer, with both programs, in `target/package`.

use std::{env::consts::EXE_SUFFIX, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    setup::{self, Need},
    shell::{cargo, command, output, root, run, target},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn build() -> Result<()> {
    setup::provide(&[Need::Console, Need::Desktop, Need::Package])?;
    run(&mut cargo("build --locked --release"))?;
    let out = target().join("package");
    _ = fs::remove_dir_all(&out);
    fs::create_dir_all(&out)?;
    if cfg!(target_os = "linux") { debian(&out) } else { bundle(&out) }?;
    eprintln!("The installer is in {}", out.display());
    Ok(())
}

fn debian(out: &Path) -> Result<()> {
    let (work, release) = (tempfile::tempdir_in(target())?, target().join("release"));
    let tree = work.path().join("debian/deskgate");
    let put = |place: &str, bytes: &[u8]| -> Result<()> {
        fs::create_dir_all(tree.join(place).parent().context("no folder")?)?;
        Ok(fs::write(tree.join(place), bytes)?)
    };
    let copy = |from: &Path, place: &str| put(place, &fs::read(from)?);
    for program in ["deskgate", "deskgate-desktop"] {
        copy(&release.join(program), &format!("usr/bin/{program}"))?;
        run(command("strip").arg(tree.join("usr/bin").join(program)))?;
    }
    for size in ["32x32", "128x128", "256x256"] {
        copy(
            &root().join(format!("icons/{size}.png")),
            &format!("usr/share/icons/hicolor/{size}/apps/deskgate-desktop.png"),
        )?;
    }
    copy(
        &root().join("icons/icon.svg"),
        "usr/share/icons/hicolor/scalable/apps/deskgate-desktop.svg",
    )?;
    copy(
        &root().join("src-tauri/packaging/deskgate-desktop.desktop"),
        "usr/share/applications/deskgate-desktop.desktop",
    )?;
    copy(
        &root().join("src-tauri/packaging/deskgate.service"),
        "usr/lib/systemd/user/deskgate.service",
    )?;
    copy(&root().join("LICENSE"), "usr/share/doc/deskgate/copyright")?;
    for (shell, place) in [
        ("bash", "bash-completion/completions/deskgate"),
        ("zsh", "zsh/vendor-completions/_deskgate"),
        ("fish", "fish/vendor_completions.d/deskgate.fish"),
    ] {
        let script = output(
            Command::new(release.join("deskgate"))
                .args(["completions", shell])
                .env("DESKGATE_HOME", work.path().join("data")),
        )?;
        put(&format!("usr/share/{place}"), script.as_bytes())?;
    }

    // dpkg-shlibdeps wants to run in a source package.
    fs::write(work.path().join("debian/control"), "")?;
    fs::create_dir(tree.join("DEBIAN"))?;
    let linked = output(command("dpkg-shlibdeps -O debian/deskgate/usr/bin/deskgate debian/deskgate/usr/bin/deskgate-desktop").current_dir(&work))?;
    let size =
        output(command("du --summarize --apparent-size --block-size=1024 usr").current_dir(&tree))?;
    let control = format!(
        "Package: deskgate\nVersion: {VERSION}\nArchitecture: {}\nMaintainer: Deskgate\nSection: devel\nPriority: optional\nInstalled-Size: {}\n\
         Depends: {}, libayatana-appindicator3-1, bubblewrap\nSuggests: git, chromium\n\
         Description: lets AI clients work in your projects, and gives you the last word\n",
        output(&mut command("dpkg --print-architecture"))?.trim(),
        size.split_whitespace().next().unwrap_or("0"),
        linked.trim().trim_start_matches("shlibs:Depends="),
    );
    put("DEBIAN/control", control.as_bytes())?;
    run(command("chmod -R u=rwX,go=rX .").current_dir(&tree))?;
    run(command("chmod 755 usr/bin/deskgate usr/bin/deskgate-desktop").current_dir(&tree))?;
    run(command("dpkg-deb --root-owner-group -z3 --build").arg(&tree).arg(out))
}

/// Tauri's own bundler, with the console program beside the desktop one.
fn bundle(out: &Path) -> Result<()> {
    let (release, host) =
        (target().join("release"), output(&mut command("rustc --print host-tuple"))?);
    fs::create_dir_all(root().join("src-tauri/gen"))?;
    fs::copy(
        release.join(format!("deskgate{EXE_SUFFIX}")),
        root().join(format!("src-tauri/gen/deskgate-{}{EXE_SUFFIX}", host.trim())),
    )?;
    let kind = if cfg!(windows) { "nsis" } else { "dmg" };
    let arguments = [
        "--yes",
        "@tauri-apps/cli@2",
        "bundle",
        "--config",
        "packaging/bundle.json",
        "--bundles",
        kind,
    ];
    run(Command::new(which::which("npx")?).args(arguments).current_dir(root().join("src-tauri")))?;
    for file in fs::read_dir(release.join("bundle").join(kind))? {
        let file = file?;
        if file.path().extension().is_some_and(|ending| ending == "exe" || ending == "dmg") {
            fs::copy(file.path(), out.join(file.file_name()))?;
        }
    }
    Ok(())
}
