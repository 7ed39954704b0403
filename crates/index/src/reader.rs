//! Reads many files of a project, and keeps open the folder of the last one.

use std::{
    borrow::Cow,
    io::{self, Read, Seek},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use cap_std::fs::{Dir, File, Metadata};
use deskgate_files::{Place, Root, open_in, text};
use serde::{Deserialize, Serialize};

use crate::scan::split_name;

/// File times are coarse, so a second change within this long could leave them as they are.
const SETTLING: Duration = Duration::from_secs(2);
pub(crate) const PIECE_BYTES: usize = 128 << 10;

pub struct Reader<'r> {
    root: &'r Root,
    folder: Option<(String, Dir)>,
    bytes: Vec<u8>,
}

/// Changes whenever its file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64);

impl<'r> Reader<'r> {
    pub fn new(root: &'r Root) -> Self {
        Self { root, folder: None, bytes: Vec::new() }
    }

    pub(crate) fn open(&mut self, path: &str) -> io::Result<(File, Metadata)> {
        let (folder, name) = self.parent(path)?;
        open_in(folder, name)
    }

    /// The text with LF line endings. `None` for a binary file.
    pub(crate) fn read(
        &mut self,
        mut file: File,
        found: &Metadata,
    ) -> io::Result<Option<Cow<'_, str>>> {
        // Unlike `read_to_end`, this takes one call to the system.
        let (length, mut filled) = (found.len() as usize, 0);
        let bytes = self.room(length);
        while filled < length {
            match file.read(&mut bytes[filled..]) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => filled += read?,
            }
        }
        Ok(text::decode(&bytes[..filled]).map(text::Text::into_lines))
    }

    /// Whether `test` holds for some piece of the undecoded file. Pieces overlap by `overlap` bytes,
    /// and stay in the processor's cache. If it holds, the file is left at its start. Of a binary
    /// file, only the first piece is read.
    pub(crate) fn any_piece(
        &mut self,
        mut file: &File,
        found: &Metadata,
        overlap: usize,
        test: impl Fn(&[u8]) -> bool,
    ) -> io::Result<bool> {
        let piece = self.room(PIECE_BYTES.min(found.len() as usize) + overlap);
        let (mut left, mut kept) = (found.len() as usize, 0);
        while left > 0 {
            let read = file.read(&mut piece[kept..])?;
            let end = kept + read;
            if left == found.len() as usize && left > end && text::is_binary(&piece[..end]) {
                break;
            }
            if test(&piece[..end]) {
                return file.rewind().map(|()| true);
            }
            (left, kept) =
                (if read == 0 { 0 } else { left.saturating_sub(read) }, overlap.min(end));
            piece.copy_within(end - kept..end, 0);
        }
        Ok(false)
    }

    /// `None` for a file that is unreadable, binary or over `most` bytes.
    pub fn text(&mut self, path: &str, most: usize) -> Option<Cow<'_, str>> {
        let (file, found) = self.open(path).ok().filter(|(_, found)| found.len() <= most as u64)?;
        self.read(file, &found).ok()?
    }

    pub fn metadata(&mut self, path: &str) -> Option<Metadata> {
        self.parent(path).and_then(|(folder, name)| folder.symlink_metadata(name)).ok()
    }

    fn room(&mut self, length: usize) -> &mut [u8] {
        if self.bytes.len() < length {
            self.bytes.resize(length, 0);
        }
        &mut self.bytes[..length]
    }

    fn parent<'p>(&mut self, path: &'p str) -> io::Result<(&Dir, &'p str)> {
        let (parent, name) = split_name(path);
        self.folder.take_if(|(open, _)| open != parent);
        let (_, folder) = match &mut self.folder {
            Some(open) => open,
            none => none
                .insert((parent.to_owned(), self.root.folder(&Place::Inside(parent.to_owned()))?)),
        };
        Ok((folder, name))
    }
}

impl Stamp {
    /// `None` while the file has changed too recently to tell.
    pub(crate) fn of(found: &Metadata) -> Option<Self> {
        let modified = found.modified().ok()?.into_std().duration_since(UNIX_EPOCH).ok()?;
        #[cfg(unix)]
        let (changed, identity) = {
            use cap_std::fs::MetadataExt;
            (Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec() as u32), found.ino())
        };
        #[cfg(windows)]
        let (changed, identity) = (modified, cap_std::fs::MetadataExt::creation_time(found));
        let numbers =
            [found.len(), modified.as_nanos() as u64, changed.as_nanos() as u64, identity];
        let is_settled = SystemTime::now() > UNIX_EPOCH + changed + SETTLING;
        is_settled
            .then(|| Self(xxhash_rust::xxh3::xxh3_64(numbers.map(u64::to_le_bytes).as_flattened())))
    }
}
