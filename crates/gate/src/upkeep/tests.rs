//! What time and the caps remove, on a clock that the test moves.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use deskgate_api::{Decision, HOUR, MINUTE, Mode, OwnerRequest, Picked, Span};
use deskgate_platform::{DataDir, now, random_token};
use serde_json::{Value, json};

use super::*;
use crate::{LocalOptions, Owner, Requester};

struct World {
    owner: Owner,
    client: Requester,
    clock: Arc<AtomicI64>,
    project: tempfile::TempDir,
    _data: tempfile::TempDir,
}

impl World {
    fn new(mode: Mode) -> Self {
        let (data, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let clock = Arc::new(AtomicI64::new(now()));
        let (folder, time) = (DataDir::open(data.path()).unwrap(), clock.clone());
        let owner = Owner::open_with_clock(folder, move || time.load(Relaxed)).unwrap();
        let path = project.path().into();
        owner.handle(OwnerRequest::AddProject { path, name: None, mode: Some(mode) }).unwrap();
        let options =
            LocalOptions { client: "test".into(), read_only: false, tools: None, folder: None };
        let client = owner.serve(&tokio::runtime::Handle::current(), || {}).local(options).unwrap();
        Self { owner, client, clock, project, _data: data }
    }

    /// Moves the clock, and prunes.
    fn wait(&self, time: Millis) {
        self.clock.fetch_add(time, Relaxed);
        self.client.core.store.flush();
        prune(&self.client.core, true).unwrap();
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.client.call(tool, serde_json::from_value(arguments).unwrap()).await
    }

    async fn write(&self, path: &str, content: &str) -> Reply {
        let arguments =
            json!({"path": path, "content": content, "overwrite": true, "wait_seconds": 0});
        self.call("file_write", arguments).await
    }

    fn checkpoints(&self) -> usize {
        let all = self.owner.handle(OwnerRequest::History { project: None, limit: 100 });
        all.unwrap().as_array().unwrap().len()
    }
}

#[tokio::test]
async fn a_jump_of_the_clock_costs_no_history_but_time_does() {
    let world = World::new(Mode::Edit);
    for content in ["1", "2", "3"] {
        world.write("a", content).await;
    }
    let is_kept_after = |change| {
        world.wait(change);
        let activity = world.client.core.store.activity(1, None, &Default::default()).unwrap();
        assert_eq!(world.checkpoints(), if activity.is_empty() { 1 } else { 3 });
        !activity.is_empty()
    };
    assert!([0, 400 * DAY, -1200 * DAY, 800 * DAY].into_iter().all(is_kept_after));
    assert!(is_kept_after(DAY) && is_kept_after(60 * DAY));
    assert!(!is_kept_after(DAY));
}

#[tokio::test]
async fn a_request_waits_through_a_little_time_and_no_jump() {
    let world = World::new(Mode::Ask);
    for (name, change, is_run) in
        [("soon", MINUTE, true), ("ahead", DAY, false), ("back", -HOUR, false)]
    {
        let id = world.write(name, "x").await.id.unwrap();
        world.clock.fetch_add(change, Relaxed);
        let decision = Decision::Allow { span: Span::Once, picked: Picked::default() };
        assert_eq!(
            world.owner.handle(OwnerRequest::Decide { id: id.clone(), decision }).is_ok(),
            is_run
        );
        let result = world.call("action_status", json!({"id": id})).await.text;
        assert_eq!(result.contains("did not answer in time"), !is_run, "{result}");
        assert_eq!(world.project.path().join(name).exists(), is_run);
    }
}

#[tokio::test]
async fn the_oldest_checkpoints_go_past_the_size_and_the_latest_can_be_undone() {
    let world = World::new(Mode::Edit);
    let versions: Vec<String> =
        (0..12).map(|_| (0..5000).map(|_| random_token("")).collect()).collect();
    for content in &versions {
        world.write("a", content).await;
    }
    world.wait(0);
    assert_eq!(world.checkpoints(), versions.len());
    let setting = OwnerRequest::SetSetting { name: "history_mib".into(), value: "1".into() };
    world.owner.handle(setting).unwrap();
    world.wait(0);
    assert!((1..8).contains(&world.checkpoints()));
    world.call("changes_undo", json!({})).await;
    assert!(fs::read_to_string(world.project.path().join("a")).unwrap() == versions[10]);
}

#[tokio::test]
async fn job_output_is_kept_up_to_its_count_and_its_size() {
    let world = World::new(Mode::Edit);
    let core = &world.client.core;
    let add = |name: usize, bytes| {
        fs::File::create(core.job_log(&name.to_string())).unwrap().set_len(bytes).unwrap()
    };
    let kept = || {
        world.wait(0);
        fs::read_dir(core.data.join("jobs")).unwrap().count()
    };
    add(0, MOST_LOG_BYTES);
    assert_eq!(kept(), 1);
    add(0, MOST_LOG_BYTES + 1);
    assert_eq!(kept(), 0);
    (0..=MOST_LOGS).for_each(|name| add(name, 1));
    assert_eq!([kept(), kept()], [MOST_LOGS; 2]);
}

#[tokio::test]
async fn a_history_goes_with_its_project_but_outlasts_a_lost_database() {
    let world = World::new(Mode::Edit);
    world.write("a", "1").await;
    let core = &world.client.core;
    let id = core.config().projects[0].id.clone();
    let [own, unknown] = [&*id, "prj_unknown"].map(|id| History::folder(&core.data, id));
    fs::create_dir(&unknown).unwrap();
    let file = fs::File::create(unknown.join("history.db")).unwrap();
    world.owner.handle(OwnerRequest::RemoveProject { project: id }).unwrap();
    world.wait(0);
    assert_eq!([own.exists(), unknown.exists()], [false, true]);
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    world.wait(0);
    assert!(!unknown.exists());
}

#[tokio::test]
async fn what_has_lain_long_in_the_jobs_temporary_folder_goes() {
    let world = World::new(Mode::Edit);
    let core = &world.client.core;
    let temp = core.sandbox_store(&core.config().projects[0].id).join("tmp");
    fs::create_dir_all(&temp).unwrap();
    fs::File::create(temp.join("copy")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let is_kept = |time| {
        fs::write(temp.with_file_name("used"), "").unwrap();
        core.workspaces.get(&core.config().projects[0].id);
        prune_sandboxes(core, time, true);
        assert!(temp.exists());
        temp.join("copy").exists()
    };
    assert_eq!([Duration::from_secs(600), Duration::ZERO].map(is_kept), [true, false]);
}
