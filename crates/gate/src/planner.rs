//! The plan step: a tool's only way to files, which notes each effect before it is touched.

use deskgate_api::{Mode, Project, Result, bail, error};
use deskgate_files::{Located, Place, Root, guard};
use deskgate_policy::{Effect, Standing, Verdict, decide};

use crate::{core::Core, tools};

pub(crate) struct Planner<'a> {
    core: &'a Core,
    standing: Standing<'a>,
    root: Option<&'a Root>,
    pub effects: Vec<Effect>,
    /// Whether planning has looked at something that the client may not read unasked. If so, even
    /// a failure is told only with the owner's consent.
    pub saw_guarded: bool,
}

impl<'a> Planner<'a> {
    pub fn new(core: &'a Core, standing: Standing<'a>, root: Option<&'a Root>) -> Self {
        Self { core, standing, root, effects: Vec::new(), saw_guarded: false }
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

    /// Notes an effect, and stops the plan at once if it is refused.
    pub fn declare(&mut self, effect: Effect) -> Result<()> {
        match decide(self.standing, std::slice::from_ref(&effect)) {
            Verdict::Refuse(refusal) => return Err(refusal),
            Verdict::Ask => {
                self.saw_guarded |=
                    matches!(effect, Effect::Read { .. } | Effect::ReadOutside { .. })
            }
            Verdict::Allow(_) => {}
        }
        self.effects.push(effect);
        Ok(())
    }

    /// Resolves a file or folder that will be read.
    pub fn reading(&mut self, path: &str) -> Result<Located> {
        let at = self.root()?.locate(path)?;
        self.declare_read(&at)?;
        Ok(at)
    }

    /// Resolves a file that will be changed, and reads it if it exists.
    pub fn changing(&mut self, path: &str) -> Result<(Located, Result<Vec<u8>>)> {
        let root = self.root()?;
        let at = root.locate(path)?;
        let (path, secret) = (at.place.text(), at.is_secret());
        self.declare(match at.place {
            Place::Inside(_) => {
                Effect::Write { path, secret, protected: self.is_protected(root, &at) }
            }
            Place::Outside(_) => Effect::WriteOutside { path, secret },
        })?;
        self.check_nested(&root.absolute(&at.place))?;
        self.declare_read(&at)?;
        if root
            .metadata(&at.place)
            .is_ok_and(|found| found.is_file() && found.permissions().readonly())
        {
            bail!(
                Refused,
                "{} is marked read-only. Make it writable first, if that is meant.",
                at.shown
            );
        }
        let content = root.read(&at);
        Ok((at, content))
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

    fn root(&self) -> Result<&'a Root> {
        self.root.ok_or_else(|| error!(Internal, "This tool works in no project."))
    }
}
