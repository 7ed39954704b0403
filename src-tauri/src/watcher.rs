//! Follows the server's state, and says when the window is wanted.

use std::{sync::mpsc, thread};

use deskgate_api::{Program, Result, Revision, ServerRequest, Status};
use deskgate_platform::DataDir;
use deskgate_server::Link;
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    /// A request has arrived. The window must not take keys that were meant for something else.
    Show,
    /// The owner asked for the window.
    Focus,
}

/// A program that does not host the server exits with it.
pub fn start(
    data: &DataDir,
    hosts: bool,
) -> Result<(watch::Receiver<Revision>, mpsc::Receiver<Wish>)> {
    let link = Link::to_server(data)?;
    let (publish, revisions) = watch::channel(Revision::default());
    let (wish, wishes) = mpsc::channel();
    thread::spawn(move || {
        _ = follow(link, &publish, &wish);
        if hosts {
            // The server is shutting down, and ends the process when it is done.
            loop {
                thread::park();
            }
        }
        std::process::exit(0);
    });
    Ok((revisions, wishes))
}

fn follow(
    mut link: Link,
    publish: &watch::Sender<Revision>,
    wish: &mpsc::Sender<Wish>,
) -> Result<()> {
    let (mut seen, mut pending) = (None::<Revision>, 0);
    loop {
        let now: Revision = link.ask(ServerRequest::Watch { seen, by: Some(Program::Desktop) })?;
        if seen.is_none_or(|seen| seen.queue != now.queue) {
            let status: Status = link.ask(ServerRequest::Status)?;
            if status.pending > 0 && status.pending >= pending {
                _ = wish.send(Wish::Show);
            }
            pending = status.pending;
        }
        if seen.is_some_and(|seen| seen.summons != now.summons) {
            _ = wish.send(Wish::Focus);
        }
        seen = Some(now);
        publish.send_replace(now);
    }
}
