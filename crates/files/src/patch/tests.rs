use std::{fs, process::Command};

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn patched(before: &str, patch: &str) -> String {
    let applied = parse(patch).and_then(|files| files[0].apply(before.as_bytes(), "f"));
    applied.map_or_else(|error| error.code.to_string(), |bytes| String::from_utf8(bytes).unwrap())
}

fn unified(before: &str, hunks: &str) -> String {
    patched(before, &format!("--- a/f\n+++ b/f\n{hunks}"))
}

fn envelope(before: &str, hunks: &str) -> String {
    patched(before, &format!("*** Begin Patch\n*** Update File: f\n{hunks}*** End Patch\n"))
}

#[test]
fn a_fence_that_lost_its_space_does_not_end_the_hunk() {
    let (file, hunk) =
        ("T\n```sh\nls\n```\nold\n", "@@ -1,5 +1,5 @@\n-T\n+U\n```sh\n ls\n```\n-old\n+new\n");
    assert_eq!(unified(file, hunk), "U\n```sh\nls\n```\nnew\n");
    assert_eq!(patched(file, &format!("```diff\n--- f\n+++ f\n{hunk}```\n")), unified(file, hunk));
}

#[test]
fn a_number_that_contradicts_the_section_settles_nothing() {
    let file = "def a():\n  1\ndef b():\n  1\n";
    assert_eq!(unified(file, "@@ -2 +2 @@ def b():\n-  1\n+  2\n"), "ambiguous");
    assert_eq!(
        unified(file, "@@ -4 +4 @@ def b():\n-  1\n+  2\n"),
        "def a():\n  1\ndef b():\n  2\n"
    );
}

#[test]
fn what_models_send_is_understood() {
    let file = "a\n\nb  \nc\n";
    for patch in [
        "--- a/f\n+++ b/f\n@@ -90,1 +7,1 @@\n b\n-c\n+C\n",
        "--- f\n+++ f\n@@\n a\n\nb\n-c\n+C\n\n",
        "Here it is:\n```diff\n--- a/f\n+++ b/f\n@@ -1,9 +1,9 @@\n-c\n+C\n```\n- It raises the case.\n",
        "--- a/f\r\n+++ b/f\r\n@@ -4 +4 @@\r\n-c\r\n+C\r\n",
        "```\n*** Begin Patch\n*** Update File: f\n@@ b\n-c\n+C\n*** End of File\n*** End Patch\n```",
    ] {
        assert_eq!(patched(file, patch), "a\n\nb  \nC\n", "{patch}");
    }
}

#[test]
fn a_hunk_goes_only_where_it_is_meant() {
    let file = "fn a\nx\nfn b\nx\n";
    assert_eq!(unified(file, "@@ -4 +4 @@\n-x\n+y\n"), "fn a\nx\nfn b\ny\n");
    assert_eq!(unified(file, "@@ -3 +3 @@\n-x\n+y\n"), "ambiguous");
    assert_eq!(envelope(file, "@@\n-x\n+y\n"), "ambiguous");
    assert_eq!(envelope(file, "@@ fn\n-x\n+y\n"), "ambiguous");
    assert_eq!(envelope(file, "@@ fn a\n-x\n+y\n"), "fn a\ny\nfn b\nx\n");
    assert_eq!(envelope(file, "@@ fn b\n-fn a\n+y\n"), "no_match");
    assert_eq!(envelope(file, "@@\n-z\n+y\n"), "no_match");
    assert_eq!(unified(file, "@@\n-fn a\n+1\n@@\n-fn a\n+2\n"), "conflict");
}

#[test]
fn a_file_keeps_its_form() {
    assert_eq!(envelope("\u{FEFF}a\r\nb\r\n", "@@\n a\n+x\n"), "\u{FEFF}a\r\nx\r\nb\r\n");
    assert_eq!(envelope("a\r\nb", "@@\n+c\n"), "a\r\nb\r\nc");
    assert_eq!(envelope("a\nb", "@@\n-b\n+c\n"), "a\nc");
}

#[test]
fn a_patch_that_is_cut_short_or_binary_is_refused() {
    assert_eq!(patched("a\n", "*** Begin Patch\n*** Update File: f\n@@\n-a\n"), "invalid_argument");
    assert_eq!(patched("a\n", "diff --git a/f b/f\nGIT binary patch\n"), "invalid_argument");
    assert_eq!(patched("a\n", "just words"), "invalid_argument");
}

#[test]
fn gits_headers_name_the_files() {
    let patch = "diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\nnew file mode 100755\n\
        diff --git a/a b b/c d\nrename from a b\nrename to c d\ndiff --git a/x y b/x y\ndeleted file mode 100644\n";
    let files = parse(patch).unwrap();
    let found: Vec<_> = files
        .iter()
        .map(|file| (file.from.as_deref(), file.to.as_deref(), file.executable))
        .collect();
    assert_eq!(
        found,
        [
            (None, Some("café"), Some(true)),
            (Some("a b"), Some("c d"), None),
            (Some("x y"), None, None)
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_patch_from_git_gives_gits_result(
        before in "\u{FEFF}?((a|b|é|-- a|\\+\\+ b|@@|```| |\\\\|)\r?\n){0,25}[ab]?",
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, "((a|c|-- a|\\+\\+ b|)\r?\n){0,2}c?"), 1..4),
    ) {
        let mut lines: Vec<String> = before.split_inclusive('\n').map(str::to_owned).collect();
        for (index, removed, added) in edits {
            let start = index.index(lines.len() + 1);
            lines.splice(start..lines.len().min(start + removed), [added]);
        }
        let (after, folder) = (lines.concat(), tempfile::tempdir().unwrap());
        prop_assume!(after != before);
        fs::write(folder.path().join("old"), &before).unwrap();
        fs::write(folder.path().join("new"), &after).unwrap();
        let arguments = ["-c", "core.autocrlf=false", "diff", "--no-index", "--no-color", "old", "new"];
        let patch = String::from_utf8(Command::new("git").args(arguments).current_dir(&folder).output().unwrap().stdout).unwrap();
        prop_assert_eq!(patched(&before, &patch), after, "{}", patch);
    }

    #[test]
    fn no_text_makes_a_patch_panic(
        before in "([ab]?\n){0,4}",
        patch in "((--- a/f|\\+\\+\\+ b/f|@@|@@ -[0-9],[0-3] \\+1,[0-3] @@|@@ a|[ +-][ab]?|\\\\|é|diff --git é|\\*\\*\\* (Update File: f|Add File: f|End Patch|End of File)|)\n){0,14}",
    ) {
        for file in parse(&patch).into_iter().flatten() {
            prop_assert!(file.apply(before.as_bytes(), "f").map_or_else(|error| !error.message.is_empty(), |after| after.len() <= before.len() + patch.len()));
        }
    }
}
