//! The rows for single calls.

use std::{fs, time::Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{
    client::Client,
    corpus,
    stage::{Deskgate, Stage, scratch},
    table::{Figure, Table, median},
};
use crate::shell::{command, output};

const RUNS: usize = 1000;
const ROUNDS: usize = 7;
const EDITED: &str = "django/utils/text.py";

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
    let mut files = Vec::new();
    for path in output(command("git ls-files django/*.py").current_dir(&django))?.lines() {
        let text: String =
            fs::read_to_string(django.join(path))?.split_inclusive('\n').take(200).collect();
        let numbered: String =
            text.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect();
        files.extend((text.lines().count() == 200).then(|| (path.to_owned(), text, numbered)));
    }
    let mut peer = stage.filesystem_server(&django)?;
    let theirs = median(RUNS, |run| {
        let (path, text, _) = &files[run % files.len()];
        let answer =
            peer.call("read_text_file", json!({"path": django.join(path), "head": 200}))?;
        ensure!(answer.text.trim_end() == text.trim_end(), "the peer misread {path}");
        Ok(answer.time)
    })?;

    let deskgate = Deskgate::new(&django, "ask")?;
    let (mut sent, mut wanted) = (0, 0);
    for (transport, mut client) in deskgate.clients()? {
        let ours = median(RUNS, |run| {
            let (path, text, numbered) = &files[run % files.len()];
            let answer = client.call("file_read", json!({"path": path, "max_lines": 200}))?;
            ensure!(answer.text.contains(numbered.trim_end()), "{path} was misread");
            (sent, wanted) = (sent + answer.text.len(), wanted + text.len());
            Ok(answer.time)
        })?;
        table.beats(
            &format!("Read 200 lines, {transport}"),
            ours,
            "filesystem server",
            theirs,
            Some(2.0),
        );
    }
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
    let mean = |bytes: usize| Figure(bytes as f64 / (2 * (RUNS + RUNS / 10)) as f64 / 1000.0, "kB");
    table.within(
        "Bytes for a 200-line read",
        mean(sent),
        "the text itself",
        mean(wanted),
        Some(mean(wanted).0 * 1.15),
    );
    Ok(())
}

/// The goal leaves out disk flushes, which the peer does not make. In memory they cost nothing.
pub fn edit(stage: &Stage, table: &mut Table) -> Result<()> {
    let original = fs::read_to_string(corpus::django()?.join(EDITED))?;
    let in_memory: fn() -> Result<_> = || Ok(tempfile::tempdir_in("/dev/shm")?);
    for (medium, folder, goal) in
        [("no flushes", in_memory, Some(2.0)), ("flushed to disk", scratch, None)]
    {
        let project = folder()?;
        let file = project.path().join("text.py");
        let measure = |client: &mut Client, tool: &str, arguments: &dyn Fn(&str, &str) -> Value| {
            let name = |run: usize| format!("def slugify{run}(");
            fs::write(&file, original.replace("def slugify(", &name(0)))?;
            median(RUNS / 4, |run| {
                let answer = client.call(tool, arguments(&name(run), &name(run + 1)))?;
                ensure!(
                    fs::read_to_string(&file)? == original.replace("def slugify(", &name(run + 1)),
                    "{tool} went wrong"
                );
                Ok(answer.time)
            })
        };
        let mut peer = stage.filesystem_server(project.path())?;
        let deskgate = Deskgate::in_folder(folder()?, project.path(), "edit")?;
        let mut clients = deskgate.clients()?.map(|(name, client)| (name, client, Vec::new()));
        let mut theirs = Vec::new();
        // They take turns, since the machine's speed changes by more than they differ.
        for _ in 0..ROUNDS {
            theirs.push(measure(
                &mut peer,
                "edit_file",
                &|old, new| json!({"path": file, "edits": [{"oldText": old, "newText": new}]}),
            )?);
            for (_, client, ours) in &mut clients {
                ours.push(measure(
                    client,
                    "file_edit",
                    &|old, new| json!({"path": "text.py", "old_text": old, "new_text": new}),
                )?);
            }
        }
        let middle = |mut rounds: Vec<Figure>| {
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            rounds[ROUNDS / 2]
        };
        let theirs = middle(theirs);
        for (transport, _, ours) in clients {
            table.beats(
                &format!("Small edit, {medium}, {transport}"),
                middle(ours),
                "filesystem server, which never flushes",
                theirs,
                goal,
            );
        }
    }
    Ok(())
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

    let bubblewrap = median(200, |_| {
        let bare = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent /bin/bash -c";
        let start = Instant::now();
        output(command(bare).arg("echo 42")).map(|_| start.elapsed())
    })?;
    let deskgate = Deskgate::new(&django, "project")?;
    for (transport, mut client) in deskgate.clients()? {
        let ours = time(
            &mut client,
            200,
            "execute_shell",
            json!({"command": "echo $((6 * 7))!"}),
            "sandboxed",
        )?;
        let work = format!("`echo`, sandboxed, with checkpoint, Django, {transport}");
        table.within(&work, ours, "bubblewrap alone", bubblewrap, Some(3.0 * bubblewrap.0));
    }
    Ok(())
}
