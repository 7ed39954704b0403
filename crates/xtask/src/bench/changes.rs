//! The rows for patches, review and checkpoints. They change the corpus, and reset it.

use std::{fs, path::Path, time::Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    calls::time,
    corpus,
    stage::{Deskgate, Stage},
    table::{Figure, Table, median},
};
use crate::shell::{command, output};

pub fn rows(_: &Stage, table: &mut Table) -> Result<()> {
    on(
        table,
        "Django",
        &corpus::django()?,
        ["django/db/utils.py", "django/urls/base.py", "django/utils/html.py"],
    )?;
    on(table, "Linux", &corpus::linux()?, ["kernel/fork.c", "mm/slub.c", "fs/namei.c"])
}

fn on(table: &mut Table, name: &str, project: &Path, files: [&str; 3]) -> Result<()> {
    let git = |arguments: &str| output(command(&format!("git {arguments}")).current_dir(project));
    let time_git = |runs, arguments: &str| {
        median(runs, |_| {
            let start = Instant::now();
            git(arguments).map(|_| start.elapsed())
        })
    };
    git("reset --quiet --hard")?;
    files.iter().try_for_each(|file| {
        fs::write(project.join(file), fs::read_to_string(project.join(file))? + "#bench 0\n")
    })?;
    let deskgate = Deskgate::new(project, "full")?;
    let mut client = deskgate.stdio()?;

    let first = client.call("execute_shell", json!({"command": "echo 42", "wait_seconds": 45}))?;
    ensure!(first.text.ends_with("\n42"), "no baseline was taken: {}", first.text);
    let status = time_git(5, "status --porcelain")?;
    let once = Figure::from(first.time);
    table.within(
        &format!("First command, with the baseline, {name}"),
        once,
        "`git status`",
        status,
        None,
    );
    let append = json!({"command": format!("echo '#more' >> {}", files[0])});
    let ours = time(&mut client, 100, "execute_shell", append, "changed 1 file")?;
    table.beats(
        &format!("Command that changes a file, with checkpoint, {name}"),
        ours,
        "`git status` alone",
        status,
        None,
    );

    let patch = |run: usize| {
        files
            .map(|file| {
                format!("--- a/{file}\n+++ b/{file}\n@@\n-#bench {run}\n+#bench {}\n", run + 1)
            })
            .concat()
    };
    let ours = median(100, |run| {
        let answer = client.call("file_patch", json!({"patch": patch(run)}))?;
        ensure!(
            fs::read_to_string(project.join(files[2]))?.ends_with(&format!("#bench {}\n", run + 1)),
            "the patch went wrong"
        );
        Ok(answer.time)
    })?;
    table.within(
        &format!("Patch of three files, flushed, with checkpoint, {name}"),
        ours,
        "starting git",
        time_git(20, "--version")?,
        None,
    );
    let ours = time(&mut client, 20, "show_changes", json!({}), "commit: 3 files")?;
    table.beats(&format!("`show_changes`, {name}"), ours, "`git status` alone", status, None);
    git("reset --quiet --hard").map(drop)
}
