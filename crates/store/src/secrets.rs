//! Credentials that Deskgate has to present to others, and so cannot keep as a hash.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use deskgate_api::{Error, IoContext, Result, error};
use deskgate_platform::{DataDir, create_private_dir};
use keyring_core::{CredentialStore, Entry};

/// The system's keyring, or owner-only files where there is none. A keyring that exists but is
/// locked is an error, and never a reason to write a file.
#[derive(Clone)]
pub struct Secrets {
    folder: PathBuf,
    tag: String,
}

impl Secrets {
    pub fn new(data: &DataDir) -> Self {
        Self { folder: data.join("secrets"), tag: data.tag() }
    }

    pub fn has_keyring() -> bool {
        connect().is_ok()
    }

    /// Whether any secret is kept in a file.
    pub fn uses_files(&self) -> bool {
        fs::read_dir(&self.folder).is_ok_and(|mut files| files.next().is_some())
    }

    pub fn get(&self, name: &str) -> Result<Option<String>> {
        // A file is always the newer copy, because saving to the keyring removes it.
        match fs::read_to_string(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            read => return read.map(Some).about("the secrets folder"),
        }
        match self.entry(name).and_then(|entry| entry.get_password()) {
            Ok(secret) => Ok(Some(secret)),
            Err(keyring_core::Error::NoEntry | keyring_core::Error::NoDefaultStore) => Ok(None),
            Err(error) => Err(locked(error)),
        }
    }

    pub fn set(&self, name: &str, secret: &str) -> Result<()> {
        if !Self::has_keyring() {
            return self.write_file(name, secret).about("the secrets folder");
        }
        self.entry(name).and_then(|entry| entry.set_password(secret)).map_err(locked)?;
        _ = fs::remove_file(self.folder.join(name));
        Ok(())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        _ = fs::remove_file(self.folder.join(name));
        match self.entry(name).and_then(|entry| entry.delete_credential()) {
            Ok(()) | Err(keyring_core::Error::NoEntry | keyring_core::Error::NoDefaultStore) => {
                Ok(())
            }
            Err(error) => Err(locked(error)),
        }
    }

    fn write_file(&self, name: &str, secret: &str) -> io::Result<()> {
        create_private_dir(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(secret.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.folder.join(name))?;
        Ok(())
    }

    fn entry(&self, name: &str) -> keyring_core::Result<Entry> {
        connect()?.build("Deskgate", &format!("{name} ({})", self.tag), None)
    }
}

/// Anew for each use, since at sign-in the keyring can start after Deskgate, or be replaced.
fn connect() -> keyring_core::Result<Arc<CredentialStore>> {
    #[cfg(target_os = "macos")]
    use apple_native_keyring_store::keychain::Store;
    #[cfg(windows)]
    use windows_native_keyring_store::Store;
    #[cfg(target_os = "linux")]
    use zbus_secret_service_keyring_store::Store;
    Ok(Store::new().map_err(|_| keyring_core::Error::NoDefaultStore)?)
}

fn locked(error: keyring_core::Error) -> Error {
    error!(Unavailable, "The system's keyring refused ({error}). Unlock it and try again.")
}
