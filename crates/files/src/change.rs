//! A planned change to one file, and putting it on the disk in one step.

use std::io::{self, Write};

use cap_std::fs::{Dir, Metadata, OpenOptions};
use deskgate_api::{Code, FileDiff, IoContext, Result, bail};
use deskgate_platform::{random_id, sha256_hex};
use serde::{Deserialize, Serialize};

use crate::{Located, Root, diff};

#[derive(Serialize, Deserialize)]
pub struct FileChange {
    pub at: Located,
    /// The hash that the file must still have, or `None` if it must still not exist.
    base: Option<String>,
    /// For the preview, which is made before the change is stored.
    #[serde(skip)]
    before: Option<Vec<u8>>,
    #[serde(with = "base64")]
    pub after: Vec<u8>,
}

impl FileChange {
    pub fn new(at: Located, before: Option<Vec<u8>>, after: Vec<u8>) -> Self {
        Self { at, base: before.as_ref().map(sha256_hex), before, after }
    }

    pub fn is_new(&self) -> bool {
        self.base.is_none()
    }

    /// The diff, under the file's real path.
    pub fn diff(&self) -> FileDiff {
        diff(&self.at.place.text(), self.before.as_deref(), Some(&self.after))
    }

    /// Writes a new file beside the old one and renames it into place, so that a crash or a full
    /// disk leaves one version whole.
    pub fn apply(&self, root: &Root) -> Result<()> {
        let shown = &self.at.shown;
        let (dir, name) = root.parent(&self.at.place, self.is_new()).about(shown)?;
        let old = dir.symlink_metadata(&name).ok();
        let temporary = format!(".{}.tmp", random_id("deskgate"));
        let result = stage(&dir, &temporary, &self.after, old.as_ref())
            .about(shown)
            .and_then(|()| self.check_base(root))
            .and_then(|()| dir.rename(&temporary, &dir, &name).about(shown));
        if result.is_err() {
            _ = dir.remove_file(&temporary);
        }
        result
    }

    fn check_base(&self, root: &Root) -> Result<()> {
        let found = match root.read(&self.at) {
            Err(error) if error.code == Code::NotFound => None,
            read => Some(sha256_hex(read?)),
        };
        if found != self.base {
            let shown = &self.at.shown;
            bail!(
                Stale,
                "{shown} changed after this was planned. Read it again, then repeat the edit."
            );
        }
        Ok(())
    }
}

/// Creates `name` with `content` and with the owner and permissions of `like`, and flushes it.
fn stage(dir: &Dir, name: &str, content: &[u8], like: Option<&Metadata>) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    if like.is_some() {
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let mut file = dir.open_with(name, options.write(true).create_new(true))?;
    file.write_all(content)?;
    if let Some(like) = like {
        #[cfg(unix)]
        {
            use cap_std::fs::MetadataExt;
            // Only root may give a file away, and for others the owner is right already.
            _ = std::os::unix::fs::fchown(&file, Some(like.uid()), Some(like.gid()));
        }
        file.set_permissions(like.permissions())?;
    }
    file.sync_data()
}

mod base64 {
    use data_encoding::BASE64;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64.decode(String::deserialize(deserializer)?.as_bytes()).map_err(Error::custom)
    }
}
