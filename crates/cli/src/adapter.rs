//! `deskgate mcp`: relays lines between standard streams and the server's socket.
//!
//! MCP has no session state here, so when the server restarts or hands over to the desktop
//! program, the adapter just connects again. Every request gets an answer, even if only an error.

use std::{
    io::{self, BufRead, Read, Write},
    sync::Arc,
    thread,
    time::Duration,
};

use deskgate_api::{Result, error, limits::REQUEST_BYTES};
use deskgate_platform::{DataDir, ipc::Writer};
use deskgate_server::{LocalOptions, check_message, connect_mcp, rpc_error, too_large};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use crate::args::McpArgs;

/// How long replies may take after the input has ended. A call waits 45 s at most.
const LAST_REPLIES: Duration = Duration::from_secs(50);

struct Connection {
    writer: Writer,
    shared: Arc<Shared>,
}

struct Shared {
    /// The ids of unanswered requests, or `None` once the server has gone.
    open: Mutex<Option<Vec<Value>>>,
    answered: Condvar,
}

#[derive(Deserialize)]
struct Identified {
    id: Option<Value>,
    method: Option<IgnoredAny>,
}

pub fn run(data: &DataDir, args: McpArgs) {
    let McpArgs { client, read_only, tools } = args;
    let options = LocalOptions { client, read_only, tools, folder: std::env::current_dir().ok() };
    let mut connection =
        Connection::open(data, &options, None).inspect_err(|error| eprintln!("{error}")).ok();
    let mut input = io::BufReader::with_capacity(1 << 16, io::stdin().lock());
    let (mut line, mut handshake) = (Vec::new(), None);
    while next_line(&mut input, &mut line).unwrap_or(false) {
        let message = match check_message(&line) {
            Ok(message) => message,
            Err(error) => {
                emit(&error);
                continue;
            }
        };
        if let Some((connection, id)) = connection.as_ref().zip(message.cancelled()) {
            connection.shared.close(&id);
        }
        let earlier_handshake = match message.method.as_deref() {
            Some("initialize") => {
                handshake = Some(line.clone());
                None
            }
            _ => handshake.as_deref(),
        };
        let request = message.id.filter(|_| message.method.is_some());
        if connection.as_mut().is_some_and(|connection| connection.send(&line, request.as_ref())) {
            continue;
        }
        // Only a request is worth starting a server for.
        let Some(id) = request else { continue };
        let sent = Connection::open(data, &options, earlier_handshake)
            .map(|fresh| connection.insert(fresh).send(&line, Some(&id)));
        if sent != Ok(true) {
            emit(&sent.err().map_or_else(
                || lost(id.clone()),
                |error| rpc_error(Some(id.clone()), -32603, &error),
            ));
        }
    }
    if let Some(Connection { shared, writer: _still_open }) = connection {
        let unanswered =
            |open: &mut Option<Vec<Value>>| open.as_ref().is_some_and(|open| !open.is_empty());
        shared.answered.wait_while_for(&mut shared.open.lock(), unanswered, LAST_REPLIES);
    }
}

impl Connection {
    /// An old client's handshake is repeated, since only that says whether it can show forms.
    fn open(data: &DataDir, options: &LocalOptions, handshake: Option<&[u8]>) -> Result<Self> {
        let (mut reader, mut writer) = connect_mcp(data, options)?;
        if let Some(handshake) = handshake {
            _ = writer.write_all(handshake).and_then(|()| reader.skip_until(b'\n'));
        }
        let shared =
            Arc::new(Shared { open: Mutex::new(Some(Vec::new())), answered: Condvar::new() });
        let relay = shared.clone();
        thread::spawn(move || {
            let mut line = Vec::new();
            while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                write_out(&line);
                if let Ok(Identified { id: Some(id), method: None }) = serde_json::from_slice(&line)
                {
                    relay.close(&id);
                }
                line.clear();
            }
            let mut open = relay.open.lock();
            open.take().into_iter().flatten().for_each(|id| emit(&lost(id)));
            relay.answered.notify_all();
        });
        Ok(Self { writer, shared })
    }

    /// False when the server has gone and the message is still the caller's to deal with.
    fn send(&mut self, line: &[u8], request: Option<&Value>) -> bool {
        match &mut *self.shared.open.lock() {
            Some(open) => open.extend(request.cloned()),
            None => return false,
        }
        if self.writer.write_all(line).is_ok() {
            return true;
        }
        // It never arrived whole, so it can go to the next server, unless the relay has answered it.
        let mut open = self.shared.open.lock();
        open.iter_mut().for_each(|open| open.retain(|other| Some(other) != request));
        open.is_none()
    }
}

impl Shared {
    /// Notes that a reply or a cancellation has ended a request.
    fn close(&self, id: &Value) {
        self.open.lock().iter_mut().for_each(|open| open.retain(|other| other != id));
        self.answered.notify_all();
    }
}

/// Reads the next message with its line feed, and answers any that is too large on the way.
fn next_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    loop {
        line.clear();
        line.shrink_to(1 << 16);
        if input.take(REQUEST_BYTES as u64 + 1).read_until(b'\n', line)? == 0 {
            return Ok(false);
        }
        if !line.ends_with(b"\n") && line.len() > REQUEST_BYTES {
            // The id can come last, so the rest is parsed as it streams by.
            let mut rest = RestOfLine { input, ended: false };
            let found =
                serde_json::from_reader::<_, Identified>(io::BufReader::new(line.chain(&mut rest)));
            io::copy(&mut rest, &mut io::sink())?;
            emit(&rpc_error(found.ok().and_then(|found| found.id), -32600, &too_large()));
        } else if !line.trim_ascii().is_empty() {
            line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            return Ok(true);
        }
    }
}

struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let count = available
            .split_inclusive(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default()
            .read(buffer)?;
        self.ended = buffer[..count].ends_with(b"\n");
        self.input.consume(count);
        Ok(count)
    }
}

fn lost(id: Value) -> Value {
    let error = error!(
        Unavailable,
        "Deskgate stopped during this call. Repeat it: work that had begun is reported, not rerun."
    );
    rpc_error(Some(id), -32603, &error)
}

fn emit(message: &Value) {
    write_out(format!("{message}\n").as_bytes());
}

fn write_out(line: &[u8]) {
    if io::stdout().lock().write_all(line).is_err() {
        // The client has gone.
        std::process::exit(0);
    }
}
