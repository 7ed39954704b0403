//! Follows the server's state, and says what the owner should see of it.

use std::{sync::mpsc, thread};

use deskgate_api::{Approval, OwnerRequest, Program, Result, Revision, ServerRequest, Settings};
use deskgate_platform::DataDir;
use deskgate_server::Link;
use tokio::sync::watch;

pub enum News {
    /// The requests that wait, or the settings, have changed.
    State(Vec<Approval>, Settings),
    /// The owner asked for the window.
    Summons,
}

/// A program that does not host the server exits with it.
pub fn start(
    data: &DataDir,
    hosts: bool,
) -> Result<(watch::Receiver<Revision>, mpsc::Receiver<News>)> {
    let link = Link::to_server(data)?;
    let (publish, revisions) = watch::channel(Revision::default());
    let (teller, news) = mpsc::channel();
    thread::spawn(move || {
        _ = follow(link, &publish, &teller);
        if hosts {
            // The server is shutting down, and ends the process when it is done.
            loop {
                thread::park();
            }
        }
        std::process::exit(0);
    });
    Ok((revisions, news))
}

fn follow(
    mut link: Link,
    publish: &watch::Sender<Revision>,
    teller: &mpsc::Sender<News>,
) -> Result<()> {
    let mut seen = None::<Revision>;
    loop {
        let now: Revision = link.ask(ServerRequest::Watch { seen, by: Some(Program::Desktop) })?;
        publish.send_replace(now);
        if seen.is_none_or(|seen| (seen.queue, seen.config) != (now.queue, now.config)) {
            _ = teller.send(News::State(
                link.ask(OwnerRequest::Approvals)?,
                link.ask(OwnerRequest::Settings)?,
            ));
        }
        if seen.is_some_and(|seen| seen.summons != now.summons) {
            _ = teller.send(News::Summons);
        }
        seen = Some(now);
    }
}
