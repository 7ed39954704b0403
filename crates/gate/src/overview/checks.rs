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
        let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
        let manager =
            locks.iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, manager)| manager);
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

fn python(files: &[&str], read: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let has = |name: &str| files.contains(&name);
    let settings: String =
        ["pyproject.toml", "setup.cfg", "tox.ini"].into_iter().filter_map(read).collect();
    let python = if cfg!(windows) { "python" } else { "python3" };
    let runner = if has("uv.lock") { "uv run".to_owned() } else { format!("{python} -m") };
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
        assert_eq!(check(&[("Makefile", "all:\ntest: all\ntesting:\n")]), "make test");
        assert_eq!(check(&[("package.json", "{broken"), ("README.md", "")]), "");
    }
}
