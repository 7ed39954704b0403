//! Builds the bubblewrap command. It starts from an empty root, so what is not named here is unseen.

mod mounts;
mod seccomp;
mod shared;
mod writes;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use deskgate_platform::Launch;
use mounts::{Mount, Mounts};
use shared::Shared;
pub(crate) use shared::{connect_to_job, job_ports, keep_only_ports, refresh_caches};
pub(crate) use writes::may_be_writing;

use crate::{
    Confined, Confinement,
    home::{Home, without_credentials},
    proxy, with_environment,
};

const SYSTEM: &[&str] = &[
    "/usr",
    "/etc",
    "/opt",
    "/sys",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/snap",
    "/run/current-system",
    "/home/linuxbrew/.linuxbrew",
];
/// The system keeps these from every user but root.
const ROOT_ONLY: &[&str] = &["/etc/shadow", "/etc/shadow-", "/etc/ssh", "/etc/ssl/private"];

/// Not from the `PATH`, which can hold a folder that a job writes.
fn system_program(name: &str) -> io::Result<PathBuf> {
    let folders = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
    let found =
        folders.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file());
    found.ok_or_else(|| io::Error::other(format!("{name} is not installed")))
}

pub(crate) fn launcher(
    confinement: &Confinement,
    inner: &Command,
    on_terminal: bool,
    confined: &mut Confined,
) -> io::Result<Launch> {
    let (bubblewrap, home) = (system_program("bwrap")?, Home::locate());
    let shared = Shared::of(&bubblewrap, &confinement.store, &home)?;
    shared.bridge(&confinement.ports);
    let mut command = with_environment(&bubblewrap, inner);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]);
    command.env("HOME", &home.path).env("NUGET_PACKAGES", home.path.join(".nuget/packages"));
    // ~/.dotnet is a toolchain, and so cannot be written.
    command.env("DOTNET_CLI_HOME", "/tmp/dotnet");
    // Without it, each job would compile Go's standard library again.
    command.env("GOCACHE", "/tmp/go-build");
    let mut files = confinement.home_files.clone();
    if !confinement.hosts.is_empty() {
        let (listener, unpublished) = shared.listen(0)?;
        files.push(proxy::start(listener, &confinement.hosts, &mut command, confined)?);
        confined.hold(unpublished);
    }

    let mut mounts = Mounts::new(command);
    let surroundings = surroundings(confinement, inner, &home, &files, &shared)?;
    let fixed: Vec<_> = surroundings
        .iter()
        .filter(|(_, mount)| matches!(mount, Mount::Parents))
        .map(|(path, _)| path.clone())
        .collect();
    for (path, mount) in surroundings {
        mounts.add(&path, mount)?;
    }
    guard(confinement, &mut mounts)?;
    for path in fixed.iter().map(PathBuf::as_path).chain([Path::new("/")]) {
        mounts.command.arg("--remount-ro").arg(path);
    }
    mounts.with_data("--seccomp", seccomp::filter()?)?;

    let (facts, namespaces) = (mounts.with_report("--info-fd")?, shared.namespaces.clone());
    confined.cover = Some(Arc::new(move |path, hide| {
        // A folder is hidden behind one of the job's own that holds no files.
        let source = if !hide {
            path
        } else if path.is_dir() {
            Path::new("/dev/pts")
        } else {
            Path::new(mounts::COVER)
        };
        namespaces.cover(first_process(&facts)?, source, path)
    }));

    let mut launch = mounts.finish();
    shared.namespaces.enter(&mut launch);
    if let Some(oversight) = &confinement.oversight {
        writes::oversee(&mut launch, oversight.clone(), confined.refused.clone())?;
    }
    launch.command.arg("--chdir").arg(inner.get_current_dir().unwrap_or(Path::new("/"))).arg("--");
    if on_terminal {
        // The terminal goes to the command and not to bubblewrap, which Ctrl-C would end.
        launch.command.arg(system_program("setsid")?).arg("--ctty");
    }
    confined.hold(shared.lease());
    Ok(launch)
}

/// From what bubblewrap reports once it has started.
fn first_process(facts: &File) -> io::Result<u32> {
    let mut text = [0; 1024];
    let length = facts.read_at(&mut text, 0)?;
    let pid = serde_json::from_slice::<serde_json::Value>(&text[..length])?["child-pid"].as_u64();
    pid.and_then(|pid| pid.try_into().ok()).ok_or_else(|| io::ErrorKind::InvalidData.into())
}

