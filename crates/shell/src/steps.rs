//! Reads a command as plain words, for grants. What is anything else is not read at all.
//!
//! It takes no grammar of the whole shell: those guess where they fail, and a wrong guess here would
//! run a command unasked.

use std::path::Path;

use deskgate_api::Segment;

use crate::{Shell, environment::PATH};

const LONGEST: usize = 4096;
/// The shell takes these for its own instead of a program, and they can run or evaluate what follows.
const BUILT_IN: &str = "test [ printf cd command read time . source eval exec builtin trap alias \
    enable hash export declare let set if then else elif fi for select while until do done case esac \
    function coproc";

impl Shell {
    /// The programs that `command` runs, with their words. Empty unless it is only plain words
    /// joined by `&&`, `||`, `;`, `|` or line breaks, and each program is found.
    pub fn steps(self, command: &str, cwd: &Path) -> Vec<Segment> {
        let is_legible =
            |c: char| c == '\n' || c == ' ' || c != '\\' && !c.is_control() && !c.is_whitespace();
        let is_readable = matches!(self, Shell::Bash | Shell::Sh)
            && command.len() <= LONGEST
            && command.chars().all(is_legible);
        is_readable.then(|| read(command, cwd)).flatten().unwrap_or_default()
    }
}

fn read(mut rest: &str, cwd: &Path) -> Option<Vec<Segment>> {
    let (mut steps, mut joint) = (Vec::new(), "");
    loop {
        rest = rest.trim_start_matches([' ', '\n']);
        if rest.is_empty() {
            return matches!(joint, "" | ";" | "\n").then_some(steps);
        }
        let mut words = vec![word(&mut rest)?];
        let next = loop {
            rest = rest.trim_start_matches(' ');
            if let Some(next) =
                ["&&", "||", "|", ";", "\n"].into_iter().find(|next| rest.starts_with(next))
            {
                break next;
            }
            match rest.strip_prefix("2>&1") {
                _ if rest.is_empty() => break "",
                // Both streams go to one place anyway.
                Some(after) if ends_word(after) => rest = after,
                _ => words.push(word(&mut rest)?),
            }
        };
        // With an equals sign, it could set a variable for the word after it.
        let name = words
            .first()
            .filter(|name| !name.contains('=') && !BUILT_IN.split(' ').any(|own| own == *name))?;
        let found = which::which_in(name, Some(&*PATH), cwd).ok()?;
        let program = found.canonicalize().ok()?.into_string().ok()?;
        steps.push(Segment { program, words, is_fed: joint == "|" });
        (rest, joint) = (&rest[next.len()..], next);
    }
}

/// Takes one word off `rest`, as the shell would pass it on, if it expands nothing in it.
fn word(rest: &mut &str) -> Option<String> {
    let mut word = String::new();
    loop {
        let first = rest.chars().next()?;
        let (part, after) = match first {
            '\'' => rest[1..].split_once('\'')?,
            '"' => rest[1..].split_once('"').filter(|(inside, _)| !inside.contains(['$', '`']))?,
            _ if first.is_alphanumeric() || "-_./:=@%+,".contains(first) => {
                rest.split_at(first.len_utf8())
            }
            _ => return None,
        };
        word += part;
        *rest = after;
        if ends_word(rest) {
            return Some(word);
        }
    }
}

fn ends_word(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with([' ', '\n', ';', '&', '|'])
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn words(command: &str) -> Vec<String> {
        let steps = Shell::Bash.steps(command, Path::new("/"));
        steps.iter().map(|step| step.words.join("·")).collect()
    }

    #[test]
    fn plain_words_are_read() {
        assert_eq!(
            words("ls -l 'a b' --x=\"c d\" 2>&1 | cat\nls; ls"),
            ["ls·-l·a b·--x=c d", "cat", "ls", "ls"]
        );
        assert_eq!(words("ls|ls|ls\ntouch m && ls - 2>&1"), ["ls", "ls", "ls", "touch·m", "ls·-"]);
    }

    #[test]
    fn anything_else_is_not() {
        for command in [
            "ls $(id)",
            "ls `id`",
            "ls \"$x\"",
            "ls > f",
            "ls &",
            "A=1 ls",
            "ls *",
            "ls ~",
            "(ls)",
            "ls <(id)",
            "ls {a,b}",
            "cd x && ls",
            "ls \\; id",
            "ls # c",
            "no-such-program",
            "ls 'a",
            "ls\u{a0}a",
            "ls\rid",
            "\u{feff}/bin/ls",
            "ls |& cat",
            "ls &&",
            "ls ;; ls",
            "ls 2>&1x",
            "x=/../bin/ls id",
            "printf -v PATH x; ls",
        ] {
            assert_eq!(words(command), [""; 0], "{command}");
        }
    }

    proptest! {
            #![proptest_config(ProptestConfig {
                cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
            })]

            #[test]
            fn what_is_read_is_what_bash_runs(
                parts in prop::collection::vec(select(&[
                    " ", " ", "a", "-b", "1", "=", "'", "\"", "'c d'", "\"e f\"", "''", ";", "\n", "#", "$", "!",
                    " && ls ", "|ls", " | ls ", "-", "\nls ", "; ls ", " 2>&1", "2>&1", "é",
                ][..]), 0..9),
            ) {
                let command = format!("ls {}", parts.concat());
    let mut read = words(&command);
                if !read.is_empty() {
                    let script = format!("exec 3>&1; ls() {{ s=ls; for a; do s+=·$a; done; printf '%s\\0' \"${{s//$'\\n'/¶}}\" >&3; }}\n{command}");
                    let ran = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
                    let ran = String::from_utf8(ran.stdout).unwrap();
                    // The steps of a pipeline run in any order.
                    let mut ran: Vec<_> = ran.split_terminator('\0').map(|step| step.replace('¶', "\n")).collect();
                    [&mut ran, &mut read].into_iter().for_each(|steps| steps.sort());
                    prop_assert_eq!(ran, read, "{}", command);
                }
            }
        }
}
