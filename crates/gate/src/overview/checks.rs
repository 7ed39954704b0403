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

pub(crate) fn detect(files: &[&str], read: impl Fn(&str) -> Option<String>) -> Vec<String> {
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
    checks.extend(python(files, &read));
    if files.iter().any(|path| {
        !path.contains('/') && [".sln", ".slnx", ".csproj"].iter().any(|end| path.ends_with(end))
    }) {
        checks.extend(["dotnet test", "dotnet build"].map(str::to_owned));
    }
    for (name, runner) in [("Makefile", "make"), ("justfile", "just")] {
        let text = read(name).unwrap_or_default();
        let defined = |task: &&&str| {
            text.lines()
                .any(|line| line.strip_prefix(**task).is_some_and(|rest| rest.starts_with(':')))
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

fn python(files: &[&str], read: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let settings: String =
        ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().filter_map(&read).collect();
    let own = [".venv", "venv"].iter().find(|name| read(&format!("{name}/pyvenv.cfg")).is_some());
    let python = match (own, cfg!(windows)) {
        (Some(folder), true) => format!("{folder}/Scripts/python"),
        (Some(folder), false) => format!("{folder}/bin/python"),
        (None, true) => "python".to_owned(),
        (None, false) => "python3".to_owned(),
    };
    // An environment that is there needs neither uv nor the network.
    let runner =
        if has("uv.lock") && own.is_none() { "uv run".to_owned() } else { format!("{python} -m") };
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
    let linters = [("[tool.ruff", "ruff check"), ("[tool.mypy", "mypy .")];
    let linters = linters.iter().filter(|(section, _)| settings.contains(section));
    test.into_iter().chain(linters.map(|(_, command)| format!("{runner} {command}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(files: &[(&str, &str)]) -> String {
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        let read = |wanted: &str| {
            files.iter().find(|(name, _)| *name == wanted).map(|(_, text)| (*text).to_owned())
        };
        detect(&names, read).join("; ")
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
    fn checks_follow_the_projects_own_tools() {
        let package = r#"{"scripts": {"test": "vitest", "dev": "vite", "lint": "eslint"}}"#;
        assert_eq!(check(&[("package.json", package)]), "npm test; npm run lint");
        assert_eq!(
            check(&[("package.json", package), ("yarn.lock", "")]),
            "yarn run test; yarn run lint"
        );
        assert_eq!(
            check(&[("pyproject.toml", "[tool.pytest]\n[tool.ruff]"), ("uv.lock", "")]),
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
