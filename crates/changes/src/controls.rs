//! The files that make git run programs, and what git needs in a sandbox.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use git2::{Config, ObjectType, Oid, Repository};

use crate::{git_folder_of, repository::read_small};

/// What in a git folder can make git run a program.
pub const CONTROLS: &[&str] = &["config", "config.worktree", "commondir", "hooks"];
/// What `git init`, `git clone` and `git worktree add` write. `*` is a remote's or a branch's name.
const HARMLESS: &[&str] = &[
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.symlinks",
    "core.precomposeunicode",
    "core.worktree",
    "extensions.objectformat",
    "extensions.refstorage",
    "user.name",
    "user.email",
    "remote.*.url",
    "remote.*.fetch",
    "branch.*.remote",
    "branch.*.merge",
];
/// The owner's settings that shape a commit, and run nothing.
const CARRIED: &[&str] =
    &["user.name", "user.email", "core.autocrlf", "core.eol", "init.defaultBranch", "pull.rebase"];

/// Those that exist for the working tree at `top`, its worktrees and its submodules.
pub fn git_controls(top: &Path) -> BTreeSet<PathBuf> {
    let (link, mut found) = (top.join(".git"), BTreeSet::new());
    found.extend(link.symlink_metadata().is_ok_and(|found| !found.is_dir()).then_some(link));
    git_folder_of(top).inspect(|folder| collect(folder, 0, &mut found));
    found
}

/// Those of `folder`, if git would take it for a repository by itself, as it does when it finds no `.git`.
pub fn bare_controls(folder: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    if folder.join("refs").exists() && folder.join("objects").exists()
        || folder.join("commondir").exists()
    {
        collect(folder, 0, &mut found);
    }
    found
}

fn collect(folder: &Path, depth: usize, found: &mut BTreeSet<PathBuf>) {
    let is_repository = depth == 0 || folder.join("HEAD").exists();
    let names = fs::read_dir(folder).into_iter().flatten().flatten();
    for (entry, name) in names.map(|entry| (entry.path(), entry.file_name())) {
        let leads_on = !is_repository || name == "modules" || name == "worktrees";
        if is_repository && CONTROLS.iter().any(|control| name == *control)
            || leads_on && entry.is_symlink()
        {
            add_with_includes(entry, found);
        } else if leads_on && depth < 16 && entry.is_dir() {
            collect(&entry, depth + 1, found);
        }
    }
}

fn add_with_includes(path: PathBuf, found: &mut BTreeSet<PathBuf>) {
    let includes = path.is_file()
        && fs::read_to_string(&path).is_ok_and(|text| text.to_lowercase().contains("[include"));
    if found.insert(path.clone()) && includes {
        let named = settings(&path).unwrap_or_default().into_iter();
        for (_, value) in
            named.filter(|(name, _)| name.starts_with("include") && name.ends_with(".path"))
        {
            dunce::canonicalize(path.with_file_name(value))
                .into_iter()
                .for_each(|included| add_with_includes(included, found));
        }
    }
}

fn settings(file: &Path) -> Option<Vec<(String, String)>> {
    let mut all = Vec::new();
    let config = Config::open(file).ok()?;
    let add = |entry: &git2::ConfigEntry<'_>| {
        let value = if entry.has_value() { entry.value_bytes() } else { &[] };
        all.push((
            String::from_utf8_lossy(entry.name_bytes()).into_owned(),
            String::from_utf8_lossy(value).into_owned(),
        ));
    };
    config.entries(None).ok()?.for_each(add).ok()?;
    Some(all)
}

/// Whether one of [`git_controls`] is as git makes it for a new repository, and so runs nothing.
/// A `.git` file has to lead to a folder that `is_guarded`.
pub fn is_harmless_control(path: &Path, is_guarded: impl Fn(&Path) -> bool) -> bool {
    let Ok(found) = path.symlink_metadata() else { return true };
    let is_small_file = found.is_file() && found.len() < 1 << 16;
    let is_harmless = |(name, _): &(String, String)| {
        let general = name
            .split_once('.')
            .zip(name.rsplit_once('.'))
            .map(|((first, _), (_, last))| format!("{first}.*.{last}"));
        HARMLESS.iter().any(|known| known == name || Some(*known) == general.as_deref())
    };
    let name = path.file_name().and_then(|name| name.to_str());
    // Elsewhere, these names mean something to other programs.
    let is_in_repository = path.with_file_name("HEAD").exists()
        || path.parent().is_some_and(|folder| folder.ends_with(".git"));
    match name.filter(|name| *name == ".git" || is_in_repository) {
        Some("config") => {
            is_small_file && settings(path).is_some_and(|all| all.iter().all(is_harmless))
        }
        Some("commondir") => {
            let in_worktrees =
                path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("worktrees"));
            is_small_file
                && in_worktrees
                && fs::read_to_string(path).is_ok_and(|text| text.trim() == "../..")
        }
        Some("hooks") => {
            let is_sample =
                |entry: fs::DirEntry| entry.path().extension().is_some_and(|end| end == "sample");
            found.is_dir() && fs::read_dir(path).is_ok_and(|hooks| hooks.flatten().all(is_sample))
        }
        Some(".git") => {
            is_small_file
                && path.parent().and_then(git_folder_of).is_some_and(|folder| is_guarded(&folder))
        }
        _ => false,
    }
}

