//! Log, show and blame, for the project's part of a repository.

use std::{
    collections::HashMap,
    fmt::Write,
    path::Path,
    time::{Duration, Instant},
};

use deskgate_api::{
    Result, bail, error,
    limits::{PAGE_BYTES, PAGE_LINES},
    shorten,
};
use deskgate_files::{Place, Root, text};
use git2::{Commit, DiffFile, DiffOptions, Oid};

use crate::{
    ancestry::Ancestry,
    blame::blame,
    page::{Versions, render},
    repository::{Repo, unreadable},
};

/// A log of a path that seldom changes gives a cursor after this long.
const WALK_TIME: Duration = Duration::from_secs(5);
const BLAME_TIME: Duration = Duration::from_secs(15);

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
        let mut walk = Ancestry::new(&self.repo.git, &self.own, self.commit);
        let (mut lines, mut began, mut index) = (Vec::new(), None, 0);
        while !walk.is_done() {
            let is_wanted = index >= skipped;
            if lines.len() == most
                || is_wanted && began.get_or_insert_with(Instant::now).elapsed() > WALK_TIME
            {
                lines.push(format!("[more: cursor=\"{index}\"]"));
                return Ok(lines.join("\n"));
            }
            lines.extend(walk.step(is_wanted).map_err(unreadable)?.as_ref().map(one_line));
            index += 1;
        }
        let text = match skipped {
            _ if !lines.is_empty() => lines.join("\n"),
            0 if self.own.contains('*') => {
                bail!(InvalidArgument, "path takes no glob. Give one file or folder.")
            }
            0 => "No commit has changed that path.".to_owned(),
            _ => "No earlier commit has changed that path.".to_owned(),
        };
        Ok(text + self.shallow_note())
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
        let blob = |file: DiffFile<'_>| file.exists().then(|| (file.id(), i32::from(file.mode())));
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
        let gone = files.iter().filter(|(_, [_, after])| after.is_none());
        let gone: HashMap<_, _> =
            gone.filter_map(|(path, [before, _])| Some(((*before)?, path.clone()))).collect();
        let read = |entry: Option<(Oid, i32)>| {
            entry.map(|(id, mode)| self.repo.version(id, mode)).transpose()
        };
        let page = render(&heading, files, cursor, true, |_, &[before, after]| {
            let moved_from =
                after.filter(|_| before.is_none()).and_then(|entry| gone.get(&entry).cloned());
            let (before, after) = (read(before)?, read(after)?);
            let moved_from =
                moved_from.filter(|_| after.as_ref().is_some_and(|own| !own.bytes.is_empty()));
            Ok(Versions { before, after, moved_from, notes: Vec::new() })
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
        let blob = entry.map(|entry| entry.id()).ok_or_else(|| {
            error!(NotFound, "Blame needs the path of a file that is in that commit.")
        })?;
        let bytes = self.repo.blob(blob)?;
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
        let last = last.min(first + PAGE_LINES);
        let blamed = blame(
            &self.repo,
            (self.commit, path, blob),
            first..=last,
            Instant::now() + BLAME_TIME,
        )?;
        let (mut page, mut previous) =
            (format!("As committed, lines from {first} of {total}"), None);
        for (number, line) in (1..).zip(content.lines()).skip(first - 1) {
            if number > last || page.len() > PAGE_BYTES - 2000 {
                _ = write!(page, "\n[more: start_line={number}]");
                break;
            }
            let id = blamed.get(&number);
            if previous.replace(id) != Some(id) {
                let commit = id.map(|id| git.find_commit(*id)).transpose().map_err(unreadable)?;
                let late =
                    "[Time ran out for these older lines. Use git blame through execute_shell]";
                _ = write!(page, "\n{}", commit.as_ref().map_or(late.to_owned(), one_line));
            }
            _ = write!(page, "\n{number}\t{}", shorten(line, 500));
        }
        Ok(page + self.shallow_note())
    }

    fn shallow_note(&self) -> &str {
        if self.repo.git.is_shallow() {
            "\n[This clone is shallow: its oldest commit stands for all before it]"
        } else {
            ""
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
