//! A project's folder, held by its handle.

use std::{
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::{
    ambient_authority,
    fs::{Dir, File, Metadata, OpenOptions},
};
use deskgate_api::{
    Error, IoContext, Result, bail, error,
    limits::{EDIT_BYTES, KEPT_BYTES},
    size, unspelled,
};
use serde::{Deserialize, Serialize};

use crate::{guard, name};

pub struct Root {
    dir: Dir,
    path: PathBuf,
    /// Deskgate's own data, which no path may reach.
    hidden: PathBuf,
}

/// Where a path really leads, with no link left in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// Names joined by `/`. Empty for the project's folder itself.
    Inside(String),
    Outside(PathBuf),
}

/// A resolved path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Located {
    pub place: Place,
    /// The name to use with the client, which reveals nothing that it did not send.
    pub shown: String,
}

impl Root {
    /// `path` was canonical when it was registered.
    pub fn open(path: &Path, hidden: &Path) -> Result<Self> {
        let dir = Dir::open_ambient_dir(path, ambient_authority()).map_err(|error| {
            error!(
                Unavailable,
                "The project's folder cannot be opened ({}). The owner has to put it back or \
                 register it again.",
                error.kind()
            )
        })?;
        Ok(Self { dir, path: path.to_owned(), hidden: hidden.to_owned() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn hidden(&self) -> &Path {
        &self.hidden
    }

    /// Resolves a client's path. Leaving the project takes an absolute path or a link, so that it
    /// never happens by a slip in counting `..`.
    pub fn locate(&self, text: &str) -> Result<Located> {
        self.resolve(text, real_path)
    }

    /// As [`Self::locate`], but a link at the end stands for itself.
    pub fn locate_entry(&self, text: &str) -> Result<Located> {
        self.resolve(text, |path| match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if path.is_symlink() => Ok(real_path(parent)?.join(name)),
            _ => real_path(path),
        })
    }

    fn resolve(&self, text: &str, real: fn(&Path) -> io::Result<PathBuf>) -> Result<Located> {
        // Lists spell out such characters as the narrow space in the name of a Mac's screenshot.
        let text = &unspelled(text);
        name::check(text)?;
        let home = text
            .strip_prefix("~/")
            .and_then(|rest| Some(deskgate_platform::home_dir()?.join(rest)));
        let given = home.unwrap_or_else(|| text.into());
        let named = normalise(&self.path.join(&given));
        let named_inside = self.relative(&named);
        if named_inside.is_none() && !given.has_root() {
            bail!(
                OutsideProject,
                "{text} leaves the project. Paths are relative to the project's folder; an \
                 absolute path asks the owner for a file outside it."
            );
        }
        let real = real(&named).map_err(|error| {
            error!(InvalidPath, "{text} cannot be resolved: {error}. Check it with directory_list.")
        })?;
        let text_of = Path::to_string_lossy;
        if guard::is_within(&text_of(&real), &text_of(&self.hidden)) {
            bail!(Refused, "{text} is Deskgate's own data, which no tool can reach.");
        }
        let place = match self.relative(&real) {
            Some(path) => Place::Inside(self.as_listed(path)),
            // These show the memory and environment of processes as files.
            None if ["/proc", "/sys"].iter().any(|system| real.starts_with(system)) => {
                bail!(InvalidPath, "{text} is not an ordinary file. Use execute_shell for it.")
            }
            None => Place::Outside(real),
        };
        let shown = match named_inside {
            Some(path) if path.is_empty() => ".".to_owned(),
            Some(path) => path,
            None => text.to_owned(),
        };
        Ok(Located { place, shown })
    }

    /// The project-relative form of an absolute path that lies inside.
    pub fn relative(&self, path: &Path) -> Option<String> {
        // Past 260 characters, a real path on Windows keeps this prefix.
        let plain = path.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map(Path::new);
        let rest =
            [path].into_iter().chain(plain).find_map(|path| path.strip_prefix(&self.path).ok());
        let rest = rest?.to_str()?;
        Some(if cfg!(windows) { rest.replace('\\', "/") } else { rest.to_owned() })
    }

    /// The entry that `place` leads to by a name in another case, on a drive that ignores case.
    pub fn recased(&self, place: &Place) -> Option<Place> {
        let Place::Inside(path) = place else { return None };
        let real = self.locate_entry(path).ok()?.place;
        (real != *place && real.text().to_lowercase() == path.to_lowercase()).then_some(real)
    }

    pub fn is_miscased(&self, place: &Place) -> bool {
        self.recased(place).is_some()
    }

    /// Linux resolves a path as it was spelled, so only listings give the case that it has on disk.
    fn as_listed(&self, path: String) -> String {
        let exists = |path: &&str| self.path.join(path).symlink_metadata().is_ok();
        let ignores_case = || {
            let found = Path::new(&path).ancestors().filter_map(Path::to_str).find(exists)?;
            let cases = [
                str::to_ascii_uppercase,
                str::to_ascii_lowercase,
                str::to_uppercase,
                str::to_lowercase,
            ];
            Some(exists(&&*cases.iter().map(|case| case(found)).find(|other| other != found)?))
        };
        if !cfg!(target_os = "linux") || ignores_case() != Some(true) {
            return path;
        }
        let mut real = PathBuf::new();
        for name in path.split('/') {
            let entries = std::fs::read_dir(self.path.join(&real)).into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            let alike = names.filter(|own| own.to_lowercase() == name.to_lowercase());
            // Two folders can differ in case where it counts.
            let leads_there = self.path.join(&real).join(name).symlink_metadata().is_ok();
            let listed = alike.max_by_key(|own| own == name).filter(|_| leads_there);
            real.push(listed.as_deref().unwrap_or(name));
        }
        real.to_string_lossy().into_owned()
    }

    pub fn place_of(&self, absolute: &Path) -> Place {
        self.relative(absolute)
            .map_or_else(|| Place::Outside(absolute.components().collect()), Place::Inside)
    }

    pub fn absolute(&self, place: &Place) -> PathBuf {
        match place {
            Place::Inside(path) => normalise(&self.path.join(path)),
            Place::Outside(path) => path.clone(),
        }
    }

    /// A root that holds `place`, and the place's path in it.
    pub fn around(&self, at: &Located) -> Result<(Root, String)> {
        let hidden = self.hidden.clone();
        let Place::Outside(path) = &at.place else {
            let dir = self.dir.try_clone().about(&at.shown)?;
            return Ok((Root { dir, path: self.path.clone(), hidden }, at.place.text()));
        };
        if let Ok(dir) = self.folder(&at.place) {
            return Ok((Root { dir, path: path.clone(), hidden }, String::new()));
        }
        let (dir, name) = self.parent(&at.place).about(&at.shown)?;
        Ok((Root { dir, path: path.parent().unwrap_or(path).to_owned(), hidden }, name))
    }

    /// Opens a folder without following a link.
    pub fn folder(&self, place: &Place) -> io::Result<Dir> {
        let (base, names) = self.base(place)?;
        descend(base.as_ref().unwrap_or(&self.dir), &names)
    }

    /// Opens the folder that holds `place`, and gives the name in it.
    pub fn parent(&self, place: &Place) -> io::Result<(Dir, String)> {
        let (base, mut names) = self.base(place)?;
        let name = names.pop().unwrap_or(".").to_owned();
        Ok((descend(base.as_ref().unwrap_or(&self.dir), &names)?, name))
    }

    pub fn metadata(&self, place: &Place) -> io::Result<Metadata> {
        let (dir, name) = self.parent(place)?;
        dir.symlink_metadata(name)
    }

    /// Opens an ordinary file for reading.
    pub fn open_file(&self, at: &Located) -> Result<(File, Metadata)> {
        self.open_place(&at.place).map_err(|error| self.explain(at, &error))
    }

    pub(crate) fn open_place(&self, place: &Place) -> io::Result<(File, Metadata)> {
        self.parent(place).and_then(|(dir, name)| open_in(&dir, &name))
    }

    /// Reads a whole file that is small enough to edit.
    pub fn read(&self, at: &Located) -> Result<Vec<u8>> {
        let (file, metadata) = self.open_file(at)?;
        if metadata.len() > EDIT_BYTES as u64 {
            let (shown, limit) = (&at.shown, size(EDIT_BYTES as u64));
            bail!(TooLarge, "{shown} is larger than {limit}. Change it with execute_shell.");
        }
        read_to_end(file, &metadata).about(&at.shown)
    }

    /// Says why `at` could not be opened, and what to try.
    pub fn explain(&self, at: &Located, error: &io::Error) -> Error {
        let shown = &at.shown;
        match self.metadata(&at.place) {
            Ok(found) if found.is_dir() => {
                error!(InvalidPath, "{shown} is a folder. Use directory_list to see what is in it.")
            }
            Ok(found) if !found.is_file() => {
                error!(InvalidPath, "{shown} is not an ordinary file.")
            }
            Err(_) if is_absent(error) => match self.similar_name(&at.place) {
                Some(name) => error!(NotFound, "{shown} does not exist. Did you mean {name}?"),
                None => {
                    error!(NotFound, "{shown} does not exist. Find it with directory_list.")
                }
            },
            _ => Error::io(shown, error),
        }
    }

    /// Only inside the project, where the client may list folders.
    fn similar_name(&self, place: &Place) -> Option<String> {
        let Place::Inside(path) = place else { return None };
        let (dir, name) = self.parent(place).ok()?;
        let entries = dir.entries().ok()?.take(2000).flatten();
        let names: Vec<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let close = similar::get_close_matches(&*name, &names, 1, 0.75).pop()?;
        Some(format!("{}{close}", path.strip_suffix(&name)?))
    }

    /// The handle to start from when it is not the project's, and the names below it.
    fn base<'p>(&self, place: &'p Place) -> io::Result<(Option<Dir>, Vec<&'p str>)> {
        match place {
            Place::Inside(path) => {
                Ok((None, path.split('/').filter(|name| !name.is_empty()).collect()))
            }
            Place::Outside(path) => {
                let top = path.ancestors().last().unwrap_or(path);
                let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
                let names = names.map(|name| name.as_os_str().to_str()).collect::<Option<_>>();
                let dir = Dir::open_ambient_dir(top, ambient_authority())?;
                Ok((Some(dir), names.ok_or(io::ErrorKind::InvalidFilename)?))
            }
        }
    }
}

impl Place {
    /// The real path, for policy and for the owner.
    pub fn text(&self) -> String {
        match self {
            Place::Inside(path) => path.clone(),
            Place::Outside(path) => path.to_string_lossy().into_owned(),
        }
    }
}

impl Located {
    /// Both the name and the real target count, so that a link disguises neither.
    pub fn is_secret(&self) -> bool {
        guard::is_secret(&self.shown) || guard::is_secret(&self.place.text())
    }

