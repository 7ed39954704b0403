//! What the window knows of the server, kept current as the server changes.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use deskgate_api::{
    Approval, Client, Connection, Consent, GrantView, Millis, OwnerRequest, Project, Request,
    Result, Revision, ServerRequest, Settings, Status,
};
use leptos::{prelude::*, task::spawn_local};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::backend;

/// How long after a list has changed a click could still have been aimed at something else.
pub const SETTLING: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
pub enum Page {
    Approvals,
    Projects,
    Jobs,
    History,
    Activity,
    Screenshots,
    Grants,
    Connect,
    Clients,
    Settings,
}

impl Page {
    pub fn icon(self) -> impl IntoView {
        let svg = match self {
            Page::Approvals => include_str!("../../icons/pages/approvals.svg"),
            Page::Projects => include_str!("../../icons/pages/projects.svg"),
            Page::Jobs => include_str!("../../icons/pages/jobs.svg"),
            Page::History => include_str!("../../icons/pages/history.svg"),
            Page::Activity => include_str!("../../icons/pages/activity.svg"),
            Page::Screenshots => include_str!("../../icons/pages/screenshots.svg"),
            Page::Grants => include_str!("../../icons/pages/grants.svg"),
            Page::Connect => include_str!("../../icons/pages/connect.svg"),
            Page::Clients => include_str!("../../icons/pages/clients.svg"),
            Page::Settings => include_str!("../../icons/pages/settings.svg"),
        };
        view! { <span class="icon" inner_html=svg></span> }
    }
}

/// `None` until it has been loaded.
pub type Loaded<T> = RwSignal<Option<T>>;

#[derive(Clone, Copy)]
pub struct State {
    pub page: RwSignal<Page>,
    pub revision: RwSignal<Revision>,
    pub status: Loaded<Status>,
    pub approvals: Loaded<Vec<Approval>>,
    pub consents: Loaded<Vec<Consent>>,
    pub connection: Loaded<Connection>,
    pub projects: Loaded<Vec<Project>>,
    pub clients: Loaded<Vec<Client>>,
    pub grants: Loaded<Vec<GrantView>>,
    pub settings: Loaded<Settings>,
    /// The requests that are ticked, to be decided together.
    pub ticked: RwSignal<Vec<String>>,
    /// What has been typed on each card, which outlasts a visit to another page.
    pub reasons: StoredValue<HashMap<String, String>>,
    pub failure: RwSignal<Option<String>>,
    /// Makes each control show what is saved, in place of a value that was not.
    pub reset: Trigger,
    pub now: RwSignal<Millis>,
    /// How many recent changes may have moved a card.
    moves: RwSignal<u32>,
    /// The first is on its way.
    unsent: StoredValue<VecDeque<OwnerRequest>>,
}

