//! The commands that test, lint and build a project, judged from its files. Nothing is run.

use serde_json::Value;

const TASKS: [&str; 5] = ["test", "lint", "typecheck", "check", "build"];

/// A file at the top, and the commands that it implies.
const BY_FILE: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["cargo test", "cargo clippy", "cargo build"]),
    ("go.mod", &["go test ./...", "go vet ./...", "go build ./..."]),
    ("Package.swift", &["swift test", "swift build"]),
    ("pom.xml", &["mvn test"]),
    ("gradlew", &["./gradlew test"]),
    ("mix.exs", &["mix test"]),
    (".rspec", &["bundle exec rspec"]),
    ("deno.json", &["deno test"]),
];

/// A recipe that starts with one of these works only where that is installed.
const RUNNERS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "hatch", "tox", "docker"];

/// `is_installed` takes a program's name, or its path in the project.
pub(crate) fn detect(
    files: &[&str],
    read: impl Fn(&str) -> Option<String>,
    is_installed: impl Fn(&str) -> bool,
) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let by_file = BY_FILE.iter().filter(|(name, _)| has(name)).flat_map(|(_, commands)| *commands);
    let mut checks: Vec<String> = by_file.map(|command| (*command).to_owned()).collect();

    if let Some(package) =
        read("package.json").and_then(|text| serde_json::from_str::<Value>(&text).ok())
    {
        let manager = package_manager(files);
        let scripts = TASKS.iter().filter(|task| package["scripts"][task].is_string());
        checks.extend(scripts.map(|task| match (manager, *task) {
            ("npm", "test") => "npm test".to_owned(),
            _ => format!("{manager} run {task}"),
        }));
    }
    let number = |endings: &[&str]| {
        files.iter().filter(|path| endings.iter().any(|end| path.ends_with(end))).count()
    };
    let is_mostly_python = number(&[".py"]) > number(&[".js", ".jsx", ".ts", ".tsx", ".rs", ".go"]);
    let place = if is_mostly_python { 0 } else { checks.len() };
    checks.splice(place..place, python(files, &read, &is_installed));
    if files.iter().any(|path| {
        !path.contains('/') && [".sln", ".slnx", ".csproj"].iter().any(|end| path.ends_with(end))
    }) {
        checks.extend(["dotnet test", "dotnet build"].map(str::to_owned));
    }
    for (name, runner) in [("Makefile", "make"), ("justfile", "just")] {
        let text = read(name).unwrap_or_default();
        let defined = |task: &&&str| {
            let mut lines = text.lines();
            lines.any(|line| line.strip_prefix(**task).is_some_and(|rest| rest.starts_with(':')))
                && lines
                    .next()
                    .and_then(|recipe| {
                        recipe.trim_start_matches([' ', '\t', '@']).split(' ').next()
                    })
                    .is_none_or(|program| !RUNNERS.contains(&program) || is_installed(program))
        };
        checks.extend(TASKS.iter().filter(defined).map(|task| format!("{runner} {task}")));
    }
    checks
}

pub(crate) fn package_manager(files: &[&str]) -> &'static str {
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
    locks.iter().find(|(lock, _)| files.contains(lock)).map_or("npm", |(_, manager)| manager)
}

/// With many tests, or one whose name a shell would have to quote, the whole suite is left.
/// `None` for the suite of another language.
pub(crate) fn narrowed(check: String, tests: &[String]) -> Option<String> {
    let (endings, argument): (&[&str], fn(&str) -> String) = match &*check {
        _ if check.ends_with("pytest") || check.ends_with("unittest") => (&[".py"], str::to_owned),
        _ if check.ends_with("runtests.py") => {
            (&[".py"], |path| dotted(path.trim_start_matches("tests/")))
        }
        _ if check.ends_with("manage.py test") => (&[".py"], dotted),
        "npm test" | "pnpm run test" | "yarn run test" | "bun run test" => {
            (&[".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts"], str::to_owned)
        }
        "go test ./..." => (&[".go"], |path| {
            format!("./{}", path.rsplit_once('/').map_or_default(|(folder, _)| folder))
        }),
        _ => return Some(check),
    };
    if !tests.is_empty() && !tests.iter().any(|path| endings.iter().any(|end| path.ends_with(end)))
    {
        return None;
    }
    let runs = |path: &&String| {
        let name = path.rsplit('/').next().unwrap_or(path);
        endings.iter().any(|end| name.ends_with(end))
            && (name.contains("test") || name.contains("spec"))
            && name != "conftest.py"
    };
    let mut arguments: Vec<_> = tests.iter().filter(runs).map(|path| argument(path)).collect();
    arguments.sort();
    arguments.dedup();
    let is_plain = |word: &String| {
        !word.starts_with('-')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c))
    };
    if !(1..=8).contains(&arguments.len()) || !arguments.iter().all(is_plain) {
        return Some(check);
    }
    Some(format!(
        "{}{} {}",
        check.trim_end_matches(" ./..."),
        if check == "npm test" { " --" } else { "" },
        arguments.join(" ")
    ))
}

