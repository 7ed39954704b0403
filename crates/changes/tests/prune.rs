//! The history stays within its bounds, and what it keeps can still be undone.

use std::{fs, sync::Arc};

use deskgate_changes::{History, Origin, Selection};
use deskgate_files::Root;
use deskgate_index::{Contents, FileList};
use deskgate_platform::{DataDir, now};
use parking_lot::Mutex;

#[test]
fn pruning_drops_the_oldest_and_leaves_the_latest_whole() {
    let (project, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let data = DataDir::open(data.path()).unwrap();
    let root = Root::open(&dunce::canonicalize(project.path()).unwrap(), data.path()).unwrap();
    let files = Arc::new(Mutex::new(FileList::new(Contents::Project)));
    let mut history = History::open(&data, "p", files).unwrap();
    let origin = Origin {
        client_id: None,
        actor: String::new(),
        tool: String::new(),
        summary: String::new(),
        undoes: Vec::new(),
    };
    let content =
        |version: u32| format!("{:?}", Vec::from_iter(version * 1000..version * 1000 + 1000));
    for version in 0..20 {
        let id = format!("chk_{version}");
        history.begin(&root, &id, origin.clone()).unwrap();
        fs::write(project.path().join("f"), content(version)).unwrap();
        history.end(Ok(&root), &id, false).unwrap();
    }
    let kept_after = |oldest, most_bytes| {
        history.prune(oldest, most_bytes).unwrap();
        history.latest(None, 100).unwrap().len()
    };
    assert_eq!(kept_after(0, i64::MAX), 20);
    assert!((2..20).contains(&kept_after(0, 30_000)));
    assert_eq!(kept_after(now() + 1, i64::MAX), 1);

    let latest = Selection { id: None, and_later: false, client_id: None, only: None };
    let undo = history.plan_undo(&root, &latest).unwrap();
    history.undo(&root, "chk_undo", origin, undo).unwrap();
    assert_eq!(fs::read_to_string(project.path().join("f")).unwrap(), content(18));
}
