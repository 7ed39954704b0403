//! The plan step: a tool's only way to files, which notes each effect before it is touched.

use std::{
    collections::{HashMap, HashSet},
    io, mem,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use deskgate_api::{
    Commands, IoContext, Mode, Project, Result, Settings, bail, error, limits::EDIT_BYTES,
};
use deskgate_changes::{CONTROLS, History};
use deskgate_files::{Change, Located, Place, Root, Snapshot, State, guard, is_absent};
use deskgate_policy::{Effect, Standing, Verdict, decide};

use crate::{
    action::Action,
    core::Core,
    tool::{Call, Work},
    tools,
};

const MOST_REMOVED: usize = 10_000;

pub(crate) struct Planner<'a> {
    core: &'a Core,
    standing: Standing<'a>,
    /// The client's own words.
    pub purpose: Option<String>,
    /// How long the client waits for its reply.
    pub wait: Duration,
    root: Option<&'a Root>,
    pub effects: Vec<Effect>,
    declared: HashSet<Effect>,
    /// Whether planning has looked at something that the client may not read unasked. If so, even
    /// a failure is told only with the owner's consent.
    pub saw_guarded: bool,
    /// Files as the earlier steps of a plan leave them.
    pub drafts: HashMap<Place, Option<Snapshot>>,
}

impl<'a> Planner<'a> {
    pub fn new(core: &'a Core, standing: Standing<'a>, root: Option<&'a Root>) -> Self {
        Self {
            core,
            standing,
            root,
            purpose: None,
            wait: Duration::ZERO,
            effects: Vec::new(),
            declared: HashSet::new(),
            saw_guarded: false,
            drafts: HashMap::new(),
        }
    }

    pub fn projects(&self) -> Vec<Project> {
        let config = self.core.config();
        config
            .projects
            .iter()
            .filter(|project| self.standing.client.sees(&project.id))
            .cloned()
            .collect()
    }

    /// A request or job of this client that this connection could have started itself.
    pub fn own_action(&mut self, id: &str) -> Result<String> {
        let action = self.core.actions.find(self.core, &self.standing.client.id, id)?;
        if let Some(scope) = tools::find(&action.tool)?.spec.nature.scope() {
            self.declare(Effect::Use { scope })?;
        }
        Ok(action.id.clone())
    }

    /// A job of this client in this project.
    pub fn own_job(&self, id: &str) -> Result<Arc<Action>> {
        let action = self.core.actions.find(self.core, &self.standing.client.id, id)?;
        if action.project_id.as_ref() != self.standing.project.map(|project| &project.id) {
            bail!(InvalidArgument, "That job runs in another project. Leave project out.");
        }
        Ok(action)
    }

    /// Whether the mode alone allows `effect`.
    pub fn allows_outright(&self, effect: Effect) -> bool {
        matches!(decide(Standing { grants: &[], ..self.standing }, &[effect]), Verdict::Allow(_))
    }

    /// Whether a command that does not ask otherwise is sandboxed.
    pub fn confines(&self) -> bool {
        let is_open = |project: &Project| {
            project.mode == Mode::Full || project.commands == Commands::Unconfined
        };
        !self.standing.project.is_some_and(is_open)
            && deskgate_sandbox::state(&self.core.data).works()
    }

    /// Declares what the sandbox cannot hide from a command.
    pub fn declare_set_aside(&mut self) -> Result<Vec<Effect>> {
        let effects = self.core.set_aside(&self.project()?.id, self.root()?);
        effects.iter().try_for_each(|effect| self.declare(effect.clone())).map(|()| effects)
    }

    /// Resolves a path that a sandboxed command wants to have opened.
    pub fn reaching(&mut self, path: &str) -> Result<PathBuf> {
        let root = self.root()?;
        let place = root.locate(path)?.place;
        // A new protected file needs its new folder, which is guarded as a whole.
        let is_new_and_protected = |folder: &Place| {
            matches!(folder, Place::Inside(path) if guard::is_protected(path))
                && root.metadata(folder).is_err()
        };
        let real = root.absolute(
            &place.ancestors().take_while(is_new_and_protected).last().unwrap_or(place.clone()),
        );
        // With the home folder, a command has the owner's keys and profiles, and is not confined.
        if real == root.path()
            || deskgate_platform::home_dir().is_some_and(|home| home.starts_with(&real))
            || real.parent().is_none()
            || ["/proc", "/dev", "/sys"].iter().any(|system| real.starts_with(system))
        {
            bail!(
                InvalidPath,
                "{path} cannot be opened to the sandbox. Name a narrower path, or ask with unconfined: true."
            );
        }
        self.check_nested(&real)?;
        self.declare(Effect::Reach { path: real.to_string_lossy().into_owned() }).map(|()| real)
    }