/// What git needs to know of the owner to commit in the project at `top`.
pub struct GitSetting(Option<Repository>, Option<Config>);

impl GitSetting {
    pub fn of(top: &Path) -> Self {
        let repository =
            git_folder_of(top).and_then(|_| deskgate_platform::open_repository(top).ok());
        let config = repository.as_ref().map_or_else(Config::open_default, Repository::config);
        Self(repository, config.and_then(|mut config| config.snapshot()).ok())
    }

    /// The text of a `.gitconfig`.
    pub fn config(&self) -> String {
        let carry = |name: &str| {
            let (rest, key) = name.rsplit_once('.')?;
            let section = match rest.split_once('.') {
                Some((section, inner)) => format!("{section} {}", quoted(inner)),
                None => rest.to_owned(),
            };
            let config = self.1.as_ref()?;
            // A name with no value counts as true.
            let value = match key {
                "required" => config.get_bool(name).ok()?.to_string(),
                _ => quoted(&config.get_string(name).ok()?),
            };
            Some(format!("[{section}]\n\t{key} = {value}\n"))
        };
        // Without its filter, a file of Git LFS would be committed raw and checked out as a pointer.
        // Another filter's command can hold a password, so git only learns that it may not skip it.
        let mut filters = Vec::new();
        let pattern = r"^filter\.(lfs\.(clean|smudge|process)|.*\.required)$";
        if let Some(entries) = self.1.as_ref().and_then(|all| all.entries(Some(pattern)).ok()) {
            _ = entries.for_each(|entry| filters.extend(entry.name().map(str::to_owned)));
        }
        let names = CARRIED.iter().copied().chain(filters.iter().map(String::as_str));
        // Upkeep in the background would outlive the command.
        names.filter_map(carry).collect::<String>() + "[maintenance]\n\tauto = false\n"
    }

    /// The `.git` files of the repository's worktrees. Git prunes one whose file it cannot see.
    pub fn worktree_links(&self) -> Vec<PathBuf> {
        let Some(common) = self.0.as_ref().map(Repository::commondir) else { return Vec::new() };
        let link = |own: fs::DirEntry| {
            let named = read_small(&own.path().join("gitdir"))?;
            let link = dunce::canonicalize(own.path().join(named.trim())).ok()?;
            // A command can write any path into that file.
            let leads_back = git_folder_of(link.parent()?)? == dunce::canonicalize(common).ok()?;
            (leads_back && link.ends_with(".git") && link.is_file()).then_some(link)
        };
        let all = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        all.filter_map(link).collect()
    }

    /// The owner's own ignore patterns.
    pub fn ignored(&self) -> String {
        let named = self.1.as_ref().and_then(|config| {
            config.open_level(git2::ConfigLevel::Global).ok()?.get_path("core.excludesFile").ok()
        });
        let file =
            named.or_else(|| Some(deskgate_platform::home_dir()?.join(".config/git/ignore")));
        file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default()
    }

    /// Whether the file at `path` is in the last commit, and the repository names no filter for it.
    pub fn can_filter(&self, path: &str) -> bool {
        let look = |git: &Repository| {
            git.head().ok()?.peel_to_tree().ok()?.get_path(Path::new(path)).ok()?;
            Some(
                git.get_attr(Path::new(path), "filter", git2::AttrCheckFlags::default())
                    .ok()?
                    .is_none(),
            )
        };
        self.0.as_ref().and_then(look).unwrap_or(false)
    }

    /// Whether the last commit has the file at `path` just as it is.
    pub fn is_committed(&self, path: &str) -> bool {
        let compare = |git: &Repository| {
            let committed =
                git.head().ok()?.peel_to_tree().ok()?.get_path(Path::new(path)).ok()?.id();
            let file = git.workdir()?.join(path);
            Some(
                committed
                    == Oid::hash_file_ext(ObjectType::Blob, file, git.object_format()).ok()?,
            )
        };
        self.0.as_ref().and_then(compare).unwrap_or(false)
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " "))
}