fn dotted(path: &str) -> String {
    path.trim_end_matches(".py").replace('/', ".")
}

fn python(
    files: &[&str],
    read: impl Fn(&str) -> Option<String>,
    is_installed: impl Fn(&str) -> bool,
) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let settings: String =
        ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().filter_map(&read).collect();
    let own = [".venv", "venv"].iter().find(|name| read(&format!("{name}/pyvenv.cfg")).is_some());
    let (scripts, usual, ending) =
        if cfg!(windows) { ("Scripts", "python", ".exe") } else { ("bin", "python3", "") };
    let python = own.map_or(usual.to_owned(), |folder| format!("{folder}/{scripts}/python"));
    // An environment that is there needs neither uv nor the network.
    let by_uv = has("uv.lock") && own.is_none() && is_installed("uv");
    let runner = if by_uv { "uv run".to_owned() } else { format!("{python} -m") };
    let is_test = |path: &&str| {
        path.ends_with(".py")
            && path.rsplit('/').next().is_some_and(|name| name.starts_with("test"))
    };
    let test = if has("tests/runtests.py") {
        Some(format!("{python} tests/runtests.py"))
    } else if settings.contains("pytest")
        || has("pytest.ini")
        || files.iter().any(|path| path.ends_with("conftest.py"))
    {
        Some(format!("{runner} pytest"))
    } else if has("manage.py") {
        Some(format!("{python} manage.py test"))
    } else {
        files.iter().take(5000).any(is_test).then(|| format!("{python} -m unittest"))
    };
    let lint = |(name, arguments): (&str, &str)| {
        let is_own = |folder| is_installed(&format!("{folder}/{scripts}/{name}{ending}"));
        match settings.contains(&format!("[tool.{name}")) {
            true if by_uv || own.is_some_and(is_own) => {
                Some(format!("{runner} {name} {arguments}"))
            }
            true if is_installed(name) => Some(format!("{name} {arguments}")),
            _ => None,
        }
    };
    test.into_iter()
        .chain([("ruff", "check"), ("mypy", ".")].into_iter().filter_map(lint))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(files: &[(&str, &str)]) -> String {
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let read = |wanted: &str| {
            files.iter().find(|(name, _)| *name == wanted).map(|(_, text)| (*text).to_owned())
        };
        detect(&names, read, |program| names.contains(&program)).join("; ")
    }

    #[test]
    fn a_test_command_names_only_plain_files_of_its_language() {
        let check = |command: &str, tests: &[&str]| {
            narrowed(
                command.to_owned(),
                &tests.iter().map(|path| (*path).to_owned()).collect::<Vec<_>>(),
            )
            .unwrap_or_default()
        };
        assert_eq!(
            check("uv run pytest", &["tests/test_a.py", "tests/helpers.py", "a.test.ts"]),
            "uv run pytest tests/test_a.py"
        );
        assert_eq!(check("npm test", &["test_a.py"]), "");
        assert_eq!(check("go test ./...", &["a/b_test.go", "a/c_test.go"]), "go test ./a");
        assert_eq!(check("npm test", &["a.test.ts"]), "npm test -- a.test.ts");
        assert_eq!(check("npm test", &["a.test.ts", "$(b).test.ts"]), "npm test");
    }

    #[test]
    #[cfg(unix)]
    fn a_check_whose_program_is_missing_is_left_out() {
        let with = |program| {
            let (settings, recipes) =
                (("pyproject.toml", "[tool.ruff]"), ("Makefile", "lint:\n\t@uv run x\n"));
            check(&[settings, recipes, (".venv/pyvenv.cfg", ""), (program, "")])
        };
        assert_eq!(with("other"), "");
        assert_eq!(with("uv"), "make lint");
        assert_eq!(with("ruff"), "ruff check");
        assert_eq!(with(".venv/bin/ruff"), ".venv/bin/python -m ruff check");
    }

    #[test]
    fn the_main_language_comes_first() {
        let package = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);
        assert!(check(&[package, ("test_a.py", "")]).ends_with("unittest; npm test"));
        assert!(check(&[package, ("test_a.py", ""), ("a.ts", "")]).starts_with("npm test; "));
    }

    #[test]
    fn checks_follow_the_projects_own_tools() {
        let package = r#"{"scripts": {"test": "vitest", "dev": "vite", "lint": "eslint"}}"#;
        assert_eq!(check(&[("package.json", package)]), "npm test; npm run lint");
        assert_eq!(
            check(&[("package.json", package), ("yarn.lock", "")]),
            "yarn run test; yarn run lint"
        );
        assert_eq!(
            check(&[("pyproject.toml", "[tool.pytest]\n[tool.ruff]"), ("uv.lock", ""), ("uv", "")]),
            "uv run pytest; uv run ruff check"
        );
        assert!(
            check(&[("pytest.ini", ""), ("uv.lock", ""), (".venv/pyvenv.cfg", "")])
                .starts_with(".venv/")
        );
        assert_eq!(check(&[("Makefile", "all:\ntest: all\ntesting:\n")]), "make test");
        assert_eq!(check(&[("package.json", "{broken"), ("README.md", "")]), "");
    }
}
