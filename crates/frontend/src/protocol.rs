//! Chrome's debugging protocol over pipes: JSON messages, each ended by a zero byte.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use deskgate_api::{Result, bail, error, shorten};
use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use crate::events::Events;

const PATIENCE: Duration = Duration::from_secs(15);
/// A page can make a message as long as it likes.
const LONGEST: u64 = 64 << 20;

pub(crate) struct Connection {
    outbox: mpsc::Sender<String>,
    replies: Mutex<Replies>,
    arrived: Condvar,
    pub events: Mutex<Events>,
}

#[derive(Default)]
struct Replies {
    last_id: u64,
    /// `None` while the reply is awaited.
    awaited: HashMap<u64, Option<Value>>,
    has_ended: bool,
}

/// A command that was sent, so that others can be sent before its reply is in.
pub(crate) struct Sent<'c>(&'c Connection, u64);

impl Connection {
    pub fn open(
        mut input: Box<dyn Write + Send>,
        output: Box<dyn Read + Send>,
        events: Events,
    ) -> Arc<Self> {
        let (outbox, messages) = mpsc::channel::<String>();
        thread::spawn(move || {
            messages.iter().try_for_each(|message| input.write_all((message + "\0").as_bytes()))
        });
        let connection = Arc::new(Self {
            outbox,
            replies: Mutex::default(),
            arrived: Condvar::new(),
            events: Mutex::new(events),
        });
        let own = connection.clone();
        thread::spawn(move || {
            let (mut output, mut bytes) = (BufReader::with_capacity(1 << 16, output), Vec::new());
            while output.by_ref().take(LONGEST).read_until(0, &mut bytes).is_ok()
                && bytes.pop() == Some(0)
            {
                serde_json::from_slice(&bytes).into_iter().for_each(|message| own.receive(message));
                bytes.clear();
            }
            own.replies.lock().has_ended = true;
            own.arrived.notify_all();
        });
        connection
    }

    /// With an empty `session`, the command is for the browser itself.
    pub fn send(&self, session: &str, method: &str, params: Value) -> Sent<'_> {
        let mut replies = self.replies.lock();
        replies.last_id += 1;
        let id = replies.last_id;
        replies.awaited.insert(id, None);
        let mut message = json!({"id": id, "method": method, "params": params});
        if !session.is_empty() {
            message["sessionId"] = session.into();
        }
        _ = self.outbox.send(message.to_string());
        Sent(self, id)
    }

    fn receive(&self, message: Value) {
        if let Some(id) = message["id"].as_u64() {
            self.replies.lock().awaited.entry(id).and_modify(|slot| *slot = Some(message));
            self.arrived.notify_all();
        } else if let Some((method, params)) = self
            .events
            .lock()
            .note(message["method"].as_str().unwrap_or_default(), &message["params"])
        {
            self.send(message["sessionId"].as_str().unwrap_or_default(), method, params);
        }
    }
}

impl Sent<'_> {
    pub fn reply(self) -> Result<Value> {
        let (Self(connection, id), mut replies) = (&self, self.0.replies.lock());
        connection.arrived.wait_while_for(
            &mut replies,
            |replies| replies.awaited[id].is_none() && !replies.has_ended,
            PATIENCE,
        );
        match replies.awaited.remove(id).flatten() {
            Some(mut reply) => match reply["error"]["message"].as_str() {
                Some(cause) => bail!(
                    Stale,
                    "The page changed meanwhile ({}). Take a new snapshot.",
                    shorten(cause, 200)
                ),
                None => Ok(reply["result"].take()),
            },
            None if replies.has_ended => {
                Err(error!(Unavailable, "The browser has ended. Call frontend_session_start."))
            }
            None => Err(error!(
                Timeout,
                "The page does not answer. A script may be stuck: close it, and call frontend_session_start."
            )),
        }
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        self.0.replies.lock().awaited.remove(&self.1);
    }
}
