//! Gives the code index a project's current files and its language servers.

use std::time::Duration;

use deskgate_api::{IndexState, Project, Result, error};
use deskgate_changes::{Page, Since, uncommitted};
use deskgate_code::{Impact, Language, Revised, View};
use deskgate_files::{Root, text};

use crate::{core::Core, execution::Execution, overview};

/// How long an answer may read files that are not indexed yet.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

impl Execution<'_> {
    pub fn with_code<T>(&self, work: impl FnOnce(&View<'_>) -> Result<T>) -> Result<T> {
        self.core.with_code(self.project()?, self.root()?, PATIENCE, work)
    }
}

impl Core {
    /// The rest of the index fills in once the answer is there.
    pub fn with_code<T>(
        &self,
        project: &Project,
        root: &Root,
        patience: Duration,
        work: impl FnOnce(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        let workspace = self.workspaces.get(&project.id);
        let entries = workspace.files.lock().listing(root, "");
        workspace.update_servers(root, &self.sandbox_store(&project.id));
        let servers = |path: &str| self.language_server(project, root, path);
        let answer = work(&View::new(&workspace.code, root, &entries, &servers, patience));
        workspace.code.fill(self.root(project)?, &entries);
        answer
    }

    pub fn index_state(&self, project: &Project, root: &Root, build: bool) -> IndexState {
        let workspace = self.workspaces.get(&project.id);
        let entries = workspace.files.lock().listing(root, "");
        if let Some(root) = build.then(|| self.root(project).ok()).flatten() {
            workspace.code.fill(root, &entries);
        }
        IndexState {
            servers: self.describe_servers(project, &entries),
            ..workspace.code.state(root, &entries)
        }
    }

    /// Since the last commit, or with no repository as far back as the history goes.
    pub fn changes(
        &self,
        project: &Project,
        root: &Root,
        start: &str,
        cursor: Option<&str>,
    ) -> Result<Page> {
        let workspace = self.workspaces.get(&project.id);
        let by_history = || {
            self.history(&project.id, |history| {
                history.differences(root, &Since::Start, start, cursor)
            })
        };
        let page = uncommitted(root, &workspace.repositories, start, cursor)?
            .map_or_else(by_history, |page| Ok(Some(page)))?;
        page.ok_or_else(|| error!(Internal, "The history gave no changes."))
    }

    /// It starts with a line feed.
    pub fn analyse(
        &self,
        project: &Project,
        root: &Root,
        page: &Page,
        patience: Duration,
    ) -> Option<String> {
        let revised = |(path, before): &(String, Option<Vec<u8>>)| {
            let before = before.as_ref().filter(|_| Language::of(path).is_some());
            Revised {
                path: path.clone(),
                before: before
                    .and_then(|bytes| Some(text::decode(bytes)?.into_lines().into_owned())),
            }
        };
        let changes: Vec<_> = page.files.iter().map(revised).collect();
        let impact = (!changes.is_empty())
            .then(|| self.with_code(project, root, patience, |view| Ok(view.review(&changes))));
        Some(self.with_checks(project, root, impact?.ok()??))
    }

    /// For the owner.
    pub fn review(&self, project: &Project) -> Result<String> {
        let root = self.root(project)?;
        let page = self.changes(project, &root, "", None)?;
        let heading = page.text.lines().next().unwrap_or_default().to_owned();
        Ok(heading + &self.analyse(project, &root, &page, 12 * PATIENCE).unwrap_or_default())
    }

    pub fn with_checks(&self, project: &Project, root: &Root, impact: Impact) -> String {
        let Impact { text, tests, label } = impact;
        let checks = overview::checks_for(root, &self.workspaces.get(&project.id).files, &tests);
        if checks.is_empty() { text + &label } else { format!("{text}\nVerify: {checks}{label}") }
    }
}
