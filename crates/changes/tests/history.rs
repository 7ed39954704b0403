//! The history stays within its bounds, and true to what it has kept.

#![cfg(test)]

use std::{fs, sync::Arc};

use deskgate_changes::{History, Origin, Selection, Since};
use deskgate_files::{ChangeSet, Root};
use deskgate_index::{Contents, FileList};
use deskgate_platform::{DataDir, now};
use parking_lot::Mutex;
use tempfile::TempDir;

const LATEST: Selection<'_> = Selection { id: None, and_later: false, client_id: None, only: None };

struct Project {
    root: Root,
    data: DataDir,
    _folders: [TempDir; 2],
}

impl Project {
    fn new() -> Self {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let data = DataDir::open(folders[0].path()).unwrap();
        let root =
            Root::open(&dunce::canonicalize(folders[1].path()).unwrap(), data.path()).unwrap();
        Self { root, data, _folders: folders }
    }

    fn history(&self) -> History {
        let files = Arc::new(Mutex::new(FileList::new(Contents::Project)));
        History::open(&self.data, "p", files).unwrap()
    }

    fn edit(&self, history: &mut History, id: &str, text: &str) {
        let (at, mut set) = (self.root.locate("f").unwrap(), ChangeSet::default());
        let before = self.root.snapshot(&at.place).unwrap();
        set.put(at, before, Some(text.into()), None);
        history.apply(&self.root, id, origin(), set).unwrap();
    }

    fn undo(&self, history: &mut History) -> String {
        let undo = history.plan_undo(&self.root, &LATEST).unwrap();
        history.undo(&self.root, "chk_undo", origin(), undo).unwrap();
        fs::read_to_string(self.root.path().join("f")).unwrap()
    }

    fn write(&self, text: &str) {
        fs::write(self.root.path().join("f"), text).unwrap();
    }
}

fn origin() -> Origin {
    let text = String::new;
    Origin { client_id: None, actor: text(), tool: text(), summary: text(), undoes: Vec::new() }
}

#[test]
fn a_review_does_not_count_for_an_edit_that_takes_the_number_of_one_taken_back() {
    let project = Project::new();
    let (root, mut history) = (&project.root, project.history());
    project.write("1\n");
    project.edit(&mut history, "chk_there", "2\n");
    history.begin_review(root, "client").unwrap();
    project.edit(&mut history, "chk_back", "1\n");
    history.merge(&["chk_there".into(), "chk_back".into()], "chk_plan", &origin()).unwrap();
    project.edit(&mut history, "chk_next", "3\n");
    history.end_review("client").unwrap();
    let page = history.differences(root, &Since::Review { client_id: "client" }, "", None);
    assert!(page.unwrap().unwrap().text.contains("-1\n+3"));
}

#[test]
fn pruning_drops_the_oldest_and_leaves_the_latest_whole() {
    let project = Project::new();
    let (root, mut history) = (&project.root, project.history());
    let content =
        |version: u32| format!("{:?}", Vec::from_iter(version * 1000..version * 1000 + 1000));
    for version in 0..20 {
        let id = format!("chk_{version}");
        history.begin(root, &id, origin()).unwrap();
        project.write(&content(version));
        history.end(Ok(root), &id, false).unwrap();
    }
    let kept_after = |oldest, most_bytes| {
        history.prune(oldest, most_bytes).unwrap();
        history.latest(None, 100).unwrap().len()
    };
    assert_eq!(kept_after(0, i64::MAX), 20);
    assert!((2..20).contains(&kept_after(0, 30_000)));
    assert_eq!(kept_after(now() + 1, i64::MAX), 1);
    assert_eq!(project.undo(&mut history), content(18));
}

