//! Builds the `sandbox-exec` command. It is plain Unix code, so Linux compiles and tests it too.
//!
//! Nothing can be mounted here. A job gets a home folder of links, and connects only to its proxy, the
//! project's named ports and those of its other jobs, because all of the owner's servers share its loopback.

use std::{
    ffi::OsString,
    fmt::Write,
    fs, io,
    net::Ipv4Addr,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use tokio::net::TcpListener;

use crate::{Confined, Confinement, DEPENDENCIES, home::Home, proxy, with_environment};

/// With no template, Apple's own ignores `TMPDIR`, and takes a folder that is closed to a job.
const MKTEMP: &str = r#"#!/bin/sh
case "$*" in
  "" | -d) set -- "$@" "$TMPDIR/tmp.XXXXXXXX" ;;
  "-t $2") set -- "$TMPDIR/$2.XXXXXXXX" ;;
  "-d -t $3" | "-dt $2") set -- -d "$TMPDIR/${3:-$2}.XXXXXXXX" ;;
esac
exec /usr/bin/mktemp "$@"
"#;

pub(crate) fn launcher(
    confinement: &Confinement,
    inner: &Command,
    confined: &mut Confined,
) -> io::Result<Command> {
    let (owners, store) = (Home::locate(), &confinement.store);
    fs::create_dir_all(store.join("tmp"))?;
    // Programs put sockets in it, and the path of one has to fit in 104 bytes.
    let name = &deskgate_platform::sha256_hex(store.as_os_str().as_encoded_bytes())[..12];
    let temp = fs::canonicalize("/tmp")?.join(format!("deskgate-job-{name}"));
    deskgate_platform::create_private_dir(&temp)?;
    let home = tempfile::Builder::new().prefix("home").tempdir_in(store)?;
    let place = |path: &Path| -> io::Result<Option<PathBuf>> {
        let place = path.strip_prefix(&owners.path).ok().map(|name| home.path().join(name));
        place.as_deref().and_then(Path::parent).map(fs::create_dir_all).transpose()?;
        Ok(place)
    };
    for (path, text) in owners.files(&confinement.home_files) {
        place(&path)?.map(|place| fs::write(place, text)).transpose()?;
    }
    let mut own = vec![temp.clone(), store.join("tmp"), home.path().to_owned()];
    for (path, cache) in owners.caches(store) {
        fs::create_dir_all(&cache)?;
        place(&path)?.map(|place| symlink(&cache, place)).transpose()?;
        own.push(cache);
    }
    let toolchains = owners.toolchains(inner);
    for path in &toolchains {
        _ = place(path)?.map(|place| symlink(path, place));
    }

    let mut command = with_environment(Path::new("/usr/bin/sandbox-exec"), inner);
    command.env("HOME", home.path()).env("TMPDIR", temp).env_remove("CARGO_HOME");
    // Java takes the home folder from the account, and not from the variable.
    command.env("GRADLE_USER_HOME", home.path().join(".gradle"));
    let (bin, mut path) = (home.path().join(".deskgate"), OsString::new());
    fs::create_dir(&bin)?;
    fs::write(bin.join("mktemp"), MKTEMP)?;
    fs::set_permissions(bin.join("mktemp"), fs::Permissions::from_mode(0o755))?;
    let usual = crate::variable(inner, "PATH");
    path.extend([bin.as_os_str(), ":".as_ref(), usual.unwrap_or("/usr/bin:/bin".as_ref())]);
    command.env("PATH", path);
    command.current_dir(inner.get_current_dir().unwrap_or(Path::new("/")));
    let mut ports = [&confinement.ports[..], &listened_on(&confinement.neighbours)].concat();
    if !confinement.hosts.is_empty() {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        ports.push(listener.local_addr()?.port());
        proxy::start(TcpListener::from_std(listener)?, &confinement.hosts, &mut command, confined)?;
    }
    let real: Vec<_> = toolchains.iter().flat_map(fs::canonicalize).collect();
    command.arg("-p").arg(profile(confinement, &owners.path, &real, &own, &ports)).arg("--");
    confined.hold(home);
    Ok(command)
}

/// The ports on which these process groups listen now.
fn listened_on(groups: &[u32]) -> Vec<u16> {
    let programs = ["/usr/sbin/lsof", "/usr/bin/lsof"].into_iter();
    let mut programs = programs.filter(|program| !groups.is_empty() && Path::new(program).exists());
    let groups = groups.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let arguments = ["-nP", "-Fn", "-a", "-iTCP", "-sTCP:LISTEN", "-g", &groups];
    let output = programs.find_map(|program| Command::new(program).args(arguments).output().ok());
    let text = String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default())
        .into_owned();
    text.lines()
        .filter_map(|line| line.strip_prefix('n')?.rsplit_once(':')?.1.parse().ok())
        .collect()
}

