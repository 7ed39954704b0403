//! Real source trees, downloaded on first use.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::shell::{command, run, target};

/// Django 5.2's source release.
pub fn django() -> Result<PathBuf> {
    corpus("django", |download| {
        run(command("pip3 download --quiet --no-deps --no-binary django django==5.2")
            .current_dir(download))
    })
}

/// Debian 12's Linux 6.1 source.
pub fn linux() -> Result<PathBuf> {
    corpus("linux", |download| {
        let unpack = "apt-get download linux-source-6.1 && dpkg-deb --extract *.deb . && mv usr/src/linux-source-*.tar.xz . && rm -r usr *.deb";
        run(command("sh -c").arg(unpack).current_dir(download))
    })
}

/// The npm package of viem 2.21.0, which has its TypeScript sources, without what is compiled from them.
pub fn typescript() -> Result<PathBuf> {
    corpus("viem", |download| {
        let unpack = "npm pack --silent viem@2.21.0 && tar -xf *.tgz && rm -r *.tgz package/_* && tar -cf viem.tar package && rm -r package";
        run(command("sh -c").arg(unpack).current_dir(download))
    })
}

/// The crate of Cargo 0.85.0.
pub fn rust() -> Result<PathBuf> {
    corpus("cargo", |download| {
        let fetch = r#"cargo info --quiet cargo@0.85.0 && cp "${CARGO_HOME:-$HOME/.cargo}"/registry/cache/*/cargo-0.85.0.crate ."#;
        run(command("sh -c").arg(fetch).current_dir(download))
    })
}

/// The archive that `fetch` leaves in a folder, as a git repository with one commit.
fn corpus(name: &str, fetch: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = target().join("corpora").join(name);
    if !folder.join(".git/index").exists() {
        let download = tempfile::tempdir()?;
        fetch(download.path())?;
        fs::create_dir_all(&folder)?;
        for archive in fs::read_dir(download.path())? {
            run(command("tar --extract --no-same-owner --strip-components=1 --file")
                .arg(archive?.path())
                .current_dir(&folder))?;
        }
        // Debian's packaging appends a rule that ignores everything but its own folder.
        if let Some((own, _)) =
            fs::read_to_string(folder.join(".gitignore")).unwrap_or_default().split_once("\n/*\n")
        {
            fs::write(folder.join(".gitignore"), format!("{own}\n"))?;
        }
        for git in ["init --quiet", "add --all", "commit --quiet --message=Import"] {
            let settings = "-c user.name=bench -c user.email=bench@example.com -c gc.auto=0 -c core.compression=1";
            run(command(&format!("git {settings} {git}")).current_dir(&folder))?;
        }
    }
    Ok(folder)
}
