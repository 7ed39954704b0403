//! The commit that last changed each line. libgit2's own blame compares whole trees at each commit,
//! cannot be stopped, and misreads a clone that lacks earlier versions.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    time::Instant,
};

use deskgate_api::{Result, bail};
use deskgate_files::text;
use git2::{Commit, DiffFindOptions, DiffOptions, Oid, Patch};

use crate::{
    ancestry::entry,
    repository::{Repo, unreadable},
};

/// The bit that the modes of these have, and those of files and links do not.
const FOLDER_OR_SUBMODULE: i32 = 0o40000;

/// A line's number in the newest version, and in the version at hand. Both start at 1.
type Line = (usize, usize);

/// A version of the file. The newest comes last in their order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    time: i64,
    commit: Oid,
    path: PathBuf,
    blob: Oid,
}

/// By line number. A line is left out if `deadline` passes first.
pub(crate) fn blame(
    repo: &Repo,
    (commit, path, blob): (Oid, &Path, Oid),
    numbers: impl Iterator<Item = usize>,
    deadline: Instant,
) -> Result<HashMap<usize, Oid>> {
    let newest = Version { time: 0, commit, path: path.to_owned(), blob };
    let mut waiting = BTreeMap::from([(newest, Vec::from_iter(numbers.map(|own| (own, own))))]);
    let mut found = HashMap::new();
    while let Some((version, mut lines)) = waiting.pop_last().filter(|_| Instant::now() < deadline)
    {
        let mut earlier = earlier_versions(repo, &version).map_err(unreadable)?;
        // The file came whole from such a parent, so the others gave it nothing.
        earlier.sort_by_key(|earlier| earlier.blob != version.blob);
        for earlier in earlier {
            let passed = unchanged(repo, earlier.blob, version.blob, &mut lines)?;
            if !passed.is_empty() {
                waiting.entry(earlier).or_default().extend(passed);
            }
        }
        found.extend(lines.into_iter().map(|(number, _)| (number, version.commit)));
    }
    Ok(found)
}

/// One for each parent that has the file, under this name or another.
fn earlier_versions(repo: &Repo, version: &Version) -> Result<Vec<Version>, git2::Error> {
    let commit = repo.git.find_commit(version.commit)?;
    let renamed = |parent: &Commit<'_>| {
        let trees = (parent.tree()?, commit.tree()?);
        let mut diff = repo.git.diff_tree_to_tree(Some(&trees.0), Some(&trees.1), None)?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        let own = diff.deltas().find(|delta| delta.new_file().path() == Some(&version.path));
        let old = own.map(|delta| delta.old_file()).filter(git2::DiffFile::exists);
        Ok::<_, git2::Error>(old.and_then(|old| Some((old.path()?.to_owned(), old.id()))))
    };
    let mut all = Vec::new();
    let parents: Vec<_> = commit
        .parents()
        .map(|own| Ok((entry(&own, &version.path)?, own)))
        .collect::<Result<_, git2::Error>>()?;
    let has_same = parents.iter().any(|(own, _)| own.is_some_and(|(blob, _)| blob == version.blob));
    for (own, parent) in parents {
        let file = match own.filter(|(_, mode)| mode & FOLDER_OR_SUBMODULE == 0) {
            Some((blob, _)) => Some((version.path.clone(), blob)),
            None if has_same => None,
            None => renamed(&parent)?,
        };
        let (time, commit) = (parent.time().seconds(), parent.id());
        all.extend(file.map(|(path, blob)| Version { time, commit, path, blob }));
    }
    Ok(all)
}

/// Takes from `lines` those that `before` has too, and numbers them as it does.
fn unchanged(repo: &Repo, before: Oid, after: Oid, lines: &mut Vec<Line>) -> Result<Vec<Line>> {
    if before == after || lines.is_empty() {
        return Ok(std::mem::take(lines));
    }
    if !repo.git.odb().map_err(unreadable)?.exists(before) {
        bail!(
            Unavailable,
            "This clone lacks earlier versions of the file. Use git blame through execute_shell, which can fetch them."
        );
    }
    let bytes = [repo.blob(before)?, repo.blob(after)?];
    let [old, new] =
        bytes.each_ref().map(|bytes| text::decode(bytes).map_or_default(|own| own.content));
    let mut options = DiffOptions::new();
    options.context_lines(0).indent_heuristic(true).force_text(true);
    let patch = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))
        .map_err(unreadable)?;
    // Each hunk's new lines, and the old line that follows it.
    let mut hunks = Vec::new();
    for index in 0..patch.num_hunks() {
        let (hunk, _) = patch.hunk(index).map_err(unreadable)?;
        let end = |start: u32, length: u32| (start + length.max(1)) as usize;
        let new_end = end(hunk.new_start(), hunk.new_lines());
        hunks.push((
            new_end - hunk.new_lines() as usize..new_end,
            end(hunk.old_start(), hunk.old_lines()),
        ));
    }
    let mut passed = Vec::new();
    lines.retain(|&(number, here)| {
        let there = match hunks[..hunks.partition_point(|(new, _)| new.start <= here)].last() {
            Some((new, old_end)) => here.checked_sub(new.end).map(|past| old_end + past),
            None => Some(here),
        };
        passed.extend(there.map(|there| (number, there)));
        there.is_none()
    });
    Ok(passed)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn lines_are_left_out_once_time_is_up() {
        let temp = tempfile::tempdir().unwrap();
        let git = git2::Repository::init(temp.path()).unwrap();
        let (blob, mut top) = (git.blob(b"a\n").unwrap(), git.treebuilder(None).unwrap());
        top.insert("a", blob, 0o100644).unwrap();
        let tree = git.find_tree(top.write().unwrap()).unwrap();
        let author = git2::Signature::now("Test", "test@example.com").unwrap();
        let commit = git.commit(None, &author, &author, "Start", &tree, &[]).unwrap();
        let repo = Repo::holding(temp.path()).unwrap().unwrap();
        let within =
            |time| blame(&repo, (commit, Path::new("a"), blob), 1..2, Instant::now() + time);
        assert_eq!(within(Duration::from_secs(600)), Ok([(1, commit)].into()));
        assert_eq!(within(Duration::ZERO), Ok([].into()));
    }
}
