//! Grants for the start of a command: which to propose, and what one covers.

use deskgate_api::{Rule, Segment, Unconfined};

use crate::Run;

/// Programs that run whatever their next word says, so that no start of theirs limits anything.
const RUN_ANYTHING: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "nu",
    "pwsh",
    "python",
    "pypy",
    "node",
    "nodejs",
    "perl",
    "ruby",
    "php",
    "lua",
    "awk",
    "gawk",
    "mawk",
    "sed",
    "find",
    "env",
    "xargs",
    "sudo",
    "doas",
    "su",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "timeout",
    "watch",
    "busybox",
    "osascript",
];
/// These pass all that follows a script's name on to it.
const INTERPRETERS: &[&str] = &["python", "node", "ruby"];
/// After one of these comes the name of what is run, which belongs to the prefix.
const RUNNERS: &[&str] = &["run", "exec", "x", "dlx", "eval", "tool", "compose", "-m"];
/// Without a subcommand, these would be granted whole.
const TOOLBOXES: &[&str] = &[
    "git", "gh", "ssh", "docker", "cargo", "go", "dotnet", "npm", "npx", "pnpm", "yarn", "bun",
    "deno", "uv", "uvx", "java",
];

/// A rule for commands that start as `step` does, if there is a start that means something.
pub(crate) fn propose(run: &Run, step: &Segment) -> Option<Rule> {
    let is_among = |names: &[&str], path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        names.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    };
    let is_name = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    };
    let is_script = |word: &str| {
        word.starts_with(|c: char| c.is_alphabetic() || c == '.')
            && !word.contains("..")
            && [".py", ".js", ".mjs", ".cjs", ".ts", ".rb"].iter().any(|end| word.ends_with(end))
    };
    let runs_anything = |word: &str| is_among(RUN_ANYTHING, word);
    let words: Vec<_> = step.words.iter().map(String::as_str).collect();
    let length = match words[..] {
        [first, "-m", module, ..] if is_among(&["python"], first) && is_name(module) => 3,
        [first, script, ..]
            if run.sandboxed && is_among(INTERPRETERS, first) && is_script(script) =>
        {
            2
        }
        [first, ..] if runs_anything(first) || runs_anything(&step.program) => return None,
        [_, runner, name, ..]
            if RUNNERS.contains(&runner) && is_name(name) && !runs_anything(name) =>
        {
            3
        }
        [_, second, ..] if RUNNERS.contains(&second) || runs_anything(second) => return None,
        [_, subcommand, ..] if is_name(subcommand) => 2,
        [first, ..] if run.sandboxed && !is_among(TOOLBOXES, first) => 1,
        _ => return None,
    };
    let (options, others): (Vec<_>, Vec<_>) =
        step.words[length..].iter().cloned().partition(|word| is_option(word));
    let target = others.into_iter().next();
    Some(Rule::Prefix {
        program: step.program.clone(),
        words: step.words[..length].to_vec(),
        unconfined: (!run.sandboxed).then(|| Unconfined { cwd: run.cwd.clone(), options, target }),
    })
}

pub(crate) fn covers(rule: &Rule, run: &Run, step: &Segment) -> bool {
    match rule {
        Rule::Prefix { program, words, unconfined } => {
            let rest = step.words.strip_prefix(&words[..]).filter(|_| *program == step.program);
            rest.is_some_and(|rest| match unconfined {
                None => run.sandboxed,
                // An option can make a harmless command run any program.
                Some(Unconfined { cwd, options, target }) => {
                    !run.sandboxed
                        && *cwd == run.cwd
                        && rest.iter().all(|word| !is_option(word) || options.contains(word))
                        && rest.iter().find(|word| !is_option(word)) == target.as_ref()
                }
            })
        }
        Rule::Command { steps, cwd, sandboxed, .. } => {
            (&steps[..], cwd, *sandboxed) == (std::slice::from_ref(step), &run.cwd, run.sandboxed)
        }
        _ => false,
    }
}

/// Git forces with `+` and deletes with `:`.
fn is_option(word: &str) -> bool {
    word.starts_with(['-', '+', ':'])
}
