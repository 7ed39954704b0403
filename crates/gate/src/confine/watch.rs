//! Sets aside the protected files that a sandboxed job got past the look at its writes.
//!
//! A job can do that through a link or by moving a folder, and can give its own repository a hook.
//! This renames such a file within moments, and before the job's reply. A mount is also lost when
//! the owner replaces its file, and then this puts it back.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use deskgate_api::{IoContext, Project, Result, visible_line};
use deskgate_changes::{git_folder_of, is_harmless_control};
use deskgate_files::Root;
use deskgate_files::guard::PROTECTED_NAMES;
use deskgate_platform::random_id;
use deskgate_sandbox::Confinement;
use deskgate_shell::Job;

use super::{Guarded, Reach};
use crate::{action::Action, core::Core};

const EVERY: Duration = Duration::from_millis(250);

/// One project's state. It is empty while no sandboxed job runs there.
#[derive(Default)]
pub(crate) struct Watch {
    /// The actions of those jobs, and the paths on which the owner lifted the guard for each.
    jobs: HashMap<String, Vec<PathBuf>>,
    /// The protected paths that are the owner's, and where each link among them leads.
    known: HashMap<PathBuf, Option<PathBuf>>,
    /// As of the last sweep.
    secrets: Vec<PathBuf>,
    swept_at: Option<Instant>,
    /// For the next job that ends.
    notes: Vec<String>,
}

impl Watch {
    pub fn is_in_use(&self) -> bool {
        !self.jobs.is_empty()
    }

    fn accept(&mut self, guarded: &Guarded) {
        self.known =
            guarded.protected.iter().map(|path| (path.clone(), path.read_link().ok())).collect();
    }
}

impl Core {
    /// Starts watching for a job, and gives what has to be guarded from it.
    pub fn begin_watch(
        &self,
        project: &Project,
        root: &Root,
        action: &Action,
        reach: &Reach,
    ) -> Guarded {
        let workspace = self.workspaces.get(&project.id);
        let mut watch = workspace.watch.lock();
        let swept = self.sweep(project, root, &mut watch);
        let guarded = swept.unwrap_or_else(|| self.guarded(&project.id, root));
        if !watch.is_in_use() {
            watch.accept(&guarded);
        }
        watch.jobs.insert(action.id.clone(), reach.lifted(root.path()));
        guarded
    }

    /// Looks once more, and tells what was set aside. Unless the job `goes_on`, its watch ends.
    pub fn end_watch(&self, action: &Action, goes_on: bool) -> Vec<String> {
        let Some(id) = &action.project_id else { return Vec::new() };
        self.with_watch(Some(id), |project, root, watch| {
            watch.jobs.contains_key(&action.id).then(|| self.sweep(project, root, watch));
        });
        // Even a project that has gone has to let go of the job.
        let workspace = self.workspaces.get(id);
        let mut watch = workspace.watch.lock();
        let is_watched = if goes_on {
            watch.jobs.contains_key(&action.id)
        } else {
            watch.jobs.remove(&action.id).is_some()
        };
        if is_watched { std::mem::take(&mut watch.notes) } else { Vec::new() }
    }

    /// Runs a change that was decided on, whose protected files are therefore to stay.
    pub fn unwatched<T>(&self, project: &Project, root: &Root, change: impl FnOnce() -> T) -> T {
        let workspace = self.workspaces.get(&project.id);
        let mut watch = workspace.watch.lock();
        self.sweep(project, root, &mut watch);
        let value = change();
        if watch.is_in_use() {
            let (earlier, mut now) =
                (std::mem::take(&mut watch.known), self.guarded(&project.id, root));
            // What a job made and is harmless so far has to be judged again.
            now.protected.retain(|path| earlier.contains_key(path) || !is_harmless(root, path));
            watch.accept(&now);
        }
        value
    }

