//! Real source trees, downloaded on first use.

use std::{fs, path::PathBuf};

use anyhow::Result;

use crate::shell::{command, run, target};

/// Django 5.2's source release, as a git repository with one commit.
pub fn django() -> Result<PathBuf> {
    let folder = target().join("corpora/django");
    if !folder.join(".git/index").exists() {
        let download = tempfile::tempdir()?;
        run(command("pip3 download --quiet --no-deps --no-binary django django==5.2 --dest")
            .arg(download.path()))?;
        fs::create_dir_all(&folder)?;
        for archive in fs::read_dir(download.path())? {
            run(command("tar --extract --no-same-owner --strip-components=1 --file")
                .arg(archive?.path())
                .current_dir(&folder))?;
        }
        for git in ["init --quiet", "add --all", "commit --quiet --message=Import"] {
            run(command(&format!(
                "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 {git}"
            ))
            .current_dir(&folder))?;
        }
    }
    Ok(folder)
}
