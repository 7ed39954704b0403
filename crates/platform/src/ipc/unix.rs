//! Unix sockets in a folder that only this user can enter.

use std::{fs, io, os::unix::net::UnixStream, path::PathBuf};

use tokio::net::{UnixListener, unix};

use super::{Channel, Connection};
use crate::{DataDir, create_private_dir};

pub type Reader = UnixStream;
pub type Writer = UnixStream;
pub type AsyncReader = unix::OwnedReadHalf;
pub type AsyncWriter = unix::OwnedWriteHalf;

/// A socket's path has to fit in 104 bytes on macOS.
const LONGEST_FOLDER: usize = 88;

pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    data: DataDir,
}

impl Listener {
    /// The caller holds the data folder's lock, so a socket that is in the way is a dead one.
    pub fn bind(data: &DataDir, channel: Channel) -> io::Result<Self> {
        let path = socket_path(data, channel)?;
        _ = fs::remove_file(&path);
        Ok(Self { socket: UnixListener::bind(&path)?, path, data: data.clone() })
    }

    pub async fn accept(&self) -> io::Result<Connection> {
        loop {
            let (stream, _) = self.socket.accept().await?;
            let Ok(peer) = stream.peer_cred() else { continue };
            if peer.uid() == rustix::process::geteuid().as_raw() {
                let (reader, writer) = stream.into_split();
                let pid = peer.pid().and_then(|pid| u32::try_from(pid).ok());
                return Ok(Connection { reader, writer, pid });
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // Otherwise it can be another server's by now.
        if !self.data.is_lost() {
            _ = fs::remove_file(&self.path);
        }
    }
}

pub fn limit_wait(reader: &Reader, limit: Option<std::time::Duration>) {
    _ = reader.set_read_timeout(limit);
}

pub fn connect(data: &DataDir, channel: Channel) -> io::Result<(Reader, Writer)> {
    let stream = UnixStream::connect(socket_path(data, channel)?)?;
    Ok((stream.try_clone()?, stream))
}

fn socket_path(data: &DataDir, channel: Channel) -> io::Result<PathBuf> {
    let mut folder = data.path().to_owned();
    if folder.as_os_str().len() > LONGEST_FOLDER {
        // Not TMPDIR: clients start the adapter with an environment of their own.
        folder = PathBuf::from(format!("/tmp/deskgate-{}", data.tag()));
        create_private_dir(&folder)?;
    }
    Ok(folder.join(format!("{}.sock", channel.name())))
}