    /// Notes an effect, and stops the plan at once if it is refused.
    pub fn declare(&mut self, effect: Effect) -> Result<()> {
        match decide(self.standing, std::slice::from_ref(&effect)) {
            Verdict::Refuse(refusal) => return Err(refusal),
            Verdict::Ask => {
                self.saw_guarded |= matches!(
                    effect,
                    Effect::Read { .. } | Effect::ReadOutside { .. } | Effect::Screen { .. }
                )
            }
            Verdict::Allow(_) => {}
        }
        self.effects.extend(self.declared.insert(effect.clone()).then_some(effect));
        Ok(())
    }

    /// Resolves a file or folder that will be read.
    pub fn reading(&mut self, path: &str) -> Result<Located> {
        let at = self.root()?.locate(path)?;
        self.declare_read(&at)?;
        Ok(at)
    }

    /// Resolves a path that has to be in the project, and whose content is not read through it.
    pub fn inside(&self, path: &str) -> Result<String> {
        match self.root()?.locate(path)?.place {
            Place::Inside(path) => Ok(path),
            Place::Outside(_) => {
                bail!(OutsideProject, "path has to be in the project. Leave it out for all of it.")
            }
        }
    }

    /// Resolves a file that will be written, through any link.
    pub fn changing(&mut self, path: &str) -> Result<Located> {
        if path.ends_with('/') {
            bail!(
                InvalidPath,
                "{path} names a folder. Give the file's name; its folders are created."
            );
        }
        let at = self.root()?.locate(path)?;
        self.declare_write(&at)?;
        if self
            .root()?
            .metadata(&at.place)
            .is_ok_and(|found| found.is_file() && found.permissions().readonly())
        {
            bail!(
                Refused,
                "{} is marked read-only. Make it writable first, if that is meant.",
                at.shown
            );
        }
        Ok(at)
    }

    /// Resolves an entry that will be made or removed. A link stands for itself.
    pub fn changing_entry(&mut self, path: &str) -> Result<Located> {
        let root = self.root()?;
        let at = root.locate_entry(path)?;
        let real = root.absolute(&at.place);
        if root.path().starts_with(&real) || root.hidden().starts_with(&real) {
            bail!(
                InvalidPath,
                "{} holds the project itself or Deskgate's data. Name something inside it.",
                at.shown
            );
        }
        self.declare_write(&at).map(|()| at)
    }

    /// Resolves an entry, and plans to remove it and all below it, each folder before its contents.
    pub fn removing(&mut self, path: &str) -> Result<(Located, Vec<Change>)> {
        let (root, top) = (self.root()?, self.changing_entry(path)?);
        let (mut changes, mut waiting, mut total) = (Vec::new(), vec![top.clone()], 0);
        while let Some(at) = waiting.pop() {
            self.declare_write(&at)?;
            let found = root.snapshot(&at.place).about(&at.shown)?;
            let (state, bytes) =
                found.ok_or_else(|| root.explain(&at, &io::ErrorKind::NotFound.into()))?;
            if State::is_folder(Some(&state)) {
                let entries =
                    root.folder(&at.place).and_then(|dir| dir.entries()).about(&at.shown)?;
                waiting.extend(entries.flatten().map(|entry| at.join(entry.file_name().as_ref())));
            }
            total += bytes.len();
            if changes.len() + waiting.len() > MOST_REMOVED || total > 4 * EDIT_BYTES {
                bail!(
                    TooLarge,
                    "{} holds over {MOST_REMOVED} entries or 256 MiB. Use execute_shell for it.",
                    top.shown
                );
            }
            changes.push(Change { at, before: Some(state), after: None });
        }
        Ok((top, changes))
    }

    /// The file at a place that has been declared, if there is one.
    pub fn file(&self, at: &Located) -> Result<Option<Snapshot>> {
        if let Some(draft) = self.drafts.get(&at.place) {
            return Ok(draft.clone());
        }
        let root = self.root()?;
        match root.metadata(&at.place) {
            Err(error) if is_absent(&error) => Ok(None),
            Ok(found) if found.is_file() && found.len() <= EDIT_BYTES as u64 => {
                root.snapshot(&at.place).about(&at.shown)
            }
            // Reading it gives the reason why not.
            _ => root.read(at).map(|_| None),
        }
    }

    pub fn declare_write(&mut self, at: &Located) -> Result<()> {
        self.declare_change(at, at.is_secret(), self.is_protected(self.root()?, at))?;
        self.declare_read(at)
    }

    /// Putting back an earlier state shows the client nothing, and gives no program new orders
    /// unless it is a hook or configuration.
    pub fn declare_restore(&mut self, change: &Change) -> Result<()> {
        let at = &change.at;
        let protected = match History::is_git_data(&at.place) {
            true => at.place.as_path().iter().any(|name| CONTROLS.iter().any(|word| name == *word)),
            false => {
                self.is_protected(self.root()?, at) || at.is_secret() && change.before.is_some()
            }
        };
        self.declare_change(at, false, protected)
    }

    /// Runs `work` on the project's history, with the client's id.
    pub fn history<T>(
        &self,
        work: impl FnOnce(&mut History, &Root, &str) -> Result<T>,
    ) -> Result<T> {
        let (root, project) =
            (self.root()?, self.standing.project.map_or_default(|project| project.id.as_str()));
        self.core.history(project, |history| work(history, root, &self.standing.client.id))
    }

