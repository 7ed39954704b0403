//! `full` mode that is limited in time.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use deskgate_api::{MINUTE, Mode, OwnerRequest, ProjectChange};
use deskgate_gate::Owner;
use deskgate_platform::DataDir;

#[test]
fn it_ends_on_time_and_when_the_clock_is_set_back() {
    let (data, folder, now) =
        (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
    let clock = now.clone();
    let owner = Owner::open_with_clock(DataDir::open(data.path()).unwrap(), move || {
        clock.load(Ordering::Relaxed)
    })
    .unwrap();
    owner
        .handle(OwnerRequest::AddProject {
            path: folder.path().into(),
            name: Some("app".into()),
            mode: Some(Mode::Edit),
        })
        .unwrap();
    let mode_at = |minute| {
        now.store(minute * MINUTE, Ordering::Relaxed);
        owner.projects()[0].mode
    };
    let limit = |mode| {
        owner.handle(OwnerRequest::SetProject {
            project: "app".into(),
            change: ProjectChange { mode: Some(mode), minutes: Some(10), ..Default::default() },
        })
    };
    assert!(limit(Mode::Project).is_err());
    limit(Mode::Full).unwrap();
    assert_eq!([mode_at(9), mode_at(10), mode_at(100)], [Mode::Full, Mode::Edit, Mode::Edit]);
    limit(Mode::Full).unwrap();
    assert_eq!([mode_at(101), mode_at(99)], [Mode::Full, Mode::Edit]);
}
