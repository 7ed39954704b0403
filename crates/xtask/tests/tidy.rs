//! Rules for the workspace as a whole.

use std::{path::Path, process::Command};

use serde_json::Value;

/// Each crate, and the only crates of the workspace that it may depend on.
const MAY_KNOW: &[(&str, &[&str])] = &[
    ("api", &[]),
    ("platform", &[]),
    ("policy", &["api"]),
    ("web", &["api"]),
    ("store", &["api", "platform"]),
    ("files", &["api", "platform"]),
    ("sandbox", &["api", "platform"]),
    ("shell", &["api", "platform", "sandbox"]),
    ("index", &["api", "platform", "files"]),
    ("changes", &["api", "platform", "store", "files", "index"]),
    ("code", &["api", "platform", "files", "index"]),
    ("documents", &["api", "platform"]),
    ("screen", &["api", "platform", "documents"]),
    ("frontend", &["api", "platform", "sandbox"]),
    (
        "gate",
        &[
            "api",
            "platform",
            "policy",
            "store",
            "files",
            "sandbox",
            "shell",
            "index",
            "changes",
            "code",
            "documents",
            "frontend",
            "web",
        ],
    ),
    ("server", &["api", "platform", "store", "web", "gate"]),
    ("deskgate", &["api", "platform", "server"]),
    ("desktop", &["api", "platform", "server", "screen"]),
    ("ui", &["api"]),
    ("xtask", &[]),
];

/// Libraries that only these crates may use. libgit2's settings are unsafe, and so are the platform's.
const CONFINED: &[(&str, &[&str])] = &[
    ("rmcp", &["server"]),
    ("axum", &["server"]),
    ("tauri", &["desktop"]),
    ("git2", &["changes", "platform"]),
];

fn stdout(program: &str, arguments: &[&str]) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let output =
        Command::new(program).args(arguments).current_dir(root).output().expect("it starts");
    String::from_utf8_lossy_owned(output.stdout)
}

#[test]
fn dependencies_point_one_way() {
    let metadata: Value = serde_json::from_str(&stdout(
        env!("CARGO"),
        &["metadata", "--no-deps", "--format-version=1"],
    ))
    .unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    assert_eq!(packages.len(), MAY_KNOW.len());
    for package in packages {
        let name = package["name"].as_str().unwrap().trim_start_matches("deskgate-");
        let (_, allowed) = MAY_KNOW.iter().find(|(known, _)| *known == name).unwrap();
        for dependency in package["dependencies"].as_array().unwrap() {
            let used = dependency["name"].as_str().unwrap();
            let known = used.strip_prefix("deskgate-").is_none_or(|used| allowed.contains(&used));
            let confined =
                CONFINED.iter().any(|(library, users)| *library == used && !users.contains(&name));
            assert!(known && !confined, "{name} must not depend on {used}");
        }
    }
}
