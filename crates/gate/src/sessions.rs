//! The managed browsers that are open, and when each has to close.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use deskgate_api::{Result, bail, error, shorten};
use deskgate_frontend::{Answer, Launch, Page, Viewport, browsers, web_address};
use deskgate_platform::random_id;
use deskgate_policy::{Effect, approve};
use parking_lot::Mutex;

use crate::{
    Attachment, Reply,
    core::{Caller, Core},
    dev_server::Started,
    execution::Execution,
    overview,
};

const MOST_PER_CLIENT: usize = 4;
const LOOK_EVERY: Duration = Duration::from_secs(1);
const MOST_NAMESAKES: usize = 20;

#[derive(Default)]
pub(crate) struct Sessions(Mutex<Vec<Arc<Session>>>);

pub(crate) struct Session {
    pub id: String,
    client_id: String,
    pub project_id: String,
    effects: Vec<Effect>,
    /// Whether a mode or a grant allowed it, and not the owner's yes. Then it closes when that goes.
    was_unasked: bool,
    page: Mutex<Page>,
    closer: deskgate_frontend::Closer,
    server: Mutex<Option<Arc<Started>>>,
    used_at: Mutex<Instant>,
}

impl Sessions {
    pub fn find(&self, client_id: &str, id: &str) -> Result<Arc<Session>> {
        let found = self
            .0
            .lock()
            .iter()
            .find(|session| session.id == id && session.client_id == client_id)
            .cloned();
        found.ok_or_else(|| error!(NotFound, "This client has no open page {}. It may have been idle too long. Call frontend_session_start.", shorten(id, 40)))
    }

