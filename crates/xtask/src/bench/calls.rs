//! The rows for single calls.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    client::Client,
    corpus,
    stage::{Deskgate, Stage, scratch},
    table::{Figure, Table, in_turns, median},
};
use crate::shell::{command, output};

const RUNS: usize = 1000;
const ROUNDS: usize = 7;
const TURN: usize = 250;

/// The median time of a call whose reply has to hold `expected`.
pub fn time(
    client: &mut Client,
    runs: usize,
    tool: &str,
    arguments: Value,
    expected: &str,
) -> Result<Figure> {
    median(runs, |_| {
        let answer = client.call(tool, arguments.clone())?;
        ensure!(answer.text.contains(expected), "{tool} gave a wrong answer: {}", answer.text);
        Ok(answer.time)
    })
}

/// Each call reads the start of another of Django's Python files.
pub fn read(stage: &Stage, table: &mut Table) -> Result<()> {
    let django = corpus::django()?;
    let start = |(path, text): (String, String)| {
        let text: String = text.split_inclusive('\n').take(200).collect();
        let numbered: String =
            text.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect();
        (path, text, numbered)
    };
    let files: Vec<_> = long_files()?.into_iter().map(start).collect();
    let deskgate = Deskgate::new(&django, "ask")?;
    let (mut sent, mut wanted) = (0, 0);
    let theirs = take_turns(
        table,
        ("Read 200 lines", "filesystem server", Some(2.0)),
        (stage.filesystem_server(&django)?, &deskgate),
        |client, is_peer, run| {
            let (path, text, numbered) = &files[run % files.len()];
            if is_peer {
                let answer = client
                    .call("read_text_file", json!({"path": django.join(path), "head": 200}))?;
                ensure!(answer.text.trim_end() == text.trim_end(), "the peer misread {path}");
                return Ok(answer.time);
            }
            let answer = client.call("file_read", json!({"path": path, "max_lines": 200}))?;
            let is_right = answer.text.contains(numbered.trim_end())
                && answer.text.len() < numbered.len() + 300;
            ensure!(is_right, "{path} was misread");
            (sent, wanted) = (sent + answer.text.len(), wanted + text.len());
            Ok(answer.time)
        },
    )?;
    let whole_process = median(100, |run| {
        let (path, _, numbered) = &files[run % files.len()];
        let arguments = json!({"path": path, "max_lines": 200}).to_string();
        let start = Instant::now();
        let reply = output(deskgate.command("deskgate").args(["call", "file_read", &arguments]))?;
        ensure!(reply.contains(numbered), "{path} was misread");
        Ok(start.elapsed())
    })?;
    table.within(
        "Read 200 lines, CLI, whole process",
        whole_process,
        "filesystem server, already running",
        theirs,
        None,
    );
    let mean = |bytes: usize| {
        Figure(bytes as f64 / (2 * ROUNDS * (TURN + TURN / 10)) as f64 / 1000.0, "kB")
    };
    table.within(
        "Bytes for a 200-line read",
        mean(sent),
        "the text itself",
        mean(wanted),
        Some(mean(wanted).0 * 1.15),
    );
    Ok(())
}

/// Each call adds an argument in another of Django's Python files. The goal leaves out disk flushes,
/// which the peer does not make. In memory they cost nothing.
pub fn edit(stage: &Stage, table: &mut Table) -> Result<()> {
    let with_lines = |(_, text): (String, String)| {
        let has_call = |line: &&str| line.starts_with(' ') && line.contains("(self.");
        let is_unique = |line: &&str| text.matches(line).count() == 1;
        let lines: Vec<_> =
            text.lines().filter(has_call).filter(is_unique).map(str::to_owned).collect();
        (!lines.is_empty()).then_some((text, lines))
    };
    let files: Vec<_> = long_files()?.into_iter().filter_map(with_lines).collect();
    let in_memory: fn() -> Result<_> = || Ok(tempfile::tempdir_in("/dev/shm")?);
    for (medium, folder, goal) in
        [("no flushes", in_memory, Some(2.0)), ("flushed to disk", scratch, None)]
    {
        let project = folder()?;
        let file = project.path().join("edited.py");
        let deskgate = Deskgate::in_folder(folder()?, project.path(), "edit")?;
        let mut edits = 0;
        take_turns(
            table,
            (&format!("Small edit, {medium}"), "filesystem server, which never flushes", goal),
            (stage.filesystem_server(project.path())?, &deskgate),
            |client, is_peer, run| {
                let (text, lines) = &files[run % files.len()];
                let old = &lines[run / files.len() % lines.len()];
                edits += 1;
                let new = old.replacen("(self.", &format!("(extra{edits}, self."), 1);
                fs::write(&file, text)?;
                let answer = if is_peer {
                    client.call(
                        "edit_file",
                        json!({"path": file, "edits": [{"oldText": old, "newText": new}]}),
                    )?
                } else {
                    client.call(
                        "file_edit",
                        json!({"path": "edited.py", "old_text": old, "new_text": new}),
                    )?
                };
                ensure!(
                    fs::read_to_string(&file)? == text.replace(old, &new),
                    "an edit went wrong"
                );
                Ok(answer.time)
            },
        )?;
    }
    Ok(())
}

