//! A folder that is open to be read once. On Linux, cap-std would open it a second time for that,
//! which is a twentieth of a first search.

use std::io;

use cap_std::fs::{Dir, FileType};
use deskgate_files::{Place, Root};

pub(crate) struct Folder(Dir);

impl Folder {
    pub fn at(root: &Root, place: &Place) -> io::Result<Self> {
        let dir = root.folder(place)?;
        if cfg!(target_os = "linux") { Self::open(&dir, ".") } else { Ok(Self(dir)) }
    }

    pub fn handle(&self) -> &Dir {
        &self.0
    }
}

#[cfg(target_os = "linux")]
impl Folder {
    /// `name` is a single name, and is not followed if it is a link.
    pub fn open(parent: &Dir, name: &str) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags, openat};
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(openat(parent, name, flags, Mode::empty())?.into()))
    }

    /// Up to `most` names, each with its type where the system tells that.
    pub fn read(self, most: usize) -> io::Result<(Dir, Vec<(String, FileType)>)> {
        use rustix::fs;
        let (mut buffer, mut names) = (Box::new_uninit_slice(32 << 10), Vec::new());
        let mut entries = fs::RawDir::new(&self.0, &mut buffer);
        while names.len() < most
            && let Some(entry) = entries.next().transpose()?
        {
            let kind = match entry.file_type() {
                fs::FileType::RegularFile => FileType::file(),
                fs::FileType::Directory => FileType::dir(),
                _ => FileType::unknown(),
            };
            let name = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | ".."));
            names.extend(name.map(|name| (name.to_owned(), kind)));
        }
        Ok((self.0, names))
    }
}

#[cfg(not(target_os = "linux"))]
impl Folder {
    pub fn open(parent: &Dir, name: &str) -> io::Result<Self> {
        cap_fs_ext::DirExt::open_dir_nofollow(parent, name).map(Self)
    }

    pub fn read(self, most: usize) -> io::Result<(Dir, Vec<(String, FileType)>)> {
        let named = |entry: cap_std::fs::DirEntry| {
            let kind = entry.file_type().unwrap_or(FileType::unknown());
            Some((entry.file_name().into_string().ok()?, kind))
        };
        let names = self.0.entries()?.flatten().filter_map(named).take(most).collect();
        Ok((self.0, names))
    }
}
