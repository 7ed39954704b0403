//! The folder that holds Deskgate's state, and the lock that gives it to one process.

use parking_lot::Mutex;
use std::{
    fs::{self, File, TryLockError},
    io,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::sha256_hex;

#[derive(Clone, Debug)]
pub struct DataDir {
    path: PathBuf,
    /// The lock file that this process took last.
    taken: Arc<Mutex<Option<FileId>>>,
}

type FileId = (u64, u64);

impl DataDir {
    /// Opens `DESKGATE_HOME`, or else the system's place for an application's local data.
    pub fn locate() -> io::Result<Self> {
        let chosen = std::env::var_os("DESKGATE_HOME").filter(|path| !path.is_empty());
        let usual = || Some(directories::BaseDirs::new()?.data_local_dir().join("deskgate"));
        let path = chosen.map(PathBuf::from).or_else(usual);
        Self::open(&path.ok_or_else(|| io::Error::other("no home folder; set DESKGATE_HOME"))?)
    }

    /// Creates the folder if need be, and makes it private to this user.
    pub fn open(path: &Path) -> io::Result<Self> {
        create_private_dir(path)?;
        Ok(Self { path: dunce::canonicalize(path)?, taken: Arc::default() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Tells this folder from others wherever names are shared, as in the keyring.
    pub fn tag(&self) -> String {
        sha256_hex(self.path.as_os_str().as_encoded_bytes())[..12].to_owned()
    }

    /// Takes the folder until the file is dropped or the process ends. `None` while another
    /// process has it.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        let file =
            File::options().create(true).write(true).truncate(false).open(self.join("lock"))?;
        match file.try_lock() {
            Ok(()) => {
                *self.taken.lock() = id_of(&file.metadata()?);
                _ = (&file).write_all(format!("{:<10}", std::process::id()).as_bytes());
                Ok(Some(file))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The process that took the folder last, where the system lets a locked file be read.
    pub fn holder(&self) -> Option<u32> {
        std::fs::read_to_string(self.join("lock")).ok()?.trim().parse().ok()
    }

    /// Whether the folder was removed or replaced after this process took it. The owner's commands
    /// then cannot reach this process.
    pub fn is_lost(&self) -> bool {
        let taken = *self.taken.lock();
        taken.is_some()
            && match self.join("lock").metadata() {
                Ok(found) => id_of(&found) != taken,
                Err(error) => error.kind() == io::ErrorKind::NotFound,
            }
    }
}

#[cfg(unix)]
fn id_of(file: &std::fs::Metadata) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

/// A folder with an open database cannot be removed there.
#[cfg(windows)]
fn id_of(_: &std::fs::Metadata) -> Option<FileId> {
    None
}

pub fn home_dir() -> Option<PathBuf> {
    let named = directories::BaseDirs::new().map(|folders| folders.home_dir().to_owned());
    dunce::canonicalize(named.filter(|home| home.is_absolute()).or_else(accounts_home)?).ok()
}

/// The home folder that the system has on record, whatever `HOME` says.
fn accounts_home() -> Option<PathBuf> {
    #[cfg(unix)]
    return nix::unistd::User::from_uid(nix::unistd::getuid()).ok()?.map(|user| user.dir);
    #[cfg(windows)]
    return None;
}

/// Creates a folder that only this user can enter, and refuses one that belongs to another.
#[cfg(unix)]
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let user = rustix::process::geteuid().as_raw();
    let metadata = fs::metadata(path)?;
    if metadata.uid() != user || fs::symlink_metadata(path)?.uid() != user {
        return Err(io::Error::other(format!("{} belongs to another user", path.display())));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Creates a folder. It inherits its parent's access list, which is private in a user's profile.
#[cfg(windows)]
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_holder_at_a_time() {
        let temp = tempfile::tempdir().unwrap();
        let data = DataDir::open(temp.path()).unwrap();
        let held = data.try_lock().unwrap();
        assert!(held.is_some());
        assert!(data.try_lock().unwrap().is_none());
        drop(held);
        assert!(data.try_lock().unwrap().is_some());
    }

    #[cfg(unix)]
    #[test]
    fn an_open_folder_is_made_private() {
        use std::os::unix::fs::PermissionsExt;
        let temp = tempfile::tempdir().unwrap();
        fs::set_permissions(temp.path(), fs::Permissions::from_mode(0o755)).unwrap();
        DataDir::open(temp.path()).unwrap();
        assert_eq!(fs::metadata(temp.path()).unwrap().permissions().mode() & 0o777, 0o700);
    }
}