#[test]
#[cfg(unix)]
fn only_an_undo_may_cost_a_group_its_access() {
    let project = Project::new();
    let (mut history, file) = (project.history(), project.root.path().join("f"));
    project.edit(&mut history, "chk_0", "old");
    let mut write = |id: &str, mode: u32, undoes: Vec<String>| {
        // Not even root can give a file to this group.
        let rights = serde_json::json!({"mode": mode, "owner": [u32::MAX, u32::MAX]});
        let (at, mut set) = (project.root.locate("f").unwrap(), ChangeSet::default());
        let before = project.root.snapshot(&at.place).unwrap();
        set.put(at, before, Some(id.into()), serde_json::from_value(rights).unwrap());
        let result = history.apply(&project.root, id, Origin { undoes, ..origin() }, set);
        (result.map_err(|error| error.code), fs::read_to_string(&file).unwrap())
    };
    assert_eq!(write("chk_1", 0o640, vec![]), (Err(deskgate_api::Code::Refused), "old".into()));
    assert_eq!(fs::read_dir(project.root.path()).unwrap().count(), 1);
    assert_eq!(write("chk_2", 0o644, vec![]), (Ok(()), "chk_2".into()));
    assert_eq!(write("chk_3", 0o640, vec!["chk_2".into()]), (Ok(()), "chk_3".into()));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn pruning_leaves_a_running_commands_checkpoint() {
    let project = Project::new();
    let (root, mut history) = (&project.root, project.history());
    project.write("first");
    history.begin(root, "chk_job", origin()).unwrap();
    project.write("halfway");
    history.end(Ok(root), "chk_job", true).unwrap();
    let mut set = ChangeSet::default();
    set.put(root.locate("other").unwrap(), None, Some("other".into()), None);
    history.apply(root, "chk_edit", origin(), set).unwrap();
    history.prune(now() + 1, 0).unwrap();
    project.write("last");
    history.end(Ok(root), "chk_job", false).unwrap();
    let undo = history.plan_undo(root, &Selection { id: Some("chk_job"), ..LATEST }).unwrap();
    history.undo(root, "chk_undo", origin(), undo).unwrap();
    assert_eq!(fs::read_to_string(root.path().join("f")).unwrap(), "first");
}

#[test]
fn neither_a_wrong_date_nor_a_large_outside_change_costs_an_undo() {
    let project = Project::new();
    let (root, mut history) = (&project.root, project.history());
    let large = root.path().join("large");
    fs::write(&large, format!("{:?}", Vec::from_iter(0..50_000))).unwrap();
    history.take_baseline(root).unwrap();
    project.edit(&mut history, "chk_0", "0");
    fs::remove_file(large).unwrap();
    history.begin_review(root, "client").unwrap();
    (1..4).for_each(|own| project.edit(&mut history, &format!("chk_{own}"), &own.to_string()));
    drop(history);
    let db =
        rusqlite::Connection::open(History::folder(&project.data, "p").join("history.db")).unwrap();
    db.execute("UPDATE checkpoints SET at = 0 WHERE id = 'chk_2'", []).unwrap();
    db.close().unwrap();
    let history = project.history();
    history.prune(1, 10_000).unwrap();
    assert_eq!(history.latest(None, 9).unwrap().len(), 4);
}

#[test]
fn outside_changes_after_the_latest_edit_count_against_the_size() {
    let project = Project::new();
    let (root, mut history) = (&project.root, project.history());
    let large = root.path().join("large");
    fs::write(&large, format!("{:?}", Vec::from_iter(0..5000))).unwrap();
    history.take_baseline(root).unwrap();
    project.edit(&mut history, "chk_0", "0");
    fs::write(&large, "small").unwrap();
    history.begin_review(root, "client").unwrap();
    let mut is_kept = |most_bytes| {
        history.prune(0, most_bytes).unwrap();
        let page = history.differences(root, &Since::Start, "large", None).unwrap().unwrap();
        (!page.text.contains("no longer has"), history.latest(None, 9).unwrap().len())
    };
    assert_eq!([is_kept(i64::MAX), is_kept(1000)], [(true, 1), (false, 1)]);
}