    /// What this gives of the project's code is read unasked, so the client has to have that scope.
    pub fn with_code<T>(
        &mut self,
        work: impl FnOnce(&deskgate_code::View<'_>) -> Result<T>,
    ) -> Result<T> {
        self.declare(Effect::Use { scope: deskgate_api::Scope::Read })?;
        self.core.with_code(self.project()?, self.root()?, crate::code::PATIENCE, work)
    }

    pub fn client(&self) -> &deskgate_api::Client {
        self.standing.client
    }

    /// Plans one step of a plan as a lone call would be, and gives its own effects too.
    pub fn step(
        &mut self,
        nature: crate::Nature,
        call: Box<dyn Call>,
    ) -> Result<(Box<dyn Work>, Vec<Effect>)> {
        let mut own = Planner {
            purpose: self.purpose.clone(),
            wait: self.wait,
            drafts: mem::take(&mut self.drafts),
            ..Planner::new(self.core, self.standing, self.root)
        };
        let work = nature
            .scope()
            .map(|scope| own.declare(Effect::Use { scope }))
            .transpose()
            .and_then(|_| call.plan(&mut own));
        self.drafts = own.drafts;
        own.effects.iter().try_for_each(|effect| self.declare(effect.clone()))?;
        Ok((work?, own.effects))
    }

    pub fn handoff(&self) -> Result<Option<deskgate_api::Handoff>> {
        Ok(crate::handoff::current(self.root()?, self.core))
    }

    pub fn bundle(
        &mut self,
        wish: &deskgate_api::BundleWish,
    ) -> Result<(String, Vec<crate::bundle::Included>)> {
        self.declare(Effect::Use { scope: deskgate_api::Scope::Read })?;
        self.core.bundle(self.project()?, self.root()?, wish)
    }

    pub fn project(&self) -> Result<&'a Project> {
        self.standing.project.ok_or_else(|| error!(Internal, "This tool works in no project."))
    }

    pub fn dev_servers(&self) -> Result<crate::dev_server::DevServers> {
        Ok(self.core.dev_servers(self.project()?))
    }

    pub fn dev_command(&self) -> Result<(String, String)> {
        self.core.dev_command(self.project()?, self.root()?)
    }

    pub fn settings(&self) -> Settings {
        self.core.config().settings.clone()
    }

    fn declare_change(&mut self, at: &Located, secret: bool, protected: bool) -> Result<()> {
        let path = at.place.text();
        self.declare(match at.place {
            Place::Inside(_) => Effect::Write { path, secret, protected },
            Place::Outside(_) => Effect::WriteOutside { path, secret },
        })?;
        self.check_nested(&self.root()?.absolute(&at.place))
    }

    /// Resolves a folder of the project for a command to start in.
    pub fn working_folder(&self, path: &str) -> Result<String> {
        let root = self.root()?;
        let at = root.locate(path)?;
        let Place::Inside(folder) = &at.place else {
            bail!(
                OutsideProject,
                "cwd has to be in the project. Leave it out to start at the top."
            );
        };
        match root.folder(&at.place) {
            Ok(_) => Ok(folder.clone()),
            Err(_) => {
                bail!(NotFound, "cwd {} is not a folder. Find it with directory_list.", at.shown)
            }
        }
    }

    /// A project whose mode refuses edits stays so when it is reached through another.
    fn check_nested(&self, real: &std::path::Path) -> Result<()> {
        let config = self.core.config();
        let holders = config.projects.iter().filter(|project| real.starts_with(&project.path));
        match holders.max_by_key(|project| project.path.as_os_str().len()) {
            Some(holder)
                if Some(&holder.id) != self.standing.project.map(|own| &own.id)
                    && matches!(holder.mode, Mode::ReadOnly | Mode::Handoff) =>
            {
                bail!(
                    Refused,
                    "That file belongs to another project, which is in {} mode.",
                    holder.mode
                )
            }
            _ => Ok(()),
        }
    }

    fn declare_read(&mut self, at: &Located) -> Result<()> {
        let (path, secret) = (at.place.text(), at.is_secret());
        self.declare(match &at.place {
            Place::Inside(_) => Effect::Read { path, secret },
            Place::Outside(real) => {
                let folder = real.parent().filter(|_| !real.is_dir()).unwrap_or(real);
                Effect::ReadOutside { path, folder: folder.to_string_lossy().into_owned(), secret }
            }
        })
    }

    fn is_protected(&self, root: &Root, at: &Located) -> bool {
        let real = root.absolute(&at.place);
        let holds = |hooks: &std::path::PathBuf| {
            guard::is_within(&real.to_string_lossy(), &hooks.to_string_lossy())
        };
        at.is_protected() || self.core.hooks.around(&real).iter().any(holds)
    }

    pub fn root(&self) -> Result<&'a Root> {
        self.root.ok_or_else(|| error!(Internal, "This tool works in no project."))
    }
}
