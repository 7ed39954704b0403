//! The server's log: what went wrong that no reply could say. It never holds a call's content.

use std::{
    fmt::Arguments,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::DataDir;

/// Set for a program whose standard error is the log already.
pub const REDIRECTED: &str = "DESKGATE_LOGGED";
const MOST_BYTES: u64 = 1 << 20;

static FILE: OnceLock<PathBuf> = OnceLock::new();

pub fn path(data: &DataDir) -> PathBuf {
    data.join("server.log")
}

/// From now on, lines go to the data folder too.
pub fn keep_in(data: &DataDir) {
    FILE.get_or_init(|| path(data));
}

/// A full log is copied and emptied, since a running program may have it open.
pub fn open(path: &Path) -> io::Result<File> {
    if fs::metadata(path).is_ok_and(|log| log.len() > MOST_BYTES) {
        fs::copy(path, path.with_extension("old.log"))?;
        File::create(path)?;
    }
    File::options().create(true).append(true).open(path)
}

pub fn write(message: Arguments<'_>) {
    let line = format!("{message}\n");
    let is_kept = FILE
        .get()
        .is_some_and(|path| open(path).and_then(|mut log| log.write_all(line.as_bytes())).is_ok());
    if !is_kept || std::env::var_os(REDIRECTED).is_none() {
        _ = io::stderr().write_all(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_starts_again_and_keeps_one_old_copy() {
        let temp = tempfile::tempdir().unwrap();
        let path = temp.path().join("server.log");
        let sizes = || {
            ["server.log", "server.old.log"]
                .map(|name| fs::metadata(temp.path().join(name)).map_or_default(|log| log.len()))
        };
        open(&path).unwrap().write_all(&[b'a'; MOST_BYTES as usize]).unwrap();
        open(&path).unwrap().write_all(b"b").unwrap();
        assert_eq!(sizes(), [MOST_BYTES + 1, 0]);
        open(&path).unwrap().write_all(b"c").unwrap();
        assert_eq!(sizes(), [1, MOST_BYTES + 1]);
    }
}