    fn with_watch<T>(
        &self,
        project_id: Option<&str>,
        work: impl FnOnce(&Project, &Root, &mut Watch) -> T,
    ) -> Option<T> {
        let config = self.config();
        let project = crate::owner::projects::find(&config, project_id?).ok()?;
        let workspace = self.workspaces.get(&project.id);
        let mut watch = Some(workspace.watch.lock()).filter(|watch| watch.is_in_use())?;
        Some(work(project, &self.root(project).ok()?, &mut watch))
    }

    /// Gives what it found, unless it set something aside.
    fn sweep(&self, project: &Project, root: &Root, watch: &mut Watch) -> Option<Guarded> {
        if !watch.is_in_use() {
            return None;
        }
        watch.swept_at = Some(Instant::now());
        let mut found = Some(self.guarded(&project.id, root));
        let Guarded { protected, secrets } = found.clone()?;
        let quiet_since = self.workspaces.get(&project.id).writers.quiet_since();
        let is_owners = |path: &Path| {
            let born = path.symlink_metadata().and_then(|found| found.created()).ok();
            quiet_since
                .zip(born)
                .is_some_and(|(quiet, born)| quiet < born && born <= SystemTime::now())
        };
        watch.secrets = secrets.iter().map(|path| root.path().join(path)).collect();
        for path in protected {
            let target = path.read_link().ok();
            if watch.jobs.values().flatten().any(|lifted| path.starts_with(lifted))
                || is_owners(&path)
                || cfg!(target_os = "macos") && is_forbidden_at_top(root, &path)
            {
                watch.known.insert(path, target);
            } else if watch.known.get(&path) != Some(&target)
                && is_in_reach(root, &path)
                && !is_harmless(root, &path)
            {
                let shown =
                    root.relative(&path).unwrap_or_else(|| "a file of the repository".to_owned());
                let note = match set_aside(root, &path) {
                    Ok(name) => format!(
                        "{shown} appeared while a sandboxed command ran, and was renamed to {name}, because other programs would run it."
                    ),
                    Err(error) => format!(
                        "{shown} appeared while a sandboxed command ran, and could not be renamed: {error}. Other programs may run it."
                    ),
                };
                self.log_owner("sandbox", Some(&project.name), &note);
                watch.notes.truncate(10);
                watch
                    .notes
                    .push(format!("[{} To keep it, redo that with its folder in outside_paths, or use the file tools.]", visible_line(&note)));
                found = None;
            }
        }
        found
    }
}

/// The guards that a job has, each with the file that it is on.
pub(crate) struct Covered {
    reach: Reach,
    paths: HashMap<PathBuf, (bool, Option<u64>)>,
}

impl Covered {
    pub fn new(confinement: &Confinement, reach: Reach) -> Self {
        let Confinement { read_only, secrets, .. } = confinement;
        let all = read_only
            .iter()
            .map(|path| (path, false))
            .chain(secrets.iter().map(|path| (path, true)));
        Self { reach, paths: all.map(|(path, hide)| (path.clone(), (hide, inode(path)))).collect() }
    }
}

/// Sweeps and mends for as long as the job has a process. A job that cannot be guarded is ended.
pub(crate) async fn keep(core: Arc<Core>, project_id: String, job: Arc<Job>, mut covered: Covered) {
    while tokio::time::timeout(EVERY, job.wait_for(|progress| progress.gone)).await.is_err() {
        let (core, id, job) = (core.clone(), project_id.clone(), job.clone());
        let look = move || {
            core.with_watch(Some(&id), |project, root, watch| {
                if watch.swept_at.is_none_or(|at| at.elapsed() > EVERY) {
                    core.sweep(project, root, watch);
                }
                if let Err(error) = mend(&core, project, root, watch, &job, &mut covered)
                    && !job.progress().gone
                {
                    watch.notes.push(format!(
                        "[It was ended, because the sandbox could not guard a new file. {}]",
                        error.message
                    ));
                    job.cancel();
                }
            });
            covered
        };
        let Ok(returned) = tokio::task::spawn_blocking(look).await else { return };
        covered = returned;
    }
}

