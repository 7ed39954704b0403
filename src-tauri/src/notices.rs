//! Notifications about the requests that wait. There is one at a time, and it never takes the focus.

use std::{
    collections::HashSet,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use deskgate_api::{Approval, Decision, OwnerRequest, Span, count, shorten};
use parking_lot::Mutex;
use tauri::{AppHandle, Manager};
use tauri_plugin_notification::{Action, ActionType, NotificationExt};

use crate::{
    commands::Backend,
    window::{self, Wish},
};

/// A click this soon was aimed at whatever was in the notification's place.
const SETTLING: Duration = Duration::from_millis(700);

#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    known: HashSet<String>,
    is_showing: bool,
    /// The number of the latest notification.
    number: i32,
    /// The one request that it is about, whether it shows all of that, and since when.
    about: Option<(String, bool, Instant)>,
}

impl Notices {
    pub fn new(app: &AppHandle) -> Self {
        // On macOS, the button that opens the others counts as the first, so that is never Allow.
        let kinds = [
            ("many", &["Review"][..]),
            ("one", &["Review", "Deny"]),
            ("whole", &["Review", "Deny", "Allow"]),
        ];
        let buttons = |titles: &[&str]| {
            titles.iter().map(|title| Action::builder(*title, *title).build()).collect()
        };
        _ = app.notification().register_action_types(
            kinds
                .map(|(id, titles)| ActionType::builder(id).actions(buttons(titles)).build())
                .into(),
        );
        let notices = Self::default();
        let (own, handle) = (notices.clone(), app.clone());
        _ = app.notification().on_action(move |action| {
            let (own, app, button) = (own.clone(), handle.clone(), action.action_id().to_owned());
            let number = action.notification().map(|shown| shown.id());
            thread::spawn(move || own.answer(&app, number, &button));
        });
        notices
    }

    /// Takes an outdated notification away, and tells whether the owner should hear of `waiting`:
    /// one of them is new, or that notification was about them too.
    pub fn take_in(&self, app: &AppHandle, waiting: &[Approval]) -> bool {
        let ids: HashSet<_> = waiting.iter().map(|request| request.id.clone()).collect();
        let mut state = self.0.lock();
        if ids == state.known {
            return false;
        }
        _ = app.notification().remove_all_active();
        let was_told = std::mem::take(&mut state.is_showing) && !ids.is_empty();
        let has_new = !ids.is_subset(&state.known);
        state.known = ids;
        has_new || was_told
    }

    /// False where a notification would have no buttons.
    pub fn tell(&self, app: &AppHandle, waiting: &[Approval]) -> bool {
        let Some((first, abilities)) =
            waiting.first().zip(abilities().filter(|all| all.iter().any(|one| one == "actions")))
        else {
            return false;
        };
        let place =
            first.project.as_ref().map(|project| format!(" in {project}")).unwrap_or_default();
        let brief = first.in_brief().filter(|_| abilities.iter().any(|one| one == "body"));
        let (kind, title, body) = match (waiting.len(), brief) {
            (1, Some(brief)) => ("whole", format!("{} asks{place}", first.client), brief),
            (1, None) => (
                "one",
                format!("{} asks{place}", first.client),
                shorten(&first.title, 120).into_owned(),
            ),
            (number, _) => (
                "many",
                format!("{} wait for you", count(number, "request")),
                format!("The first is from {}{place}.", first.client),
            ),
        };
        let has_markup = abilities.iter().any(|one| one == "body-markup");
        let body = if has_markup {
            body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
        } else {
            body
        };
        let mut state = self.0.lock();
        state.number += 1;
        state.is_showing = true;
        state.about = (kind != "many").then(|| (first.id.clone(), kind == "whole", Instant::now()));
        app.notification()
            .builder()
            .id(state.number)
            .title(title)
            .body(body)
            .action_type_id(kind)
            .show()
            .is_ok()
    }

    fn answer(&self, app: &AppHandle, number: Option<i32>, button: &str) {
        let about = Some(self.0.lock())
            .filter(|state| Some(state.number) == number)
            .and_then(|state| state.about.clone());
        let decided = match (button, about.filter(|(.., since)| since.elapsed() > SETTLING)) {
            ("dismiss", _) => return,
            ("Deny", Some((id, ..))) => Some((id, Decision::Deny { reason: None })),
            ("Allow", Some((id, true, _))) => Some((id, Decision::allow(Span::Once))),
            _ => None,
        };
        match decided {
            Some((id, decision)) => {
                _ = app.state::<Backend>().ask(OwnerRequest::Decide { id, decision })
            }
            None => _ = window::show(app, Wish::Review),
        }
    }
}

/// What the desktop's notifications can do, in the words of freedesktop.org.
#[cfg(target_os = "linux")]
fn abilities() -> Option<Vec<String>> {
    const NAME: &str = "org.freedesktop.Notifications";
    const PATH: &str = "/org/freedesktop/Notifications";
    zbus::block_on(async {
        let bus = zbus::connection::Builder::session().method_timeout(Duration::from_secs(2));
        let bus = bus.build().await.ok()?;
        let reply = bus.call_method(Some(NAME), PATH, Some(NAME), "GetCapabilities", &()).await;
        reply.ok()?.body().deserialize().ok()
    })
}

#[cfg(not(target_os = "linux"))]
fn abilities() -> Option<Vec<String>> {
    Some(vec!["actions".to_owned(), "body".to_owned()])
}
