//! The files that a step found, for a later step's `files_of`.

use std::collections::HashSet;

use crate::Reply;

/// The most separators that a path in a text can have within it.
const MOST_PARTS: usize = 8;

/// Each file once, in the reply's order. `all` are the project's.
pub(super) fn files_in(reply: &Reply, all: &[&str]) -> Vec<String> {
    let (all, mut seen) = (all.iter().copied().collect::<HashSet<_>>(), HashSet::new());
    let found: Vec<_> = match &reply.for_plan.files {
        Some(files) => files.iter().map(String::as_str).collect(),
        None => (reply.text.lines().map(str::trim))
            // A line of code comes after its number.
            .filter(|line| !line.starts_with(char::is_numeric) || all.contains(line))
            .flat_map(|line| paths_in(line, &all))
            .collect(),
    };
    found
        .into_iter()
        .filter(|path| all.contains(path) && seen.insert(*path))
        .map(str::to_owned)
        .collect()
}

/// Where paths overlap, the longest counts.
fn paths_in<'l>(mut line: &'l str, all: &HashSet<&str>) -> Vec<&'l str> {
    let mut found = Vec::new();
    while !line.is_empty() {
        let ends = line.match_indices([' ', ',', ':']).map(|(at, _)| at).chain([line.len()]);
        let ends: Vec<_> = ends.take(MOST_PARTS).collect();
        let path = ends.iter().rev().map(|end| &line[..*end]).find(|path| all.contains(path));
        line = line.get(path.map_or(ends[0], str::len) + 1..).unwrap_or_default();
        found.extend(path);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_a_space_is_not_taken_for_its_first_word() {
        let reply =
            "class A at my notes.py:3\nTests: b.py, my notes.py\n 4: c.py".to_owned().into();
        assert_eq!(
            files_in(&reply, &["my", "my notes.py", "b.py", "c.py"]),
            ["my notes.py", "b.py"]
        );
    }
}