/// Everything but the writable paths, each folder before what is in it.
fn surroundings(
    confinement: &Confinement,
    inner: &Command,
    home: &Home,
    home_files: &[(&str, String)],
    shared: &Shared,
) -> io::Result<Vec<(PathBuf, Mount)>> {
    let Confinement { store, hidden, writable, .. } = confinement;
    let mut all = vec![("/proc".into(), Mount::Processes), ("/dev".into(), Mount::Devices)];
    for path in SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists()) {
        let mount = fs::read_link(&path).map_or(Mount::Shown(path.clone()), Mount::Link);
        all.push((path, mount));
    }
    if rustix::process::geteuid().is_root() {
        all.extend(
            ROOT_ONLY
                .iter()
                .map(PathBuf::from)
                .filter(|path| path.exists())
                .map(|path| (path, Mount::Hidden)),
        );
    }
    all.extend([
        ("/tmp".into(), Mount::Own(store.join("tmp"))),
        ("/var/tmp".into(), Mount::Link("../tmp".into())),
    ]);
    all.push((home.path.clone(), Mount::Empty));
    all.extend((!home.cargo.starts_with(&home.path)).then(|| (home.cargo.clone(), Mount::Empty)));
    let is_system = |path: &PathBuf| {
        SYSTEM.iter().any(|system| path.starts_with(system))
            && !path.starts_with(&home.cargo)
            && !path.starts_with(&home.path)
    };
    let toolchains = home
        .toolchains(inner)
        .into_iter()
        .filter(|path| !is_system(path) && !path.starts_with(hidden));
    all.extend(toolchains.map(|path| (path.clone(), Mount::Shown(path))));

    let installs = !confinement.hosts.is_empty();
    for (place, own) in home.caches(store) {
        if installs {
            fs::create_dir_all(&own)?;
        }
        let is_overlaid = shared.overlaid.contains(&own);
        if installs || is_overlaid || fs::read_dir(&own).is_ok_and(|mut own| own.next().is_some()) {
            all.push((place, Mount::Own(own)));
        } else if place.is_dir() {
            all.push((place.clone(), Mount::Shown(place)));
        }
    }
    all.extend(home.files(home_files).into_iter().map(|(path, text)| (path, Mount::File(text))));
    let is_free = |path: &&PathBuf| {
        let is_open =
            |taken: &Path, mount: &Mount| matches!(mount, Mount::Empty) || taken == "/tmp";
        all.iter().all(|(taken, mount)| is_open(taken, mount) || !path.starts_with(taken))
    };
    let placeholders: Vec<_> = confinement.placeholders.iter().filter(is_free).cloned().collect();
    all.extend(placeholders.into_iter().map(|path| (path, Mount::File(String::new()))));
    all.retain(|(path, _)| !confinement.can_write(path));
    // Nothing can be put inside a folder that is shown read-only.
    let shown: Vec<_> = all
        .iter()
        .filter(|(path, mount)| matches!(mount, Mount::Shown(_)) && !is_system(path))
        .map(|(path, _)| path.clone())
        .collect();
    all.retain(|(path, _)| !shown.iter().any(|outer| path != outer && path.starts_with(outer)));

    // Bubblewrap makes the way to each mount, which must not lead through what jobs can swap.
    let in_temp = all
        .iter()
        .map(|(path, _)| path)
        .chain(writable)
        .filter_map(|path| path.strip_prefix("/tmp").ok()?.iter().next());
    for name in in_temp.map(PathBuf::from).collect::<BTreeSet<_>>() {
        let (path, stored) = (Path::new("/tmp").join(&name), store.join("tmp").join(&name));
        if stored.is_symlink() {
            fs::remove_file(stored)?;
        }
        if !writable.contains(&path) && all.iter().all(|(taken, _)| *taken != path) {
            all.push((path, Mount::Parents));
        }
    }
    let shows_data = all
        .iter()
        .any(|(path, mount)| matches!(mount, Mount::Shown(_)) && hidden.starts_with(path));
    all.extend(shows_data.then(|| (hidden.clone(), Mount::Hidden)));
    all.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(all)
}

/// Mounts the writable paths, and over them what stays out of reach.
fn guard(confinement: &Confinement, mounts: &mut Mounts) -> io::Result<()> {
    let Confinement { writable, read_only, secrets, hidden, .. } = confinement;
    let data = Some(hidden).filter(|hidden| confinement.can_write(hidden));
    let open = |mounts: &mut Mounts| {
        writable.iter().try_for_each(|path| mounts.add(path, Mount::Writable))
    };
    open(mounts)?;
    // Moving a folder would take what it holds out from under its guard. One that has a mount on
    // it cannot be moved, even if that mount is covered again, and covered it splits no file system.
    let holders =
        read_only.iter().chain(secrets).chain(data).flat_map(|path| path.ancestors().skip(1));
    let is_inside =
        |folder: &&Path| folder.parent().is_some_and(|parent| confinement.can_write(parent));
    let holders: BTreeSet<_> = holders.filter(is_inside).collect();
    if !holders.is_empty() {
        holders.iter().rev().try_for_each(|folder| mounts.add(folder, Mount::Empty))?;
        open(mounts)?;
    }
    for path in read_only {
        // A repository's configuration has to be read, and can hold a token.
        let is_settings = path.file_stem().is_some_and(|name| name == "config") && path.is_file();
        let text = is_settings.then(|| fs::read_to_string(path).ok()).flatten();
        let clean =
            text.and_then(|text| Some(without_credentials(&text)).filter(|clean| *clean != text));
        mounts.add(path, clean.map_or(Mount::ReadOnly, Mount::Replaced))?;
    }
    secrets.iter().chain(data).try_for_each(|path| {
        let blank = confinement.blanked.contains(path).then(|| path.metadata().ok()).flatten();
        mounts.add(
            path,
            blank.map_or(Mount::Hidden, |found| {
                Mount::Replaced("\n".repeat(found.len().min(1 << 20) as usize))
            }),
        )
    })
}
