//! Named pipes that only their owner can open.
//!
//! Pipe names are shared by all users, so each start picks a random one and leaves it in the data
//! folder. Nobody else can take the name first.

use std::{fs, io, path::PathBuf};

use interprocess::{
    local_socket::{
        self, GenericNamespaced, ListenerOptions, ToNsName,
        traits::{
            Stream as _, StreamCommon as _,
            tokio::{Listener as _, Stream as _},
        },
    },
    os::windows::{local_socket::ListenerOptionsExt, security_descriptor::SecurityDescriptor},
};

use super::{Channel, Connection};
use crate::{DataDir, random_id};

pub type Reader = local_socket::RecvHalf;
pub type Writer = local_socket::SendHalf;
pub type AsyncReader = local_socket::tokio::RecvHalf;
pub type AsyncWriter = local_socket::tokio::SendHalf;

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
        let (reader, writer) = stream.split();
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
    Ok(local_socket::Stream::connect(name.to_ns_name::<GenericNamespaced>()?)?.split())
}

fn name_file(data: &DataDir, channel: Channel) -> PathBuf {
    data.join(&format!("{}.pipe", channel.name()))
}
