//! Who can read a file does not change when it is edited or moved.

#![cfg(test)]
#![cfg(target_os = "linux")]

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use deskgate_files::{ChangeSet, Root, journal};

const LIST: &str = "system.posix_acl_access";

/// The owner and one other user may read and write, and the file's group may not.
fn list_for(user: u32) -> Vec<u8> {
    let entries = [(1u16, 6u16, !0), (2, 6, user), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
    let entries = entries.map(|(tag, rights, id)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    });
    [2u32.to_le_bytes().to_vec(), entries.concat()].concat()
}

/// Gives each path its text, or removes it.
fn change(top: &Path, texts: &[(&str, Option<&str>)]) {
    let (root, journals) =
        (Root::open(top, &top.join("none")).unwrap(), tempfile::tempdir().unwrap());
    let mut set = ChangeSet::default();
    for (path, text) in texts {
        let at = root.locate(path).unwrap();
        let before = root.snapshot(&at.place).unwrap();
        set.put(at, before, text.map(Vec::from), None);
    }
    set.complete(&root);
    let content = |hash: &str| Ok(set.content(hash).unwrap().into());
    journal::apply(&root, journals.path(), "id", &set.changes, content).unwrap();
}

#[test]
fn a_list_and_attributes_outlast_an_edit_and_a_move() {
    let temp = tempfile::tempdir().unwrap();
    let path = |name| temp.path().join(name);
    for (name, user) in [("a", 1001), ("b", 1002)] {
        fs::write(path(name), "same").unwrap();
        xattr::set(path(name), LIST, &list_for(user)).unwrap();
    }
    xattr::set(path("a"), "user.tag", b"red").unwrap();
    change(
        temp.path(),
        &[("a", None), ("b", None), ("to/a", Some("same")), ("to/b", Some("same"))],
    );
    change(temp.path(), &[("to/a", Some("edited"))]);
    assert_eq!(fs::read_to_string(path("to/a")).unwrap(), "edited");
    assert_eq!(xattr::get(path("to/a"), "user.tag").unwrap().unwrap(), b"red");
    for (name, user) in [("to/a", 1001), ("to/b", 1002)] {
        assert_eq!(xattr::get(path(name), LIST).unwrap(), Some(list_for(user)));
    }
}

#[test]
fn only_a_new_file_takes_the_list_of_its_folder() {
    let temp = tempfile::tempdir().unwrap();
    let path = |name| temp.path().join(name);
    fs::write(path("old"), "1").unwrap();
    fs::set_permissions(path("old"), fs::Permissions::from_mode(0o640)).unwrap();
    xattr::set(temp.path(), "system.posix_acl_default", &list_for(1001)).unwrap();
    change(temp.path(), &[("old", Some("2")), ("new", Some("2"))]);
    assert_eq!(xattr::get(path("old"), LIST).unwrap(), None);
    assert_eq!(xattr::get(path("new"), LIST).unwrap(), Some(list_for(1001)));
}
