use std::{
    fs,
    os::unix::fs::symlink,
    sync::atomic::{AtomicBool, Ordering},
};

use deskgate_api::Code;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

/// A project with links of every kind, beside a folder whose name starts like the project's.
fn fixture() -> (tempfile::TempDir, Root) {
    let temp = tempfile::tempdir().unwrap();
    let top = temp.path().canonicalize().unwrap();
    for (path, content) in [
        ("p/f", "inside"),
        ("p/..notes", "inside"),
        ("p/sub/f", "inside"),
        ("p/.env", "secret"),
        ("p/data/f", "hidden"),
        ("p-other/f", "outside"),
    ] {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), content).unwrap();
    }
    for (link, target) in [
        ("out", "../p-other"),
        ("in", "sub"),
        ("alias", ".env"),
        ("broken", "../p-other/new"),
        ("loop", "loop"),
        ("sub/up", "../.."),
        ("state", "data"),
    ] {
        symlink(target, top.join("p").join(link)).unwrap();
    }
    let root = Root::open(&top.join("p"), &top.join("p/data")).unwrap();
    (temp, root)
}

#[test]
fn paths_resolve_to_their_real_place() {
    let (_temp, root) = fixture();
    let place = |text: &str| root.locate(text).map(|at| at.place).map_err(|error| error.code);
    let inside = |path: &str| Ok(Place::Inside(path.into()));
    assert_eq!(place("./sub//../..notes"), inside("..notes"));
    assert_eq!(place("in/new/f"), inside("sub/new/f"));
    assert_eq!(place(root.path.join("f").to_str().unwrap()), inside("f"));
    assert_eq!(place("out/f"), Ok(Place::Outside(root.path.with_file_name("p-other").join("f"))));
    assert_eq!(place("../p-other/f"), Err(Code::OutsideProject));
    for text in ["broken", "loop", "a\0b", "/proc/self/environ"] {
        assert_eq!(place(text), Err(Code::InvalidPath), "{text}");
    }
    for text in ["data/f", "DATA/f", "state/f"] {
        assert_eq!(place(text), Err(Code::Refused), "{text}");
    }
}

#[test]
fn a_link_does_not_disguise_a_secret() {
    let (_temp, root) = fixture();
    assert!(root.locate("alias").unwrap().is_secret());
    assert!(!root.locate("in/f").unwrap().is_secret());
}

#[test]
fn a_pipe_is_refused_without_waiting() {
    let (_temp, root) = fixture();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(root.path.join("pipe"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(root.read(&root.locate("pipe").unwrap()).unwrap_err().code, Code::InvalidPath);
}

#[test]
fn links_swapped_in_during_calls_are_never_followed() {
    let (_temp, root) = fixture();
    let stop = AtomicBool::new(false);
    let rename =
        |from: &str, to: &str| fs::rename(root.path.join(from), root.path.join(to)).unwrap();
    let contents = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) {
                for (from, to) in
                    [("sub", "aside"), ("out", "sub"), ("sub", "out"), ("aside", "sub")]
                {
                    rename(from, to);
                }
            }
        });
        let at = Located::of(Place::Inside("sub/f".into()));
        let contents: Vec<_> =
            std::iter::repeat_with(|| root.read(&at)).flatten().take(2000).collect();
        stop.store(true, Ordering::Relaxed);
        contents
    });
    assert!(contents.iter().all(|content| content == b"inside"));
}

#[test]
fn no_generated_path_reads_beyond_what_it_was_judged_to_be() {
    let (_temp, root) = fixture();
    let names =
        &["..", ".", "", "p", "p-other", "f", "sub", "out", "in", "up", "alias", "data", "state"];
    let config = ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    proptest!(config, |(names in prop::collection::vec(select(names), 0..5), last in select(&["f", "alias"]))| {
        let Ok(at) = root.locate(&format!("./{}/{last}", names.join("/"))) else { return Ok(()) };
        let Ok(content) = root.read(&at) else { return Ok(()) };
        let judged = match at.place {
            Place::Outside(_) => "outside",
            Place::Inside(_) if at.is_secret() => "secret",
            Place::Inside(_) => "inside",
        };
        prop_assert_eq!(content, judged.as_bytes());
    });
}

#[test]
fn the_long_form_of_a_windows_path_is_still_inside() {
    let temp = tempfile::tempdir().unwrap();
    let root = Root::open(temp.path(), Path::new("/hidden")).unwrap();
    let long = |path: &Path| root.relative(format!(r"\\?\{}/a", path.display()).as_ref());
    assert_eq!([long(temp.path()), long("/other".as_ref())], [Some("a".to_owned()), None]);
}
