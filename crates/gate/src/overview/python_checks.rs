//! The commands that test and lint a Python project.

use std::collections::BTreeSet;

use super::checks::is_plain;

/// How many test files are read to tell which runner they are for.
const SAMPLE: usize = 24;
const IN_A_FOLDER: usize = 3;
const MOST_STARTS: usize = 4;

/// The folder of the project's own virtual environment.
pub(super) fn environment(read: &dyn Fn(&str) -> Option<String>) -> Option<&'static str> {
    [".venv", "venv"].into_iter().find(|name| read(&format!("{name}/pyvenv.cfg")).is_some())
}

pub(super) fn python(
    files: &[&str],
    read: &dyn Fn(&str) -> Option<String>,
    is_installed: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let settings: String =
        ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().filter_map(read).collect();
    let own = environment(read);
    let (scripts, usual, ending) =
        if cfg!(windows) { ("Scripts", "python", ".exe") } else { ("bin", "python3", "") };
    let python = own.map_or(usual.to_owned(), |folder| format!("{folder}/{scripts}/python"));
    // An environment that is there needs neither its manager nor the network.
    let managers = [("uv.lock", "uv"), ("poetry.lock", "poetry")];
    let manager =
        managers.iter().find(|(lock, name)| has(lock) && own.is_none() && is_installed(name));
    let runner = manager.map_or_else(|| format!("{python} -m"), |(_, name)| format!("{name} run"));
    let is_test = |path: &&str| {
        path.ends_with("_test.py")
            || path.ends_with(".py")
                && path.rsplit('/').next().is_some_and(|name| name.starts_with("test"))
    };
    let tests: Vec<_> = files.iter().copied().take(5000).filter(is_test).collect();
    let folder = |path: &str| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let by_folder = tests.chunk_by(|a, b| folder(a) == folder(b));
    let tests: Vec<_> =
        by_folder.flat_map(|own| own.iter().copied().take(IN_A_FOLDER)).take(SAMPLE).collect();
    let needs_pytest = || {
        let lists =
            files.iter().filter(|path| path.starts_with("requirements") && path.ends_with(".txt"));
        let mut texts = lists.take(SAMPLE).chain(&tests).filter_map(|path| read(path));
        // unittest passes over a test that is a plain function.
        texts.any(|text| {
            text.lines().any(|line| {
                ["pytest", "import pytest", "def test_"].iter().any(|start| line.starts_with(start))
            })
        })
    };
    let is_set_up = settings.contains("pytest")
        || has("pytest.ini")
        || files.iter().any(|path| path.ends_with("conftest.py"));
    let runs = if has("tests/runtests.py") {
        vec![format!("{python} tests/runtests.py")]
    } else if is_set_up || !has("manage.py") && needs_pytest() {
        vec![format!("{runner} pytest")]
    } else if has("manage.py") {
        vec![format!("{python} manage.py test")]
    } else {
        // By itself unittest looks only in packages, and can report success with no test run.
        let start = |path: &&str| {
            let mut folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
            let plain = folders.find(|folder| !has(&format!("{folder}/__init__.py")));
            plain
                .filter(|folder| is_plain(folder))
                .map_or_default(|folder| format!(" discover -s {folder}"))
        };
        let has_tests = |path: &&&str| {
            !path.ends_with("_test.py")
                && read(path).is_some_and(|text| {
                    text.lines().any(|line| line.starts_with("class ") && line.contains('('))
                })
        };
        let starts: BTreeSet<_> = tests.iter().filter(has_tests).map(start).collect();
        // A few of many would pass for all of them.
        starts
            .iter()
            .filter(|_| starts.len() <= MOST_STARTS)
            .map(|start| format!("{python} -m unittest{start}"))
            .collect()
    };
    let lint = |(name, arguments): (&str, &str)| {
        let is_own = |folder| is_installed(&format!("{folder}/{scripts}/{name}{ending}"));
        match settings.contains(&format!("[tool.{name}")) {
            true if manager.is_some() || own.is_some_and(is_own) => {
                Some(format!("{runner} {name} {arguments}"))
            }
            true if is_installed(name) => Some(format!("{name} {arguments}")),
            _ => None,
        }
    };
    runs.into_iter()
        .chain([("ruff", "check"), ("mypy", ".")].into_iter().filter_map(lint))
        .collect()
}