    pub fn check_room(&self, client_id: &str) -> Result<()> {
        check_room(&self.0.lock(), client_id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    /// It does not wait for a call that is using the page.
    pub fn stop(&self, id: &str) {
        let stopped: Vec<_> = self.0.lock().extract_if(.., |session| session.id == id).collect();
        for session in stopped {
            session.closer.close();
            session.server.lock().take();
        }
    }
}

impl Session {
    pub fn with_page(
        &self,
        run: &Execution<'_>,
        work: impl FnOnce(&mut Page) -> Result<Answer>,
    ) -> Result<Reply> {
        *self.used_at.lock() = Instant::now();
        let edited_at = *run.core.workspaces.get(&self.project_id).edited_at.lock();
        let Answer { text, picture } = self.page.lock().after_edit(edited_at, work)?;
        // A dev server names files by their whole path.
        let top = run.root()?.path().join("").to_string_lossy().into_owned();
        let mut text = text.replace(&format!("file://{top}"), "").replace(&top, "");
        let attachments = picture.and_then(|(jpeg, css_width)| {
            let picture = deskgate_documents::whole_picture(jpeg)?;
            if picture.shown.0 != css_width {
                text += &format!("\n[The picture is {}x{}, so a point in it is {:.2} times its place in CSS pixels.]", picture.shown.0, picture.shown.1, f64::from(picture.shown.0) / f64::from(css_width));
            }
            Some(Attachment::Picture { media_type: picture.media_type, bytes: picture.bytes.into() })
        });
        Ok(Reply { attachments: attachments.into_iter().collect(), ..text.into() })
    }
}

impl Core {
    pub fn browser_profile(&self, id: &str) -> PathBuf {
        self.data.join("browsers").join(id)
    }

    /// Closes those that are idle or no longer allowed.
    pub fn review_sessions(&self) {
        let (config, all) = (self.config(), self.sessions.0.lock().clone());
        let idle = Duration::from_secs(config.settings.browser_idle_seconds.into());
        for session in all {
            let caller = Caller::new(config.clone(), &session.client_id)
                .and_then(|caller| caller.with_project(&session.project_id));
            let is_allowed = caller.is_ok_and(|caller| {
                let standing = caller.standing(self.now());
                let is_unasked = matches!(
                    deskgate_policy::decide(standing, &session.effects),
                    deskgate_policy::Verdict::Allow(_)
                );
                is_unasked || !session.was_unasked && approve(standing, &session.effects).is_ok()
            });
            if !is_allowed
                || config.settings.paused
                || self.stopping.load(Ordering::Relaxed)
                || session.used_at.lock().elapsed() > idle
            {
                self.sessions.stop(&session.id);
            }
        }
    }
}

impl Execution<'_> {
    pub fn session(&self, id: &str) -> Result<Arc<Session>> {
        let session = self.core.sessions.find(&self.action.client_id, id)?;
        // A plan is judged by its own project's mode.
        if self.action.project_id.as_ref().is_some_and(|own| *own != session.project_id) {
            bail!(InvalidArgument, "That page belongs to another project.");
        }
        Ok(session)
    }

    /// The first origin is the page's.
    pub fn open_session(
        &self,
        origins: &[String],
        viewport: Viewport,
        server: Option<Arc<Started>>,
    ) -> Result<Arc<Session>> {
        let (core, project, id) = (self.core, self.project()?, random_id("web"));
        let found =
            browsers().into_iter().find_map(|name| deskgate_shell::installed(&name, &project.path));
        let program = found.ok_or_else(|| {
            error!(
                Unavailable,
                "No Chrome, Edge or Chromium is installed. Ask the owner to install one."
            )
        })?;
        let (servers, store) = (core.dev_servers(project), core.sandbox_store(&project.id));
        let origins =
            origins.iter().map(|origin| web_address(origin)).collect::<Result<Vec<_>>>()?;
        let effects = origins.iter().map(|url| {
            Ok(Effect::Browse {
                origin: url.origin().ascii_serialization(),
                is_own: servers.judge(url)?,
            })
        });
        let effects = effects.collect::<Result<Vec<_>>>()?;
        let mark = core.mark(&id);
        let launch =
            Launch { program, mark, profile: core.browser_profile(&id), origins, store, viewport };
        let (page, closer) = Page::launch(launch)?;

        let mut all = core.sessions.0.lock();
        // Others may have started meanwhile.
        check_room(&all, &self.action.client_id)?;
        let shared = || {
            all.iter()
                .filter(|other| other.project_id == project.id)
                .find_map(|other| other.server.lock().clone())
        };
        let session = Arc::new(Session {
            was_unasked: matches!(
                deskgate_policy::decide(self.caller.standing(core.now()), &effects),
                deskgate_policy::Verdict::Allow(_)
            ),
            server: Mutex::new(server.or_else(shared)),
            client_id: self.action.client_id.clone(),
            project_id: project.id.clone(),
            used_at: Mutex::new(Instant::now()),
            page: Mutex::new(page),
            id,
            effects,
            closer,
        });
        all.push(session.clone());
        let (core, watched) = (core.clone(), Arc::downgrade(&session));
        std::thread::spawn(move || {
            while watched.strong_count() > 0 {
                core.review_sessions();
                std::thread::sleep(LOOK_EVERY);
            }
        });
        Ok(session)
    }

    /// The path and text of each ordinary file of the project that a page may mean by `name`, the likeliest first.
    pub fn sources(&self, name: &str) -> Vec<(String, String)> {
        let (Ok(root), Ok(project)) = (self.root(), self.project()) else { return Vec::new() };
        let name = name.replace('\\', "/");
        let entries = self.core.workspaces.get(&project.id).files.lock().listing(root, "");
        let whole = [&*name, name.trim_start_matches('/')]
            .into_iter()
            .find_map(|name| root.relative(name.as_ref()));
        let ending = format!("/{}", name.trim_start_matches(['.', '/']));
        let is_meant = |path: &&str| {
            whole.as_ref().map_or_else(
                || path.ends_with(&ending) || **path == ending[1..],
                |whole| whole == path,
            )
        };
        let mut paths: Vec<_> =
            overview::file_names(&entries).into_iter().filter(is_meant).collect();
        paths.sort_by_key(|path| path.len());
        paths
            .into_iter()
            .take(MOST_NAMESAKES)
            .filter_map(|path| Some((path.to_owned(), overview::read(root, path)?)))
            .collect()
    }
}

fn check_room(all: &[Arc<Session>], client_id: &str) -> Result<()> {
    let own = all.iter().filter(|session| session.client_id == client_id);
    let own: Vec<_> = own.map(|session| &*session.id).collect();
    if own.len() >= MOST_PER_CLIENT {
        bail!(Busy, "{} are open already. Close one with frontend_session_stop.", own.join(", "));
    }
    Ok(())
}
