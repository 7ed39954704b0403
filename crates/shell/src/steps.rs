//! Reads a command as plain words, for grants. What is anything else is not read at all.

use std::path::Path;

use deskgate_api::Segment;
use tree_sitter::{Node, Parser};

use crate::{Shell, environment::PATH};

const LONGEST: usize = 4096;
/// The shell runs its own instead of the program, and these two can evaluate their arguments.
const BUILT_IN: &[&str] = &["test", "[", "printf", "cd", "command", "read", "time"];

impl Shell {
    /// The programs that `command` runs, with their words. Empty unless it is only plain words
    /// joined by `&&`, `||`, `;`, `|` or line breaks, and each program is found.
    pub fn steps(self, command: &str, cwd: &Path) -> Vec<Segment> {
        let mut parser = Parser::new();
        let is_legible = |c: char| c == '\n' || c == ' ' || !c.is_control() && !c.is_whitespace();
        let is_readable = matches!(self, Shell::Bash | Shell::Sh)
            && command.len() <= LONGEST
            && command.chars().all(is_legible)
            && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let tree = is_readable.then(|| parser.parse(command, None)).flatten();
        let mut reader = Reader { source: command, cwd, steps: Vec::new(), is_fed: false };
        tree.filter(|tree| !tree.root_node().has_error() && !command.contains('\\'))
            .and_then(|tree| reader.read(tree.root_node()))
            .map_or_else(Vec::new, |()| reader.steps)
    }
}

struct Reader<'a> {
    source: &'a str,
    cwd: &'a Path,
    steps: Vec<Segment>,
    /// Whether the next step follows a pipe.
    is_fed: bool,
}

impl Reader<'_> {
    fn read(&mut self, node: Node<'_>) -> Option<()> {
        match node.kind() {
            "program" | "list" | "pipeline" | "redirected_statement" => {
                node.children(&mut node.walk()).try_for_each(|child| self.read(child))?
            }
            "&&" | "||" | ";" => {}
            "|" => self.is_fed = true,
            // Both streams go to one place anyway.
            "file_redirect" if &self.source[node.byte_range()] == "2>&1" => {}
            "command" => {
                let words: Option<Vec<_>> =
                    node.children(&mut node.walk()).map(|child| self.word(child)).collect();
                let words = words?;
                let name = words.first().filter(|name| !BUILT_IN.contains(&name.as_str()))?;
                let found = which::which_in(name, Some(&*PATH), self.cwd).ok()?;
                let program = found.canonicalize().ok()?.into_os_string().into_string().ok()?;
                let is_fed = std::mem::take(&mut self.is_fed);
                self.steps.push(Segment { program, words, is_fed });
            }
            _ => return None,
        }
        Some(())
    }

    /// What the shell would pass on for `node`, if it expands nothing in it.
    fn word(&self, node: Node<'_>) -> Option<String> {
        let text = &self.source[node.byte_range()];
        let unquoted = || Some(text.get(1..text.len() - 1)?.to_owned());
        match node.kind() {
            "word" | "number" => {
                let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
                text.chars().all(is_plain).then(|| text.to_owned())
            }
            "raw_string" => unquoted(),
            "string" => unquoted().filter(|inside| !inside.contains(['$', '`'])),
            "command_name" | "concatenation" => {
                node.children(&mut node.walk()).map(|child| self.word(child)).collect()
            }
            _ => None,
        }
    }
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
                " && ls ", "\nls ", "; ls ", " 2>&1", "2>&1", "é",
            ][..]), 0..7),
        ) {
            let command = format!("ls {}", parts.concat());
            let read = words(&command);
            if !read.is_empty() {
                let script = format!("ls() {{ printf ls; for a; do printf '·%s' \"$a\"; done; printf '\\0'; }}\n{command}");
                let ran = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
                let ran = String::from_utf8(ran.stdout).unwrap();
                prop_assert_eq!(ran.split_terminator('\0').collect::<Vec<_>>(), read, "{}", command);
            }
        }
    }
}