/// The paths and texts of Django's Python files that have 200 lines.
fn long_files() -> Result<Vec<(String, String)>> {
    let (django, mut files) = (corpus::django()?, Vec::new());
    for path in output(command("git ls-files django/*.py").current_dir(&django))?.lines() {
        let text = fs::read_to_string(django.join(path))?;
        files.extend((text.lines().count() >= 200).then(|| (path.to_owned(), text)));
    }
    Ok(files)
}

/// Adds a row for each transport, and gives the peer's time. `call` is told whether it has the peer.
fn take_turns(
    table: &mut Table,
    (work, beside, goal): (&str, &str, Option<f64>),
    (peer, deskgate): (Client, &Deskgate),
    mut call: impl FnMut(&mut Client, bool, usize) -> Result<Duration>,
) -> Result<Figure> {
    let [stdio, http] = deskgate.clients()?;
    let mut all = [("", peer), stdio, http];
    let [theirs, ours @ ..] = in_turns::<3>(ROUNDS, |index, round| {
        median(TURN, |run| call(&mut all[index].1, index == 0, round * TURN + run))
    })?;
    for ((transport, _), ours) in all[1..].iter().zip(ours) {
        table.beats(&format!("{work}, {transport}"), ours, beside, theirs, goal);
    }
    Ok(theirs)
}

pub fn echo(stage: &Stage, table: &mut Table) -> Result<()> {
    let django = corpus::django()?;
    let arguments =
        json!({"command": "echo $((6 * 7))!", "timeout_ms": 5000, "shell": "/bin/bash"});
    let theirs =
        time(&mut stage.desktop_commander(&django)?, 200, "start_process", arguments, "42!")?;
    let deskgate = Deskgate::new(&django, "full")?;
    let mut last = theirs;
    for (transport, mut client) in deskgate.clients()? {
        last = time(
            &mut client,
            RUNS / 2,
            "execute_shell",
            json!({"command": "echo $((6 * 7))!"}),
            "42!",
        )?;
        table.beats(
            &format!("`echo`, unconfined, {transport}"),
            last,
            "Desktop Commander",
            theirs,
            Some(2.3),
        );
    }
    let bash = median(200, |_| {
        let start = Instant::now();
        output(command("/bin/bash -c").arg("echo 42")).map(|_| start.elapsed())
    })?;
    table.within("`echo`, unconfined, HTTP", last, "bash alone", bash, None);
    drop(deskgate);

    let deskgate = Deskgate::new(&django, "project")?;
    let mut clients = deskgate.clients()?;
    let echo = json!({"command": "echo $((6 * 7))!"});
    let [ours @ .., bubblewrap] = in_turns::<3>(ROUNDS, |index, _| match clients.get_mut(index) {
        Some((_, client)) => time(client, 50, "execute_shell", echo.clone(), "sandboxed"),
        None => median(50, |_| {
            let bare = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent /bin/bash -c";
            let start = Instant::now();
            output(command(bare).arg("echo 42")).map(|_| start.elapsed())
        }),
    })?;
    for ((transport, _), ours) in clients.iter().zip(ours) {
        let work = format!("`echo`, sandboxed, with checkpoint, Django, {transport}");
        table.within(&work, ours, "bubblewrap alone", bubblewrap, Some(3.0 * bubblewrap.0));
    }
    Ok(())
}