impl State {
    pub fn start() -> Self {
        let state = Self {
            page: RwSignal::new(Page::Approvals),
            revision: RwSignal::default(),
            status: RwSignal::default(),
            approvals: RwSignal::default(),
            consents: RwSignal::default(),
            connection: RwSignal::default(),
            projects: RwSignal::default(),
            clients: RwSignal::default(),
            grants: RwSignal::default(),
            settings: RwSignal::default(),
            ticked: RwSignal::default(),
            reasons: StoredValue::default(),
            failure: RwSignal::default(),
            reset: Trigger::new(),
            now: RwSignal::new(js_sys::Date::now() as Millis),
            moves: RwSignal::default(),
            unsent: StoredValue::default(),
        };
        set_interval(move || state.now.set(js_sys::Date::now() as Millis), Duration::from_secs(1));
        state.keep_following();
        state
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn waiting(self) -> Option<usize> {
        self.approvals
            .with(|cards| cards.as_ref().map(|cards| cards.len() + self.sign_ins().min(1)))
    }

    pub fn sign_ins(self) -> usize {
        let now = self.now.get();
        self.consents.with(|consents| {
            consents.iter().flatten().filter(|consent| now < consent.expires_at).count()
        })
    }

    /// Whether cards have stood still long enough to be allowed.
    pub fn is_settled(self) -> bool {
        self.moves.get() == 0
    }

    /// Cards have just appeared or moved under the pointer.
    pub fn unsettle(self) {
        self.moves.update(|moves| *moves += 1);
        set_timeout(move || self.moves.update(|moves| *moves -= 1), SETTLING);
    }

    pub fn set(self, name: &str, value: impl ToString) {
        self.send(OwnerRequest::SetSetting { name: name.into(), value: value.to_string() });
    }

    /// Loads now, and again whenever the server's state or something that `request` reads has changed.
    pub fn keep_loaded<T>(self, request: impl Fn() -> OwnerRequest + 'static) -> Loaded<T>
    where
        T: DeserializeOwned + PartialEq + Send + Sync + 'static,
    {
        self.keep_answered(request, move |answer| {
            answer.map_err(|error| self.failure.set(Some(error.message))).ok()
        })
    }

    /// As [`Self::keep_loaded`], with what `take` makes of each answer.
    pub fn keep_answered<A, T>(
        self,
        request: impl Fn() -> OwnerRequest + 'static,
        take: impl Fn(Result<A>) -> Option<T> + Copy + 'static,
    ) -> Loaded<T>
    where
        A: DeserializeOwned + 'static,
        T: PartialEq + Send + Sync + 'static,
    {
        let (signal, latest) = (RwSignal::new(None), StoredValue::new(0));
        Effect::new(move || {
            self.revision.track();
            latest.update_value(|latest| *latest += 1);
            let (request, own) = (request(), latest.get_value());
            spawn_local(async move {
                let answer = backend::ask(request).await;
                // A slow answer must not replace that to a later question.
                if latest.try_get_value() == Some(own)
                    && let fresh @ Some(_) = take(answer)
                    && signal.with_untracked(|known| *known != fresh)
                {
                    signal.set(fresh);
                }
            });
        });
        signal
    }

    /// Makes a request whose effect will show through the next revision.
    pub fn send(self, request: impl Into<Request> + 'static) {
        self.failure.set(None);
        self.attempt(self.deliver(request.into()));
    }

    /// As [`Self::send`], but after the earlier such ones. Side by side, an older list could win.
    pub fn send_in_order(self, request: OwnerRequest) {
        self.failure.set(None);
        self.unsent.update_value(|unsent| unsent.push_back(request));
        if self.unsent.with_value(VecDeque::len) > 1 {
            return;
        }
        spawn_local(async move {
            while let Some(request) = self.unsent.with_value(|unsent| unsent.front().cloned()) {
                if let Err(error) = self.deliver(request.into()).await {
                    self.failure.set(Some(error.message));
                }
                self.unsent.update_value(|unsent| _ = unsent.pop_front());
            }
        });
    }

    async fn deliver(self, request: Request) -> Result<()> {
        let answer = backend::ask::<IgnoredAny>(request).await;
        if answer.is_err() {
            // Their page shows a change before it is saved.
            _ = load(self.clients, OwnerRequest::Clients).await;
            self.reset.notify();
        }
        answer.map(drop)
    }

    /// Shows why a value is not saved.
    pub fn refuse(self, cause: String) {
        self.failure.set(Some(cause));
        self.reset.notify();
    }

    /// Runs `work`, and shows the owner its error.
    pub fn attempt(self, work: impl Future<Output = Result<()>> + 'static) {
        spawn_local(async move {
            if let Err(error) = work.await {
                self.failure.set(Some(error.message));
            }
        });
    }

    fn keep_following(self) {
        self.attempt(async move {
            let ended = self.follow().await;
            set_timeout(move || self.keep_following(), Duration::from_secs(2));
            ended
        });
    }

    async fn follow(self) -> Result<()> {
        let mut seen = None::<Revision>;
        let mut now = Revision::default();
        loop {
            if seen.is_none_or(|seen| seen.queue != now.queue)
                && load(self.approvals, OwnerRequest::Approvals).await?
            {
                self.unsettle();
            }
            if seen.is_none_or(|seen| seen.config != now.config) {
                load(self.status, ServerRequest::Status).await?;
                load(self.settings, OwnerRequest::Settings).await?;
                load(self.projects, OwnerRequest::Projects).await?;
                load(self.clients, OwnerRequest::Clients).await?;
                load(self.grants, OwnerRequest::Grants).await?;
            }
            if seen
                .is_none_or(|seen| (seen.config, seen.connection) != (now.config, now.connection))
            {
                load(self.consents, OwnerRequest::Consents).await?;
                load(self.connection, ServerRequest::Connection).await?;
            }
            seen = Some(now);
            now = backend::watch(now).await?;
            self.revision.set(now);
        }
    }
}

/// Tells whether the value changed.
pub async fn load<T>(signal: Loaded<T>, request: impl Into<Request>) -> Result<bool>
where
    T: DeserializeOwned + PartialEq + Send + Sync + 'static,
{
    let fresh = Some(backend::ask(request).await?);
    let changed = signal.try_with_untracked(|known| *known != fresh).unwrap_or(false);
    if changed {
        signal.set(fresh);
    }
    Ok(changed)
}