/// Of two rules that fit, the later one holds, unless the earlier names the operation more narrowly.
fn profile(
    confinement: &Confinement,
    home: &Path,
    toolchains: &[PathBuf],
    own: &[PathBuf],
    ports: &[u16],
) -> String {
    let Confinement { writable, read_only, secrets, hidden, protected_names, .. } = confinement;
    let mut profile = include_str!("macos/base.sb").to_owned();
    let mut rule = |head: &str, filters: Vec<String>| {
        if !filters.is_empty() {
            _ = writeln!(profile, "({head}\n  {})", filters.join("\n  "));
        }
    };
    let filter = |kind: &str, path: &Path| {
        format!("({kind} \"{}\")", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
    };
    let below =
        |paths: &[PathBuf]| paths.iter().map(|path| filter("subpath", path)).collect::<Vec<_>>();
    rule("allow file-read*", below(toolchains));
    rule("allow file-read* file-write*", below(writable));
    let names = protected_names.iter().filter(|name| **name != ".git");
    let protected = writable.iter().flat_map(|top| names.clone().map(move |name| (top, name)));
    let protected = protected.map(|(top, name)| {
        // An agent's worktree lies below such a name.
        let (above, name) =
            (top.iter().filter(|own| own == name).count(), name.replace('.', r"\."));
        let pattern = format!("/{name}(/.*)?").repeat(above) + &format!("/{name}(/|$)");
        format!("(require-all {} (regex #\"{pattern}\"))", filter("subpath", top))
    });
    rule("deny file-write*", protected.collect());
    let packages = format!("(regex #\"/({})/\")", DEPENDENCIES.join("|"));
    let packages =
        below(writable).into_iter().map(|open| format!("(require-all {open} {packages})"));
    rule("allow file-write*", packages.chain(below(&confinement.lifted)).collect());
    rule("deny file-write*", below(read_only));
    let holders = read_only.iter().chain(secrets).flat_map(|path| path.ancestors().skip(1));
    let holders: std::collections::BTreeSet<_> =
        holders.filter(|folder| confinement.can_write(folder)).collect();
    rule(
        "deny file-write-unlink",
        holders.into_iter().map(|folder| filter("literal", folder)).collect(),
    );
    rule(
        "deny file-read-data file-write*",
        [below(secrets), below(std::slice::from_ref(hidden))].concat(),
    );
    // Cargo reads the settings in every folder above a project, and fails on one that is closed.
    let settings = ["config", "config.toml"].map(|name| home.join(".cargo").join(name));
    rule("deny file-read-metadata", below(&settings));
    rule("allow file-read-data file-read* file-write*", below(own));
    rule("allow network-bind network-outbound", below(own));
    rule(
        "allow network-outbound",
        ports.iter().map(|port| format!("(remote ip \"localhost:{port}\")")).collect(),
    );
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_profile_is_as_reviewed() {
        let project = Path::new("/Users/me/my \"app\"");
        let confinement = Confinement {
            writable: vec![project.into()],
            read_only: vec![project.join(".git/config"), project.join(".git/hooks")],
            secrets: vec![project.join("web/.env")],
            protected_names: &[".git", ".envrc"],
            lifted: vec![project.join("tool/.envrc")],
            hidden: "/Users/me/data".into(),
            ..Confinement::default()
        };
        let made = profile(
            &confinement,
            "/Users/me".as_ref(),
            &["/Users/me/.rustup".into()],
            &["/Users/me/data/tmp".into()],
            &[5432],
        );
        assert_eq!(made, concat!(include_str!("macos/base.sb"), include_str!("macos/example.sb")));
    }

    #[test]
    fn a_protected_name_above_the_project_does_not_count() {
        let writable = vec!["/app/.claude/worktrees/a".into()];
        let confinement =
            Confinement { writable, protected_names: &[".claude"], ..Confinement::default() };
        let made = profile(&confinement, "/".as_ref(), &[], &[], &[]);
        assert!(made.contains(r#"(regex #"/\.claude(/.*)?/\.claude(/|$)")"#), "{made}");
    }

    #[test]
    fn mktemp_stays_in_the_jobs_folder_unless_it_has_a_template() {
        let temp = tempfile::tempdir().unwrap();
        let is_inside = |arguments: &str| {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &MKTEMP.replace("exec /usr/bin/mktemp", "echo"), "mktemp"]);
            let output =
                shell.args(arguments.split_whitespace()).env("TMPDIR", temp.path()).output();
            String::from_utf8(output.unwrap().stdout)
                .unwrap()
                .contains(temp.path().to_str().unwrap())
        };
        assert!(["", "-d", "-t a", "-d -t a", "-dt a"].into_iter().all(is_inside));
        assert!(!is_inside("-d a.XXX"));
    }

    #[test]
    fn only_the_ports_of_the_named_groups_are_found() {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let socket = std::os::fd::OwnedFd::from(listener);
        let mut job = Command::new("sleep");
        std::os::unix::process::CommandExt::process_group(&mut job, 0);
        let mut job = job.arg("60").stdin(socket).spawn().unwrap();
        let _the_owners = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let found = listened_on(&[job.id()]);
        job.kill().and_then(|()| job.wait()).unwrap();
        assert_eq!(found, [port]);
    }

    #[test]
    fn no_rule_is_left_without_its_filter() {
        let made = profile(&Confinement::default(), "/".as_ref(), &[], &[], &[]);
        assert!(!made.replace(include_str!("macos/base.sb"), "").contains("allow"));
    }
}