fn mend(
    core: &Core,
    project: &Project,
    root: &Root,
    watch: &Watch,
    job: &Job,
    covered: &mut Covered,
) -> Result<()> {
    let is_replaced = covered.paths.iter().any(|(path, (_, was))| inode(path) != *was);
    let is_new = |path: &PathBuf| !covered.paths.contains_key(path);
    let has_new = watch.known.keys().any(is_new) || watch.secrets.iter().any(is_new);
    if !is_replaced && !has_new {
        return Ok(());
    }
    let mut guarded = core.guarded(&project.id, root);
    // A job's own new repository stays open to it.
    guarded.protected.retain(|path| watch.known.contains_key(path));
    let confinement = core.confinement(project, root, &guarded, &covered.reach, true)?;
    let mut now = Covered::new(&confinement, covered.reach.clone());
    for (path, state) in
        now.paths.iter().filter(|(path, state)| covered.paths.get(*path) != Some(state))
    {
        // A Mac's profile goes by path, so it still holds for a file that was replaced.
        if cfg!(target_os = "macos") && state.0 && !covered.paths.contains_key(path) {
            let name = visible_line(&root.relative(path).unwrap_or_default());
            deskgate_api::bail!(
                Refused,
                "{name} may hold secrets. Run it again, with that in outside_paths if it needs it."
            );
        }
        job.cover(path, state.0)
            .or_else(|error| if path.exists() { Err(error) } else { Ok(()) })
            .about("A mount")?;
    }
    // What needs no guard is noted too, so that it is not news the next time.
    for path in watch.known.keys().chain(&watch.secrets) {
        now.paths.entry(path.clone()).or_insert_with(|| (false, inode(path)));
    }
    *covered = now;
    Ok(())
}

/// Tells a file from one that has taken its place.
pub(crate) fn inode(path: &Path) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    let born = found.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    // Numbers are reused at once, and times of birth are coarse.
    let born = born.map_or_default(|born| born.as_nanos() as u64);
    #[cfg(unix)]
    return Some(born ^ std::os::unix::fs::MetadataExt::ino(&found));
    #[cfg(not(unix))]
    return Some(born);
}

/// A Mac's profile lets no job make such a name. Further down, a job can move its folder into place.
fn is_forbidden_at_top(root: &Root, path: &Path) -> bool {
    let is_forbidden = |name: String| name != ".git" && PROTECTED_NAMES.contains(&&*name);
    root.relative(path).is_some_and(is_forbidden)
}

fn is_in_reach(root: &Root, path: &Path) -> bool {
    path.starts_with(root.path())
        || git_folder_of(root.path()).is_some_and(|git| path.starts_with(git))
}

fn is_harmless(root: &Root, path: &Path) -> bool {
    is_harmless_control(path, |folder| is_in_reach(root, folder))
}

/// By the folder's handle, so that a link which a job swaps in leads nowhere.
fn set_aside(root: &Root, path: &Path) -> std::io::Result<String> {
    let (folder, name) = root.parent(&root.place_of(path))?;
    let name = Path::new(&name);
    let mut new = format!("{}.blocked", name.display());
    if folder.symlink_metadata(&new).is_ok() {
        new = format!("{}.{}", name.display(), random_id("blocked"));
    }
    #[cfg(unix)]
    if let Ok(found) = folder.dir_metadata() {
        use cap_std::fs::PermissionsExt;
        // A job can take the write permission from the folder to keep its file in place.
        let mode = found.permissions().mode();
        _ = (mode & 0o200 == 0)
            .then(|| folder.set_permissions(".", PermissionsExt::from_mode(mode | 0o200)));
    }
    folder.rename(name, &folder, &new).map(|()| new)
}
