//! Asks for approvals on the terminal that runs the server.

use std::{
    io::{self, Write},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{
    Approval, Decision, OwnerRequest, Picked, Program, Result, Revision, ServerRequest, Span,
};
use deskgate_server::Link;

use crate::{commands::absolute, show};

/// An answer that comes sooner than this after its card was meant for something else.
const READING_TIME: Duration = Duration::from_millis(500);

enum Event {
    QueueChanged,
    Typed(String),
}

pub fn start(link: Link, mut watcher: Link) {
    let (events, inbox) = mpsc::channel();
    let typed = events.clone();
    thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(io::Result::ok)
            .try_for_each(|line| typed.send(Event::Typed(line)))
    });
    thread::spawn(move || {
        let mut seen = None::<Revision>;
        while let Ok(now) =
            watcher.ask::<Revision>(ServerRequest::Watch { seen, by: Some(Program::Console) })
        {
            if seen.replace(now).is_none_or(|before| before.queue != now.queue) {
                _ = events.send(Event::QueueChanged);
            }
        }
    });
    thread::spawn(move || converse(link, inbox));
}

fn converse(mut link: Link, inbox: mpsc::Receiver<Event>) -> Result<()> {
    let mut shown = None::<(Approval, Instant)>;
    // What was half typed for a card that has gone is still in the terminal's line.
    let mut may_be_stale = false;
    for event in inbox {
        let is_stale = matches!(event, Event::Typed(_)) && std::mem::take(&mut may_be_stale);
        if let Some((card, _)) = shown.as_ref().filter(|_| is_stale) {
            offer(card, "That may have been meant for an earlier request. Answer again.\n");
        } else if let (Event::Typed(line), Some((card, since))) = (event, &shown) {
            let decided = decision(card, line.trim())
                .filter(|_| since.elapsed() > READING_TIME)
                .map(|decision| {
                    link.ask::<Option<String>>(OwnerRequest::Decide {
                        id: card.id.clone(),
                        decision,
                    })
                });
            match decided {
                Some(Ok(failure)) => {
                    failure.inspect(|failure| {
                        show::say!("Allowed, but it failed. The client is told: {failure}")
                    });
                    shown = None;
                }
                Some(Err(error)) => offer(card, &format!("{error}\n")),
                None => offer(card, ""),
            }
        }
        let next = link.ask::<Vec<Approval>>(OwnerRequest::Approvals)?.into_iter().next();
        if shown.take_if(|(card, _)| next.as_ref().is_none_or(|next| next.id != card.id)).is_some()
        {
            show::say!("\nThat request was decided elsewhere, or has expired.");
            may_be_stale = true;
        }
        if let Some(card) = next.filter(|_| shown.is_none()) {
            offer(&card, &format!("\n{}", show::approval(&card)));
            shown = Some((card, Instant::now()));
        }
    }
    Ok(())
}

fn offer(card: &Approval, lead: &str) {
    let once = if card.needs_folder { "y FOLDER = allow" } else { "y = allow once" };
    let grants = if card.grants.is_empty() { "" } else { ", h = for an hour, a = always" };
    let edits = if card.offers_all_edits { ", e = all edits for an hour" } else { "" };
    let prefix = if card.prefix_grants.is_empty() { "" } else { ", p = always, by prefix" };
    _ = write!(io::stdout(), "{lead}{once}{grants}{prefix}{edits}, n [REASON] = deny: ");
    _ = io::stdout().flush();
}

fn decision(card: &Approval, line: &str) -> Option<Decision> {
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    Some(match (&*word.to_lowercase(), rest) {
        ("n" | "no", reason) => Decision::Deny { reason: Some(reason.to_owned()) },
        ("y" | "yes", folder) if card.needs_folder => Decision::Allow {
            span: Span::Once,
            picked: Picked { folder: absolute(folder.into()).ok(), only: None },
        },
        ("y" | "yes", "") => Decision::allow(Span::Once),
        ("h", "") => Decision::allow(Span::Hour),
        ("a", "") => Decision::allow(Span::Always),
        ("p", "") => Decision::allow(Span::AlwaysByPrefix),
        ("e", "") => Decision::allow(Span::AllEditsForHour),
        _ => return None,
    })
}
