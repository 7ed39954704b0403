//! Which paths a sandboxed command cannot write, whether or not they exist.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use deskgate_api::Project;
use deskgate_changes::CONTROLS;
use deskgate_files::{Root, guard};
use deskgate_index::FileList;
use deskgate_sandbox::Oversight;
use parking_lot::Mutex;

use super::guarded::is_dependency;
use crate::core::Core;

struct Names {
    top: PathBuf,
    hidden: PathBuf,
    /// The controls of the owner's repositories. Those of a job's own are judged by what they hold.
    controls: Vec<PathBuf>,
    lifted: Vec<PathBuf>,
    files: Arc<Mutex<FileList>>,
}

impl Core {
    pub(super) fn oversight(
        &self,
        project: &Project,
        root: &Root,
        read_only: &[PathBuf],
        lifted: &[PathBuf],
    ) -> Oversight {
        let workspace = self.workspaces.get(&project.id);
        let is_control = |path: &&PathBuf| CONTROLS.iter().any(|name| path.ends_with(name));
        let repositories =
            read_only.iter().filter(is_control).filter(|path| path.with_file_name("HEAD").exists());
        let controls =
            repositories.flat_map(|path| CONTROLS.iter().map(|name| path.with_file_name(name)));
        let mut controls: Vec<_> = controls.chain(self.hooks_inside(root, root.path())).collect();
        super::keep_outermost(&mut controls);
        let (top, hidden) = (root.path().to_owned(), root.hidden().to_owned());
        let names = Names {
            top,
            hidden,
            controls,
            lifted: lifted.to_vec(),
            files: workspace.files.clone(),
        };
        Oversight {
            forbids: Arc::new(move |path| names.forbid(path)),
            writers: workspace.writers.clone(),
        }
    }
}

impl Names {
    fn forbid(&self, path: &Path) -> bool {
        let is_guarded = |path: &Path| self.is_control(path) || self.protected(path).is_some();
        // Nearly every write ends here, with no look at the disk.
        let real = is_guarded(path)
            .then(|| Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?)));
        real.flatten().is_some_and(|real| {
            !self.lifted.iter().any(|lifted| real.starts_with(lifted))
                && (self.is_control(&real)
                    || self.protected(&real).is_some_and(|path| !self.is_generated(path)))
        })
    }

    fn is_control(&self, path: &Path) -> bool {
        // They are sorted, and none is inside another.
        let before = self.controls.partition_point(|control| &**control <= path);
        self.controls[..before].last().is_some_and(|control| path.starts_with(control))
    }

    fn protected<'p>(&self, path: &'p Path) -> Option<&'p str> {
        let path = path.strip_prefix(&self.top).ok()?.to_str()?;
        let is_gits = || path.split('/').any(|name| name == ".git");
        Some(path).filter(|path| guard::is_protected(path) && !is_dependency(path) && !is_gits())
    }

    /// Whether it is in an ignored folder, where builds unpack other people's projects.
    fn is_generated(&self, path: &str) -> bool {
        let Ok(root) = Root::open(&self.top, &self.hidden) else { return false };
        let mut files = self.files.lock();
        files.sync(&root);
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders
            .take_while(|folder| !guard::is_protected(folder))
            .any(|folder| files.get(&folder.into()).is_some_and(|entry| entry.ignored))
    }
}
