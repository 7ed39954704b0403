//! Log, show and blame, for the project's part of a repository.

use std::{
    fmt::Write,
    path::Path,
    time::{Duration, Instant},
};

use deskgate_api::{Result, bail, error, limits::PAGE_BYTES, shorten};
use deskgate_files::{Place, Root, text};
use git2::{BlameOptions, Commit, DiffFile, DiffOptions, FileMode, Oid};

use crate::{
    page::render,
    repository::{Repo, unreadable},
};

/// A log of a path that seldom changes gives a cursor after this long.
const WALK_TIME: Duration = Duration::from_secs(5);

/// A path of the project in its repository, as of one commit.
pub struct Subject<'a> {
    root: &'a Root,
    repo: Repo,
    /// The repository's name for the path.
    own: String,
    commit: Oid,
}

impl<'a> Subject<'a> {
    pub fn find(root: &'a Root, path: &str, revision: Option<&str>) -> Result<Self> {
        let absolute = root.absolute(&Place::Inside(path.to_owned()));
        let Some(repo) = Repo::holding(&absolute)? else {
            bail!(
                NotFound,
                "No git repository holds that path. If the project has several, set path to one of them."
            );
        };
        let revision = revision.unwrap_or("HEAD");
        // Only a commit will do: any other object could be a secret or outside file.
        let commit = repo
            .git
            .revparse_single(revision)
            .and_then(|object| object.peel_to_commit())
            .map(|commit| commit.id());
        let commit = commit.map_err(|_| {
            error!(
                NotFound,
                "There is no commit {:?}. Give a branch, a tag or an id from the log.",
                shorten(revision, 80)
            )
        })?;
        Ok(Self { root, own: repo.own_path(&absolute), repo, commit })
    }

    /// `cursor` is how many commits earlier pages looked at.
    pub fn log(&self, most: usize, cursor: Option<&str>) -> Result<String> {
        let skipped = cursor.and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
        let mut walk = self.repo.git.revwalk().map_err(unreadable)?;
        walk.push(self.commit).map_err(unreadable)?;
        let (mut lines, mut began) = (Vec::new(), None);
        for (index, id) in walk.enumerate().skip(skipped) {
            if lines.len() == most || began.get_or_insert_with(Instant::now).elapsed() > WALK_TIME {
                lines.push(format!("[more: cursor=\"{index}\"]"));
                break;
            }
            let commit = id.and_then(|id| self.repo.git.find_commit(id)).map_err(unreadable)?;
            lines.extend(self.is_touched_by(&commit).then(|| one_line(&commit)));
        }
        Ok(if lines.is_empty() {
            "No commit has changed that path.".to_owned()
        } else {
            lines.join("\n")
        })
    }

    pub fn show(&self, cursor: Option<&str>) -> Result<String> {
        let git = &self.repo.git;
        let commit = git.find_commit(self.commit).map_err(unreadable)?;
        let mut options = DiffOptions::new();
        if !self.own.is_empty() {
            options.disable_pathspec_match(true).pathspec(&self.own).map_err(unreadable)?;
        }
        let [before, after] =
            [commit.parent(0).and_then(|parent| parent.tree()).ok(), commit.tree().ok()];
        let changes = git
            .diff_tree_to_tree(before.as_ref(), after.as_ref(), Some(&mut options))
            .map_err(unreadable)?;
        let blob = |file: DiffFile<'_>| {
            (file.exists() && file.mode() != FileMode::Commit).then(|| file.id())
        };
        let files = changes.deltas().filter_map(|delta| {
            Some((
                self.repo.project_path(self.root, delta.new_file().path()?)?,
                [blob(delta.old_file()), blob(delta.new_file())],
            ))
        });
        let files: Vec<_> = files.collect();
        if files.is_empty() && !self.own.is_empty() {
            return Ok("That commit changes nothing at this path.".to_owned());
        }
        let body = String::from_utf8_lossy(commit.body_bytes().unwrap_or_default());
        let heading = format!("{}\n{}\nChanges", one_line(&commit), shorten(&body, 4000))
            .replace("\n\nChanges", "\nChanges");
        let read = |id: Option<Oid>| id.map(|id| self.repo.blob(id)).transpose();
        let page = render(&heading, files, cursor, true, |_, [before, after]| {
            Ok((read(*before)?, read(*after)?))
        });
        Ok(page.text + page.cut.as_deref().unwrap_or_default())
    }

    pub fn blame(&self, first: usize, most: usize) -> Result<String> {
        let (git, path) = (&self.repo.git, Path::new(&self.own));
        let entry = git
            .find_commit(self.commit)
            .ok()
            .and_then(|commit| commit.tree().ok()?.get_path(path).ok());
        let entry = entry.filter(|entry| entry.kind() == Some(git2::ObjectType::Blob));
        let bytes = self.repo.blob(
            entry
                .ok_or_else(|| {
                    error!(NotFound, "Blame needs the path of a file that is in that commit.")
                })?
                .id(),
        )?;
        let content =
            text::decode(&bytes).ok_or_else(|| error!(Encoding, "That is a binary file."))?.content;
        let total = content.lines().count();
        if first > total {
            bail!(
                InvalidArgument,
                "The committed file has {total} lines. Use a smaller start_line."
            );
        }
        let last = total.min(first.saturating_add(most - 1));
        let mut options = BlameOptions::new();
        let blame = git
            .blame_file(
                path,
                Some(options.newest_commit(self.commit).min_line(first).max_line(last)),
            )
            .map_err(unreadable)?;
        let (mut page, mut previous) =
            (format!("As committed, lines from {first} of {total}"), None);
        for (number, line) in (1..).zip(content.lines()).skip(first - 1) {
            if number > last || page.len() > PAGE_BYTES - 2000 {
                _ = write!(page, "\n[more: start_line={number}]");
                break;
            }
            let id = blame.get_line(number).map(|hunk| hunk.final_commit_id());
            if let Some(commit) =
                id.filter(|_| id != previous).and_then(|id| git.find_commit(id).ok())
            {
                _ = write!(page, "\n{}", one_line(&commit));
            }
            previous = id;
            _ = write!(page, "\n{number}\t{}", shorten(line, 500));
        }
        Ok(page)
    }

    fn is_touched_by(&self, commit: &Commit<'_>) -> bool {
        let version = |commit: &Commit<'_>| {
            commit
                .tree()
                .ok()?
                .get_path(Path::new(&self.own))
                .ok()
                .map(|entry| (entry.id(), entry.filemode()))
        };
        let own = || version(commit);
        self.own.is_empty()
            || if commit.parent_count() == 0 {
                own().is_some()
            } else {
                commit.parents().all(|parent| version(&parent) != own())
            }
    }
}

fn one_line(commit: &Commit<'_>) -> String {
    let author = commit.author();
    let local = author.when().seconds() + i64::from(author.when().offset_minutes()) * 60;
    let date = jiff::Timestamp::from_second(local).unwrap_or_default().strftime("%F");
    let [name, subject] = [author.name_bytes(), commit.summary_bytes().unwrap_or_default()]
        .map(String::from_utf8_lossy);
    format!(
        "{:.10} {date} {}: {}",
        commit.id().to_string(),
        shorten(&name, 40),
        shorten(&subject, 160)
    )
}
