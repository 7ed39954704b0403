//! Named pipes that only their owner can open.
//!
//! Pipe names are shared by all users, so each start picks a random one and leaves it in the data
//! folder. Nobody else can take the name first.

use std::{fs, io, path::PathBuf, sync::Arc};

use interprocess::{
    local_socket::{
        self, GenericNamespaced, ListenerOptions, ToNsName,
        traits::{Stream as _, StreamCommon as _, tokio::Listener as _},
    },
    os::windows::{local_socket::ListenerOptionsExt, security_descriptor::SecurityDescriptor},
};

use super::{Channel, Connection};
use crate::{DataDir, random_id};

pub type Reader = Pipe;
pub type Writer = Pipe;
pub type AsyncReader = tokio::io::ReadHalf<local_socket::tokio::Stream>;
pub type AsyncWriter = tokio::io::WriteHalf<local_socket::tokio::Stream>;

/// One thread can read it while another writes.
#[derive(Clone)]
pub struct Pipe(Arc<local_socket::Stream>);

pub struct Listener {
    pipe: local_socket::tokio::Listener,
    name_file: PathBuf,
}

impl Listener {
    pub fn bind(data: &DataDir, channel: Channel) -> io::Result<Self> {
        let name = random_id("deskgate");
        let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?;
        let pipe = ListenerOptions::new()
            .name(name.as_str().to_ns_name::<GenericNamespaced>()?)
            .security_descriptor(owner_only)
            .create_tokio()?;
        let name_file = name_file(data, channel);
        fs::write(&name_file, name)?;
        Ok(Self { pipe, name_file })
    }

    pub async fn accept(&self) -> io::Result<Connection> {
        let stream = self.pipe.accept().await?;
        let pid = stream.peer_creds().ok().and_then(|peer| peer.pid());
        let (reader, writer) = tokio::io::split(stream);
        Ok(Connection { reader, writer, pid })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.name_file);
    }
}

pub fn connect(data: &DataDir, channel: Channel) -> io::Result<(Reader, Writer)> {
    let name = fs::read_to_string(name_file(data, channel))?;
    let pipe =
        Pipe(Arc::new(local_socket::Stream::connect(name.to_ns_name::<GenericNamespaced>()?)?));
    Ok((pipe.clone(), pipe))
}

fn name_file(data: &DataDir, channel: Channel) -> PathBuf {
    data.join(&format!("{}.pipe", channel.name()))
}

impl io::Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl io::Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A named pipe has no such limit.
pub fn limit_wait(_: &Reader, _: Option<std::time::Duration>) {}