    pub fn is_protected(&self) -> bool {
        guard::is_protected(&self.shown) || guard::is_protected(&self.place.text())
    }
}

/// Opens an ordinary file in `dir`. It neither follows a link nor waits on a pipe.
pub fn open_in(dir: &Dir, name: &str) -> io::Result<(File, Metadata)> {
    let file = dir
        .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not an ordinary file"));
    }
    Ok((file, metadata))
}

/// Stops one byte past the limit on what is held, however fast the file grows.
pub(crate) fn read_to_end(file: File, metadata: &Metadata) -> io::Result<Vec<u8>> {
    let limit = KEPT_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(limit.min(metadata.len() + 1) as usize);
    file.into_std().take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn descend(base: &Dir, names: &[&str]) -> io::Result<Dir> {
    // Linux can take all the steps in one call. When that fails, the single steps tell why.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
        let (flags, resolve) = (
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS,
        );
        if names.len() > 1
            && let Ok(folder) = openat2(base, names.join("/"), flags, Mode::empty(), resolve)
        {
            return Ok(folder.into());
        }
    }
    let step = |dir: &Dir, name: &str| dir.open_dir_nofollow(name);
    match names {
        [] => base.try_clone(),
        [first, rest @ ..] => {
            rest.iter().try_fold(step(base, first)?, |dir, name| step(&dir, name))
        }
    }
}

fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            Component::CurDir => {}
            _ => normal.push(part),
        }
    }
    normal
}

/// Whether `error` says that nothing is at the path, as it also does when a file is in the way.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Follows every link in `path`, which is in normal form. Its last names need not exist yet.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    // Linux can tell in one call that there is none, where resolving takes one for each name.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        if openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok() {
            return Ok(path.to_owned());
        }
    }
    for ancestor in path.ancestors() {
        match dunce::canonicalize(ancestor) {
            Ok(mut real) => {
                real.extend(path.components().skip(ancestor.components().count()));
                return Ok(real);
            }
            Err(error) if !is_absent(&error) => return Err(error),
            Err(_) if ancestor.is_symlink() => {
                return Err(io::Error::other("a link in it is broken"));
            }
            Err(_) => {}
        }
    }
    Err(io::ErrorKind::NotFound.into())
}

#[cfg(test)]
#[cfg(unix)]
mod tests;
