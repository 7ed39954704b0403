//! How the CLI, the stdio adapter and the window reach the server.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{
    Activity, ActivityFilter, Error, IoContext, OwnerRequest, Request, Result, ServerRequest, error,
};
use deskgate_gate::{LocalOptions, Owner};
use deskgate_platform::{
    DataDir, JOB_VARIABLE,
    ipc::{self, Channel, Reader, Writer},
};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::{control::Control, ensure_running};

const PATIENCE: Duration = Duration::from_secs(20);

/// The Owner API. With no server running it works on the data folder itself, and holds its lock.
pub struct Link(Way);

enum Way {
    Socket(BufReader<Reader>, Writer),
    Direct { control: Control, _lock: File },
}

pub(crate) enum Claim {
    Locked(File),
    Served(Link),
}

impl Link {
    pub fn open(data: &DataDir) -> Result<Self> {
        Ok(match claim(data)? {
            Claim::Served(link) => link,
            Claim::Locked(_lock) => {
                let control = Control {
                    owner: Owner::open(data.clone())?,
                    data: data.clone(),
                    running: None,
                };
                Self(Way::Direct { control, _lock })
            }
        })
    }

    /// Reaches a running server only.
    pub fn to_server(data: &DataDir) -> Result<Self> {
        let (reader, writer) = ipc::connect(data, Channel::Owner).map_err(|_| gone())?;
        Ok(Self(Way::Socket(BufReader::new(reader), writer)))
    }

    /// Writes all the activity that fits as JSON Lines, newest first.
    pub fn export_activity(&mut self, filter: &ActivityFilter, file: impl Write) -> Result<()> {
        let (mut file, mut before) = (std::io::BufWriter::new(file), None);
        loop {
            let page: Vec<Activity> =
                self.ask(OwnerRequest::Activity { limit: 2000, before, filter: filter.clone() })?;
            page.iter()
                .try_for_each(|entry| writeln!(file, "{}", serde_json::json!(entry)))
                .about("The export")?;
            match page.last() {
                Some(last) => before = Some(last.number),
                None => return file.flush().about("The export"),
            }
        }
    }

    /// `T` is the type that the request's documentation names.
    pub fn ask<T: DeserializeOwned>(&mut self, request: impl Into<Request>) -> Result<T> {
        match &mut self.0 {
            Way::Socket(reader, writer) => exchange(reader, writer, &request.into()),
            Way::Direct { control, .. } => {
                serde_json::from_value(control.handle(request.into())?).map_err(unreadable)
            }
        }
    }

    /// As [`Self::to_server`], with the server's status, or `None` if there is none. A server that is
    /// exiting can still accept a connection, so only an answer counts.
    pub fn answering<T: DeserializeOwned>(data: &DataDir) -> Result<Option<(Self, Result<T>)>> {
        let Ok((reader, mut writer)) = ipc::connect(data, Channel::Owner) else { return Ok(None) };
        let mut reader = BufReader::new(reader);
        let status = greet(data, &mut reader, &mut writer, &Request::from(ServerRequest::Status))?;
        let link = Self(Way::Socket(reader, writer));
        Ok((status.as_ref().err() != Some(&gone())).then_some((link, status)))
    }

    /// Waits until the process that was serving `data` has exited.
    pub fn wait_for_exit(mut self, data: &DataDir) -> Result<()> {
        if let Way::Socket(reader, _) = &mut self.0 {
            _ = io::copy(reader, &mut io::sink());
            claim(data)?;
        }
        Ok(())
    }
}

/// Opens a connection that carries MCP, and starts a server if there is none.
pub fn connect_mcp(data: &DataDir, options: &LocalOptions) -> Result<(BufReader<Reader>, Writer)> {
    let connect = || ipc::connect(data, Channel::Mcp).map_err(|_| gone());
    let open = || {
        let (reader, mut writer) = connect()?;
        let mut reader = BufReader::with_capacity(1 << 16, reader);
        greet::<()>(data, &mut reader, &mut writer, options)?.map(|()| (reader, writer))
    };
    // The server may be one that is just exiting, so one failure proves nothing.
    for _ in 0..4 {
        match open() {
            Err(error) if error == gone() => ensure_running(data)?,
            greeted => return greeted,
        }
    }
    open()
}

/// Gets the data folder, or a connection to the server that has it. In between, the folder may
/// belong to a server that is starting or stopping, or to a CLI command.
pub(crate) fn claim(data: &DataDir) -> Result<Claim> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some((link, _)) = Link::answering::<IgnoredAny>(data)? {
            return Ok(Claim::Served(link));
        }
        if std::env::var(JOB_VARIABLE).is_ok_and(|mark| mark.starts_with(&data.tag())) {
            return Err(from_job());
        }
        match data.try_lock().about(data.path().display())? {
            Some(lock) => return Ok(Claim::Locked(lock)),
            None => thread::sleep(Duration::from_millis(2)),
        }
    }
    Err(silent(data))
}

/// The first exchange, which fails as a whole if the server is suspended.
fn greet<T: DeserializeOwned>(
    data: &DataDir,
    reader: &mut BufReader<Reader>,
    writer: &mut Writer,
    request: &impl Serialize,
) -> Result<Result<T>> {
    let start = Instant::now();
    ipc::limit_wait(reader.get_ref(), Some(PATIENCE));
    let reply = exchange(reader, writer, request);
    ipc::limit_wait(reader.get_ref(), None);
    if reply.is_err() && start.elapsed() > PATIENCE / 2 { Err(silent(data)) } else { Ok(reply) }
}

fn silent(data: &DataDir) -> Error {
    error!(
        Unavailable,
        "Another Deskgate process{} holds {} and does not answer. Resume or end it first.",
        data.holder().map_or_default(|pid| format!(" (pid {pid})")),
        data.path().display()
    )
}

pub(crate) fn from_job() -> Error {
    error!(
        Refused,
        "A command that Deskgate runs cannot control Deskgate. The owner has to do this."
    )
}

fn exchange<T: DeserializeOwned>(
    reader: &mut impl BufRead,
    writer: &mut impl Write,
    request: &impl Serialize,
) -> Result<T> {
    let mut line =
        serde_json::to_string(request).map_err(|error| error!(InvalidArgument, "{error}."))? + "\n";
    writer.write_all(line.as_bytes()).map_err(|_| gone())?;
    line.clear();
    match reader.read_line(&mut line) {
        Ok(1..) => serde_json::from_str(&line).map_err(unreadable)?,
        _ => Err(gone()),
    }
}

fn gone() -> Error {
    error!(Unavailable, "The server is not running. Start Deskgate and try again.")
}

fn unreadable(error: serde_json::Error) -> Error {
    error!(
        Unavailable,
        "The server's reply cannot be read ({error}). If it is another version, run `deskgate stop`."
    )
}
