//! Calls and bytes for everyday tasks in Django, each by the shortest way that the tools allow.
//!
//! A call holds only what a model could know from the replies before it.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    client::Client,
    corpus,
    stage::{Deskgate, Stage, scratch},
    table::{Figure, Table},
};
use crate::shell::output;

const FIXED: &str = "django/utils/hashable.py";
const TEST: &str =
    "python3 -B -c 'from django.utils.hashable import make_hashable as m; print(m({1: [2]}))'";

type Calls = Vec<(&'static str, Value)>;

pub fn rows(stage: &Stage, table: &mut Table) -> Result<()> {
    let folder = scratch()?;
    let top = folder.path().join("django");
    output(Command::new("git").args(["clone", "--quiet"]).arg(corpus::django()?).arg(&top))?;
    let whole = |path: &str| top.join(path);
    let search = |pattern| {
        (
            "start_search",
            json!({"path": top, "pattern": pattern, "searchType": "content", "filePattern": "*.py", "ignoreCase": false, "contextLines": 0}),
        )
    };
    let results = || ("get_more_search_results", json!({}));
    let read = |path, offset: usize, length: usize| {
        ("read_file", json!({"path": whole(path), "offset": offset, "length": length}))
    };
    let run = |command: &str| {
        (
            "start_process",
            json!({"command": format!("cd '{}' && {command}", top.display()), "timeout_ms": 20000, "shell": "/bin/bash"}),
        )
    };
    let swap = |path, old, new| {
        ("edit_block", json!({"file_path": whole(path), "old_string": old, "new_string": new}))
    };
    let step = |tool: &str, arguments: Value| json!({"tool": tool, "arguments": arguments});
    let edit = |path: &str, old: &str, new: &str| {
        step(
            "file_edit",
            json!({"path": path, "old_text": old, "new_text": new, "replace_all": true}),
        )
    };
    let (old, new) = ("    try:\n        hash(value)", "    try:\n        _ = hash(value)");
    let renamed = [
        "django/utils/text.py",
        "django/core/files/storage/base.py",
        "tests/utils_tests/test_text.py",
    ];
    let rename = |path| {
        (
            "edit_block",
            json!({"file_path": whole(path), "old_string": "get_valid_filename", "new_string": "valid_filename", "expected_replacements": std::fs::read_to_string(whole(path)).unwrap_or_default().matches("get_valid_filename").count()}),
        )
    };

    let tasks: [(&str, &str, Calls, Calls); 5] = [
        (
            "Orient, find, fix, test and review",
            "_ = hash(value)",
            vec![
                (
                    "plan_run",
                    json!({"steps": [step("project_open", json!({})), step("code_context", json!({"symbol": "make_hashable"}))]}),
                ),
                (
                    "plan_apply",
                    json!({"steps": [edit(FIXED, old, new), step("execute_shell", json!({"command": TEST})), step("show_changes", json!({}))]}),
                ),
            ],
            vec![
                ("list_directory", json!({"path": top})),
                search("make_hashable"),
                results(),
                read(FIXED, 0, 1000),
                swap(FIXED, old, new),
                run(&format!("{TEST} && git diff")),
            ],
        ),
        (
            "Read a function and find its callers",
            "def capfirst",
            vec![("code_context", json!({"symbol": "text.capfirst"}))],
            vec![search("capfirst"), results(), read("django/utils/text.py", 15, 20)],
        ),
        (
            "Rename a function in three files",
            "valid_filename",
            vec![
                ("code_references", json!({"symbol": "get_valid_filename"})),
                (
                    "plan_apply",
                    json!({"steps": renamed.map(|path| edit(path, "get_valid_filename", "valid_filename"))}),
                ),
            ],
            [search("get_valid_filename"), results()]
                .into_iter()
                .chain(renamed.map(rename))
                .collect(),
        ),
        (
            "Outline a large file",
            "_bulk_",
            vec![("code_symbols", json!({"path": "django/db/models/query.py"}))],
            vec![run("grep -nE '^ *(async def|def|class) ' django/db/models/query.py")],
        ),
        (
            "Add a file, run it and review",
            "print(42)",
            vec![(
                "plan_apply",
                json!({"steps": [step("file_write", json!({"path": "answer.py", "content": "print(42)\n"})), step("execute_shell", json!({"command": "python3 answer.py"})), step("show_changes", json!({}))]}),
            )],
            vec![
                ("write_file", json!({"path": whole("answer.py"), "content": "print(42)\n"})),
                run("python3 answer.py && git add -N . && git diff"),
            ],
        ),
    ];
    let deskgate = Deskgate::new(&top, "project")?;
    let (mut ours, mut theirs) = (deskgate.stdio()?, stage.desktop_commander(&top)?);
    deskgate.cli(&["inspect"])?;
    let mut totals = [[0.0; 2]; 2];
    for (name, expected, own, other) in tasks {
        let mut costs = [[0.0; 2]; 2];
        for (index, (client, calls)) in
            [(&mut ours, own), (&mut theirs, other)].into_iter().enumerate()
        {
            let (count, text) = (calls.len(), replies(client, calls)?);
            ensure!(text.contains(expected) && !text.contains("was skipped"), "{name}: {text}");
            output(
                Command::new("sh")
                    .args(["-c", "git reset -q --hard && git clean -qfd"])
                    .current_dir(&top),
            )?;
            costs[index] = [count as f64, text.len() as f64 / 1000.0];
            totals[index] = [0, 1].map(|part| totals[index][part] + costs[index][part]);
        }
        report(table, name, costs);
    }
    report(table, "All five tasks", totals);
    Ok(())
}

fn report(table: &mut Table, name: &str, [ours, theirs]: [[f64; 2]; 2]) {
    for (part, unit) in ["calls", "kB"].into_iter().enumerate() {
        table.beats(
            name,
            Figure(ours[part], unit),
            "Desktop Commander",
            Figure(theirs[part], unit),
            Some(2.0),
        );
    }
}

fn replies(client: &mut Client, calls: Calls) -> Result<String> {
    let mut all = String::new();
    for (tool, mut arguments) in calls {
        if tool == "get_more_search_results" {
            // Its search goes on in the background, and a model takes seconds over its next call.
            std::thread::sleep(std::time::Duration::from_secs(1));
            arguments["sessionId"] = all
                .split_whitespace()
                .find(|word| word.starts_with("search_"))
                .context("no search")?
                .into();
        }
        all += &client.call(tool, arguments)?.text;
    }
    Ok(all)
}
